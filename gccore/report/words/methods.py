"""The methods paragraph, put together from what each graph of a result says was done."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from gccore.base.text import with_and
from gccore.models.catalog import MODELS
from gccore.report.sizes import is_blended, scores_are_strengths
from gccore.report.words import study_methods
from gccore.report.words.finding_methods import on_predictors_and_leaders
from gccore.report.words.note_values import Values
from gccore.report.words.preparation_methods import on_the_preparation
from gccore.results.graph import Graph
from gccore.results.measures import MEAN
from gccore.results.method import Method
from gccore.results.result import Result

TESTS = {
    "F": "a conditional F test",
    "hc3": "a conditional Wald test with heteroskedasticity-robust (HC3) errors",
    "hac": "a conditional Wald test with Newey-West (HAC) errors",
    "HC3": "the linear Granger test, with heteroskedasticity-robust (HC3) or classical errors, "
    "whichever gave the larger p-value",
    "score": "a robust score test against a non-linear model of the target without that source",
    "step": "a t test in a linear model in continuous time, with each step at its real length",
}
IN_SENSORS = {"a season": "steady rhythms", "a cycle": "steady rhythms"}
ASSUMPTIONS = {
    "separate_sensors": "no channel picks up another's source",
    "complete": "nothing unrecorded drives two channels",
}


def paragraph(result: Result) -> str:
    steps = [_edges, _strengths, _effects, _differences]
    if result.is_of_a_population:
        steps = [_cleaning, study_methods.on_the_population]
    steps = [_fit, *[study_methods.on_subjects] * bool(result.study), *steps]
    steps.append(on_predictors_and_leaders)
    return " ".join(sentence for step in steps for sentence in step(result))


def _cleaning(result: Result) -> Iterator[str]:
    """What was taken out of the subjects' recordings."""
    done = [graph.method for _, graph in result.graph.of_subjects() if graph.method]
    if count := sum(method.outliers > 0 for method in done):
        yield f"Outliers that channels shared were left out of {count} of {len(done)} fits."
    if removed := Counter(name for method in done for name in _nuisances(method, result)):
        terms = [f"{name} in {count} of {len(done)} fits" for name, count in removed.items()]
        yield f"These were regressed out: {with_and(terms)}."


def _fit(result: Result) -> Iterator[str]:
    used, about = result.settings, result.provenance
    signal = "source" if result.sensors else "channel"
    nodes = "blocks" if "blocks" in used else f"{signal}s"
    trials = f" in {about['n_trials']} trials" if about["n_trials"] > 1 else ""
    yield (
        f"Granger causality among {len(result.channels)} {nodes} was estimated with gclab "
        f"{about['versions']['gclab']} (model {used['model']}, seed {used['seed']}), from "
        f"{about['n_rows']:,} usable samples{trials}."
    )
    yield from on_the_preparation(result)
    past = f"up to {used['max_lag']} past sample{'s' * (used['max_lag'] > 1)}"
    if len(used["lags"]) < used["max_lag"]:
        past = f"lag{'s' * (len(used['lags']) > 1)} {with_and([*map(str, used['lags'])])}"
    if scores_are_strengths(result) and used.get("edge_test") == "step":
        yield f"Each {signal} was standardised, and the test looked one sample back."
    elif scores_are_strengths(result):
        yield f"Each {signal} was standardised, and the tests looked at {past} of all {signal}s."
    else:
        how = f"from {past} of all {signal}s by {_model(result)}"
        yield f"Each {signal} was standardised, and forecast {how}."
    if blocks := used.get("blocks"):
        members = [f"{name} ({', '.join(channels)})" for name, channels in blocks]
        yield f"The nodes were the blocks {with_and(members)}, given any other channels."
    if used.get("covariates"):
        yield f"Forecasts and tests were conditioned on {', '.join(used['covariates'])}."
    if assumed := [ASSUMPTIONS[name] for name in used.get("assume", ())]:
        yield f"It was assumed that {', and that '.join(assumed)}."
    if any(used.get(key) for key in ("forbid", "unpenalised", "edge_weights")):
        yield "Some edges were ruled out or weighed beforehand."
    if windows := result.graph.windows:
        yield (
            f"A graph was fitted to each of {len(windows)} windows of {used['window']} "
            f"samples, {used['step']} apart."
        )
    if result.state_names():
        found = f" ({with_and(result.state_names())})" * result.is_of_a_population
        found += "" if used.get("labelled", True) else ", which were found from the data"
        yield f"A graph was fitted to each of the conditions{found}."
    graphs = [graph for _, graph in result.graphs()]
    if unfitted := sum(not graph.fitted for graph in graphs):
        yield f"{unfitted} of the {len(graphs)} graphs had too few samples to be fitted."


