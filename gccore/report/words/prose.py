"""A result in words: what an edge means, what was compared, and the command to repeat it."""

import json
import shlex

import numpy as np

from gccore.base.errors import listed
from gccore.base.text import counted
from gccore.report.shown import edges_are_direct
from gccore.report.sizes import commonest, listed_by, sizes
from gccore.report.words.recurring import Recurring
from gccore.results.result import Result

STAND_INS = ("array.npy", "array.npz", "frame.parquet", "series.npz")  # for objects, uploaded


def leading_window(result: Result) -> int | None:
    """The one to show first: where the answer's pair is strongest, or else the first fitted.

    That pair is the edge that the most graphs call, or with no edge, the predictor.
    """
    if not (windows := result.graph.windows):
        return None
    starts = [it.window and it.window.start for it in windows]
    if result.differences:
        return starts.index(result.differences[0]["start"])
    fitted = [(place["start"], graph) for place, graph in result.graphs() if graph.fitted]
    recurring = Recurring(result, result.graph)
    calls = np.array([graph.adjacency() for _, graph in fitted]) & recurring.sure_edges()
    if not np.any(calls):
        calls = np.array([it.predictor_pairs() for _, it in fitted]) & recurring.sure_predictors()
    key = listed_by(result)
    called = np.array([sizes(graph, key) for _, graph in fitted]) * calls
    return starts.index(fitted[called[:, *commonest(calls, called)].argmax()][0])


def meaning(result: Result) -> str:
    """What an edge of this fit claims, which depends on what called it."""
    if (threshold := result.settings.get("threshold")) is not None:
        return f"The pair's score passes a threshold of {threshold:g}, which has no error rate."
    if edges_are_direct(result):
        return "The source probably acts directly on the target. That does not prove a mechanism."
    return (
        "By the Granger test, the source's past helps to forecast the target. That does not prove "
        "that it acts directly."
    )


def comparison(result: Result) -> str | None:
    """What the answer leaves unsaid of a comparison: who was tested, and what was left out."""
    if result.contrasts and result.study:
        asked = {it["contrast"]: it["n_subjects"] for it in result.contrasts}
        fewest, most = min(asked.values()), max(asked.values())
        subjects = f"{fewest} to " * (fewest < most) + counted(most, result.study["unit"])
        return f"Differences were tested over {subjects}: {listed(asked, 20)}."
    if result.differences is None:
        return None
    if result.not_compared is None:  # a stored result of format 1 has this in its notes alone
        return "The notes say if any conditions were not compared."
    if not result.not_compared:
        return None
    compared = [name for name in result.state_names() if name not in result.not_compared]
    return (
        f"Compared: the conditions {listed(compared, 20)}. "
        f"Not compared: {listed(result.not_compared, 20)}."
    )


def command(result: Result) -> str:
    """For a shell. Data that came from no file are named DATA."""
    about = result.provenance
    named = [name for name in about.get("files", ()) if name not in STAND_INS] or ["DATA"]
    files = [f"./{name}" if name.startswith("-") else name for name in named]
    words = ["gclab", "fit", *files]
    for key in ("labels", "subjects"):
        if names := about.get(key):
            plain = all(name and "," not in name and name == name.strip(" [") for name in names)
            spelled = ",".join(names) if plain else json.dumps(names, ensure_ascii=False)
            words.append(f"--{key}={spelled}")
    tables = about.get("participants") or []
    words += [f"--participants={it}" for it in ([tables] if isinstance(tables, str) else tables)]
    for flag, values in (("--read", about.get("read", {})), ("--set", about.get("given", {}))):
        for key, value in values.items():
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            words += [flag, f"{key}={text}"]
    return shlex.join(words)
