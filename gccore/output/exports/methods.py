"""The methods paragraph, put together from what each graph of a result says was done."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gccore.procedures.catalog import MODELS
from gccore.results.graph import Graph
from gccore.results.method import Method
from gccore.results.result import Result

TESTS = {
    "F": "a conditional F test",
    "HC3": "a conditional Wald test with heteroskedasticity-robust (HC3) errors or the classical "
    "test, whichever gave the larger p-value",
    "score": "a robust score test against a non-linear model of the target without that source",
}


def paragraph(result: Result) -> str:
    return " ".join([*_fit(result), *_edges(result), *_differences(result)])


def _fit(result: Result) -> Iterator[str]:
    used, about = result.settings, result.provenance
    trials = f" in {about['n_trials']} trials" if about["n_trials"] > 1 else ""
    yield (
        f"Granger causality among {len(result.channels)} channels was estimated with gclab "
        f"{about['versions']['gclab']} (model {used['model']}, seed {used['seed']}), from "
        f"{about['n_rows']:,} usable samples{trials}."
    )
    yield from _preparation(used)
    past = f"up to {used['max_lag']} past sample{'s' * (used['max_lag'] > 1)}"
    if len(used["lags"]) < used["max_lag"]:
        past = f"lag{'s' * (len(used['lags']) > 1)} {_and([*map(str, used['lags'])])}"
    model = MODELS.get(used["model"])
    wording = model.wording if model else f"the model {used['model']}"
    yield (f"Each channel was standardised, and forecast from {past} of all channels by {wording}.")
    if used.get("covariates"):
        yield f"Forecasts and tests were conditioned on {', '.join(used['covariates'])}."
    if any(used.get(key) for key in ("forbid", "unpenalised", "edge_weights")):
        yield "Some edges were ruled out or weighed beforehand."
    if windows := result.graph.windows:
        yield (
            f"A graph was fitted to each of {len(windows)} windows of {used['window']} "
            f"samples, {used['step']} apart."
        )
    if result.state_names():
        found = "" if used.get("labelled", True) else ", which were found from the data"
        yield f"A graph was fitted to each of the states{found}."
    graphs = [graph for _, graph in result.graphs()]
    if unfitted := sum(not graph.fitted for graph in graphs):
        yield f"{unfitted} of the {len(graphs)} graphs had too few samples to be fitted."


def _edges(result: Result) -> Iterator[str]:
    used = result.settings
    graphs = [graph for _, graph in result.graphs() if graph.fitted]
    methods = [graph.method for graph in graphs if graph.method]

    def where(count: int) -> str:
        return "" if count == len(graphs) else f" in {count} of the {len(graphs)} graphs"

    if outliers := [method.outliers for method in methods if method.outliers]:
        amount = f"{sum(outliers):,}" if len(graphs) == 1 else f"at most {max(outliers):,} a graph"
        yield (
            f"Samples at which several channels jumped at once ({amount}) were left out as "
            f"outliers{where(len(outliers))}."
        )
    if result.graph.states and result.graph.method and (count := result.graph.method.outliers):
        yield (
            "Wherever the states were taken together, samples at which several channels jumped at "
            f"once ({count:,}) were left out as outliers."
        )
    if used.get("threshold") is not None:
        yield (
            f"An edge was called where its min-max scaled score reached {used['threshold']:g}, "
            "which controls no error rate."
        )
        return
    judged = sum("probabilities" in graph.measures for graph in graphs)
    tested = [graph for graph in graphs if "p_values" in graph.measures]
    if not (judged or tested):
        yield "The edges could not be tested, and were only ranked."
        return
    if tested:
        yield from _tests(result, tested, where)
    within = " within each graph" * bool(result.graph.windows or result.graph.states)
    rate = f"a false discovery rate of {used['fdr']:g}{within}"
    if judged:
        horizon = max(method.horizon or 0 for method in methods)
        yield (
            f"The probability that each pair is a direct edge, with a delay of up to {horizon} "
            "samples, was given by gclab's classifier, a network pretrained on simulated "
            f"recordings{where(judged)}. The edges called were "
            "the largest set, each likelier than not, whose mean probability of being false kept "
            f"to {rate}."
        )
    if by_test := sum("probabilities" not in graph.measures for graph in tested):
        which = f" by the test{where(by_test)}" if judged else ""
        yield f"Edges were called{which} at {rate} (Benjamini-Hochberg)."


def _tests(result: Result, tested: list[Graph], where: Callable[[int], str]) -> Iterator[str]:
    used = result.settings
    done = [graph.method for graph in tested if graph.method]
    if removed := Counter(name for method in done for name in _removed(method)):
        terms = [
            f"{name} ({where(count).strip()})" if where(count) else name
            for name, count in removed.items()
        ]
        yield f"Before testing, these were regressed out: {_and(terms)}."
    tests = Counter("HC3" if method.hc3 else str(method.test) for method in done)
    how = ", and by ".join(
        TESTS.get(name, f"the {name} test") + where(count) for name, count in tests.items()
    )
    if not done:  # a stored result of format 1 has the rest in its notes alone
        kind = "a linear" if used.get("edge_test") == "F" else "a robust score"
        how = f"{kind} test, with the errors and the removals that the notes name"
    pairs = len(result.channels) * (len(result.channels) - 1)
    others = ~np.eye(len(result.channels), dtype=bool)
    fewest = min(int(np.isfinite(graph.measures["p_values"][others]).sum()) for graph in tested)
    which = "Each directed pair was" if fewest == pairs else "The pairs that allowed it were"
    yield f"{which} tested by {how}."
    if count := sum(method.extra_lag for method in done):
        yield f"One more lag was conditioned on, for a unit root (Toda-Yamamoto){where(count)}."
    if count := sum(method.zero_sum for method in done):
        yield f"Statistics were lowered for channels that sum to a constant{where(count)}."
    if strides := [method.stride for method in done if method.stride > 1]:
        bound = "at least " * (len({*strides}) > 1)
        yield f"The test used {bound}one sample in {max(strides)}{where(len(strides))}."


def _differences(result: Result) -> Iterator[str]:
    if result.differences is not None and result.graph.method:
        yield (
            "Each source's effect was compared between the states by a Wald test with HC3 errors, "
            f"after regressing out {_and(_removed(result.graph.method))}, with Benjamini-Hochberg "
            "control over the pairs."
        )
    if result.not_compared and result.differences is not None:
        yield f"Too few samples were left to compare state {_and(result.not_compared)}."
    elif result.not_compared:
        yield "The states were not compared."


def _removed(method: Method) -> list[str]:
    """Every test but the F test allows for a straight line, whether or not it finds one."""
    return list(dict.fromkeys(["a trend"] * (method.test != "F") + method.nuisances))


def _and(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _preparation(used: dict[str, Any]) -> list[str]:
    logged = f" in {', '.join(used['log'])}" if isinstance(used.get("log"), list) else ""
    ranged = "start_time" in used or "stop_time" in used
    steps = [
        text
        for wanted, text in (
            (
                ranged,
                f"limited to the time from {used.get('start_time', 'the start')} to "
                f"{used.get('stop_time', 'the end')}",
            ),
            (used.get("log"), f"log-transformed{logged}"),
            (
                used.get("downsample"),
                f"downsampled by {used.get('downsample')} after a causal Butterworth filter",
            ),
            (used.get("difference"), "differenced" + " twice" * (used.get("difference") == 2)),
            (
                used.get("events"),
                f"cut into trials from {used.get('tmin', 0)} s after each event's onset to "
                + (f"{used['tmax']} s" if "tmax" in used else "its end")
                + ", without the samples of any other label",
            ),
            (used.get("detrend"), "detrended"),
        )
        if wanted
    ]
    return [f"The data were {', then '.join(steps)}."] if steps else []