def _model(result: Result) -> str:
    used = result.settings
    if not is_blended(result):
        model = MODELS.get(used["model"])
        return model.wording if model else f"the model {used['model']}"
    regression = "a hierarchical Bayesian regression"
    if result.is_of_a_population and used.get("family_weights", {}).get("neural") == 0:
        return regression
    return f"a sparse neural network and {regression}, weighed by held-out error"


def _edges(result: Result) -> Iterator[str]:
    used = result.settings
    graphs = [graph for _, graph in result.graphs() if graph.fitted]
    methods = [graph.method for graph in graphs if graph.method]

    def where(count: int) -> str:
        return "" if count == len(graphs) else f" in {count} of the {len(graphs)} graphs"

    if count := sum(method.filled > 0 for method in methods):
        yield (
            "Missing values were forecast from their own channel's past, and each target was "
            f"tested on the samples where it was observed{where(count)}."
        )
    if outliers := [method.outliers for method in methods if method.outliers]:
        amount = f"{sum(outliers):,}" if len(graphs) == 1 else f"at most {max(outliers):,} a graph"
        yield (
            f"Samples at which several channels jumped at once ({amount}) were left out as "
            f"outliers{where(len(outliers))}."
        )
    if result.graph.states and result.graph.method and (count := result.graph.method.outliers):
        yield (
            "Wherever the conditions were taken together, samples at which several channels "
            f"jumped at once ({count:,}) were left out as outliers."
        )
    if removed := Counter(name for method in methods for name in _removed(method, result)):
        terms = [name + where(count) for name, count in removed.items()]
        lead = "These" if scores_are_strengths(result) else "Before testing, these"
        yield f"{lead} were regressed out: {with_and(terms)}."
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
            f"recordings{' that were unmixed alike' * bool(result.sensors)}{where(judged)}. The "
            "edges called were the largest set, each likelier than not, whose mean probability of "
            f"being false kept to {rate}."
        )
    if by_test := sum("probabilities" not in graph.measures for graph in tested):
        which = f" by the test{where(by_test)}" if judged else ""
        yield f"Edges were called{which} at {rate} (Benjamini-Hochberg)."


def _tests(result: Result, tested: list[Graph], where: Callable[[int], str]) -> Iterator[str]:
    used = result.settings
    done = [graph.method for graph in tested if graph.method]
    tests = Counter(map(_test_name, done))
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


def _test_name(method: Method) -> str:
    if method.errors in ("hc3", "hac"):
        return str(method.errors)
    return "HC3" if method.hc3 else str(method.test)


def _strengths(result: Result) -> Iterator[str]:
    graphs = [graph for _, graph in result.graphs()]
    linear = [graph.measures for graph in graphs if "linear_strengths" in graph.measures]
    called = [graph for graph in graphs if "q_values" in graph.measures]  # others have no sources
    by_mechanisms = [graph for graph in called if graph.method and graph.method.mechanisms]
    if explained := [
        it for it in by_mechanisms if np.isfinite(it.measures.get("acts_on", 0)).any()
    ]:
        judges = ("classifier" if "probabilities" in it.measures else "test" for it in explained)
        yield (
            "Each channel's mechanism was then fitted: a regression on its own past and the "
            f"sources that the {' or the '.join(dict.fromkeys(judges))} found likely, with curves "
            "and products where they clearly lowered its error. It gave those edges' lags and "
            "signs, and their strengths: the log ratio of its error without the source to that "
            "with it, in nats. Their 95% intervals allow for bias, and rest on a variance over "
            "blocks of samples."
        )
        if any((it.measures.get("acts_on", np.zeros(1)) > MEAN).any() for it in explained):
            yield (
                "Where score tests on its errors showed them, weights that change over time and a "
                "log-linear model of its variance were fitted too, and count in the strengths."
            )
        if result.graph.states and result.settings["model"] != "redcliff":
            yield "For the strengths, each condition's mechanisms had the likely sources of all."
    whose = "Every other pair's strength" if explained else "Strength"
    if by_steps := result.settings.get("edge_test") == "step" and bool(called):
        yield "A tested pair's strength, in nats, is from that model in continuous time."
        whose = "The linear strength"
    if linear:
        yield (
            f"{whose} is Geweke's conditional measure in nats, derived from one "
            "autoregression by the state-space method (Barnett and Seth, 2015). Its 95% interval "
            "allows for its bias, and rests on a jackknife over pieces of the series."
        )
    from_splines = (
        not np.array_equal(it["strengths"], it["linear_strengths"], True) for it in linear
    )
    if not (by_mechanisms or by_steps) and any(from_splines):
        yield (  # in format 2
            "Where a target's forecast was clearly non-linear, or the linear measure could not "
            "be had, it is from sparse spline models with and without the source."
        )


