"""A result in words: its answer, a methods paragraph, and the command that repeats it."""

import json
import shlex
from collections import Counter
from typing import Any

from gccore.catalog import MODELS
from gccore.focus import rule
from gccore.result import Result

PAPER = "Horváth, Sultan and Ombao, 2022"
STAND_INS = ("array.npy", "array.npz", "frame.parquet", "series.npz")  # for objects, uploaded
NETWORKS = {
    "auto": "a sparse neural network and a hierarchical Bayesian regression, weighed by held-out "
    "error",
    "linear": "a sparse vector autoregression",
    "lekvar": f"a vector autoregression on a learned kernel (LeKVAR; {PAPER})",
    "mlp": f"a sparse multilayer perceptron ({PAPER})",
    "lstm": f"a sparse LSTM ({PAPER})",
    "factors": "a weighted sum of one perceptron per state (after REDCLIFF-S; Brown and Carlson, "
    "2025)",
}


def answer(result: Result) -> str:
    graphs = [graph for _, graph in result.graphs() if graph["scores"] is not None]
    calls = Counter((edge["source"], edge["target"]) for graph in graphs for edge in graph["edges"])
    if not calls:
        tested = any(graph["q_values"] is not None for graph in graphs)
        return f"No edge is called at {rule(result)}" if tested else "No edge could be tested"
    if result.windows or result.states:
        (source, target), count = calls.most_common(1)[0]
        kind = (
            "states"
            if result.states
            else "graphs"
            if "states" in (result.windows or [{}])[0]
            else "windows"
        )
        return f"{source} → {target}, in {count} of {len(graphs)} {kind}"
    edge = result.edges[0]
    facts = [f"lag {edge['lag']}"] * bool(edge["lag"]) + (
        [] if edge["q_value"] is None else [f"q = {edge['q_value']:.2g}"]
    )
    return ", ".join([f"{edge['source']} → {edge['target']}", *facts])


def methods(result: Result) -> str:
    used, about = result.settings, result.provenance
    trials = f" in {about['n_trials']} trials" if about["n_trials"] > 1 else ""
    sentences = [
        f"Granger causality among {len(result.channels)} channels was estimated with gclab "
        f"{about['versions']['gclab']} (model {used['model']}, seed {used['seed']}), from "
        f"{about['n_rows']:,} usable samples{trials}.",
        *_preparation(used),
        f"Each channel was standardised, and forecast from up to {used['max_lag']} past "
        f"sample{'s' * (used['max_lag'] > 1)} of all "
        f"channels by {NETWORKS[MODELS[used['model']].network]}.",
    ]
    if used.get("covariates"):
        sentences.append(
            f"Forecasts and tests were conditioned on {', '.join(used['covariates'])}."
        )
    if any(used.get(key) for key in ("forbid", "unpenalised", "edge_weights")):
        sentences.append("Some edges were ruled out or weighed beforehand.")
    if result.windows:
        sentences.append(
            f"A graph was fitted to each of {len(result.windows)} windows of {used['window']} "
            f"samples, {used['step']} apart."
        )
    if result.states or used.get("by_label"):
        found = "" if used.get("labelled", True) else ", which were found from the data"
        sentences.append(f"A graph was fitted to each of the states{found}.")
    within = " within each graph" * bool(result.windows or result.states)
    if used.get("threshold") is not None:
        sentences.append(
            f"An edge was called where its min-max scaled score reached {used['threshold']:g}, "
            "which controls no error rate."
        )
    elif all(graph["q_values"] is None for _, graph in result.graphs()):
        sentences.append("The edges could not be tested, and were only ranked.")
    else:
        test = (
            "a conditional F test"
            if used.get("edge_test") == "F"
            else "a robust score test against a non-linear model of the target without that source"
        )
        sentences.append(
            f"Each directed pair was tested by {test}, and edges were called at a false discovery "
            f"rate of {used['fdr']:g}{within} (Benjamini-Hochberg)."
        )
    return " ".join(sentences)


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
                f"cut from {used.get('tmin', 0)} to {used.get('tmax')} s around events",
            ),
            (used.get("detrend"), "detrended"),
        )
        if wanted
    ]
    return [f"The data were {', then '.join(steps)}."] if steps else []


def command(result: Result) -> str:
    """For a shell. Data that came from no file are named DATA."""
    about = result.provenance
    named = [name for name in about.get("files", ()) if name not in STAND_INS] or ["DATA"]
    files = [f"./{name}" if name.startswith("-") else name for name in named]
    words = ["gclab", "fit", *files]
    if about.get("labels"):
        words.append(f"--labels={','.join(about['labels'])}")
    for flag, values in (("--read", about.get("read", {})), ("--set", about.get("given", {}))):
        for key, value in values.items():
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            words += [flag, f"{key}={text}"]
    return shlex.join(words)