def _effects(result: Result) -> Iterator[str]:
    used, graphs = result.settings, [graph for _, graph in result.graphs()]
    if result.graph.spectrum or result.graph.bands:
        yield f"Spectra are Geweke's measure by frequency, at order {used['spectrum_order']}."
    if bands := result.graph.bands:
        named = study_methods.named_bands(result)
        yield (
            f"Their means in {named} were tested against a generalised chi-square (Gutknecht and "
            "Barnett, 2023), with Benjamini-Hochberg control within each band and over all."
        )
        if any("net_strengths" in band.measures for it in graphs for band in it.bands or ()):
            test = "signed-rank" if any(band.flows for band in bands) else "t"  # as in format 2
            yield (
                "Where sensors could be mixed, the net strength also had to exceed that of the "
                f"reversed series (Haufe et al., 2013), by a {test} test over pieces of the series."
            )
    if any("impulse_responses" in graph.measures for graph in graphs):
        first = f", starting with {with_and(used['shock_order'])}" if "shock_order" in used else ""
        yield (
            f"Shocks were identified by a Cholesky factor in the channels' order{first}. The "
            "intervals of their responses are from 1,000 draws of the flat-prior posterior."
        )
    if trend := used.get("trend"):
        terms = {
            "none": "no constant",
            "constant": "a constant",
            "linear": "a constant and a trend",
        }
        yield f"Each regression had {terms[trend]}."
    if any("cointegration" in graph.listings for graph in graphs):
        rank = "chosen by the trace test at 5%" if used["cointegration"] == "auto" else "given"
        yield f"The rank of cointegration was {rank} (Johansen, 1991; statsmodels)."
    if any(graph.listings.get("cointegration", {}).get("relations") for graph in graphs):
        yield "Long-run relations and adjustments are those of a vector error-correction model."


def _differences(result: Result) -> Iterator[str]:
    if result.differences is not None and result.graph.bands:
        yield "Strengths in bands were compared between conditions by Cochran's Q on their roots."
    if result.differences is not None and (method := result.graph.method):
        yield from _comparison(result, method)
    if result.not_compared and result.differences is not None:
        yield f"Too few samples were left to compare {with_and(result.not_compared)}."
    elif result.not_compared:
        yield "The conditions were not compared."


def _comparison(result: Result, method: Method) -> Iterator[str]:
    """Results of formats 1 and 2 relabelled nothing, and corrected the bands by themselves."""
    if method.test:
        yield (
            "Each source's effect was compared between the conditions by a Wald test with HC3 "
            f"errors, after regressing out {with_and(_removed(method, result)) or 'the mean'}"
            + ("." if method.relabelled else ", with Benjamini-Hochberg control over the pairs.")
        )
    if method.relabelled:
        family = "the pairs and bands" if result.graph.bands else "the pairs"
        units = "trials or runs" if method.relabelled == "repeats" else "blocks of time"
        yield (
            f"A difference also had to pass a permutation test of the labels over {units}, with "
            "neighbours joined where they were alike. The larger p-value was taken, with "
            f"Benjamini-Hochberg control over {family}."
        )


def _removed(method: Method, result: Result) -> list[str]:
    """The non-linear tests allow for a straight line, whether or not they find one."""
    always = method.test not in ("F", "step", None) and result.settings.get("clean", True)
    return list(dict.fromkeys(["a trend"] * always + _nuisances(method, result)))


def _nuisances(method: Method, result: Result) -> list[str]:
    words = IN_SENSORS if Values(result, []).of_sensors else {}
    return list(dict.fromkeys(words.get(name, name) for name in method.nuisances))
