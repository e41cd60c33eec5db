"""A result in words: what an edge means, how states compare, and the command to repeat it."""

import json
import shlex

import numpy as np

from gccore.base.errors import listed
from gccore.report.sizes import listed_by, sizes
from gccore.results.graph import Graph
from gccore.results.result import Result

STAND_INS = ("array.npy", "array.npz", "frame.parquet", "series.npz")  # for objects, uploaded


def leading_pair(result: Result) -> tuple[int, int] | None:
    """The target and source of the edge that the most graphs call; of several, the strongest."""
    graphs = [graph for _, graph in result.graphs() if graph.called is not None]
    calls = np.sum([graph.adjacency() for graph in graphs], axis=0)
    if not calls.any():
        return None
    key = listed_by(result)
    totals = sum(graph.adjacency() * sizes(graph, key) for graph in graphs)
    target, source = divmod(int(np.lexsort((-np.ravel(totals), -calls.ravel()))[0]), len(calls))
    return target, source


def leading_window(result: Result) -> int | None:
    """The one to show first: where the answer's edge is strongest, or else the first fitted."""
    if not (windows := result.graph.windows):
        return None
    if result.differences:
        starts = [it.window and it.window.start for it in windows]
        return starts.index(result.differences[0]["start"])
    pair, key = leading_pair(result), listed_by(result)

    def merit(window: Graph) -> float:
        graphs = [graph for _, graph in window.leaves() if graph.fitted]
        called = [sizes(graph, key)[pair] for graph in graphs if pair and graph.adjacency()[pair]]
        return float(sum(called)) if graphs else -1.0

    return int(np.argmax([*map(merit, windows)]))


def count_edges(graph: Graph) -> str:
    if not graph.fitted:
        return "not fitted"
    count = int(graph.adjacency().sum())
    return f"{count:,} edge{'s' * (count != 1)}"


def meaning(result: Result) -> str:
    direct = result.settings.get("call_by") == "probability"
    does = "probably acts directly on" if direct else "helps to forecast"
    return f"An edge says that one channel {does} another. It does not prove a mechanism."


def comparison(result: Result) -> str | None:
    """What came of comparing the states, or None if there are none."""
    count = len({(it["source"], it["target"]) for it in result.differences or ()})  # in any band
    found = f"{count or 'No'} edge{' differs' if count < 2 else 's differ'}"
    if result.contrasts and result.study:
        asked = {it["contrast"]: it["n_subjects"] for it in result.contrasts}
        fewest, most = min(asked.values()), max(asked.values())
        subjects = f"{f'{fewest} to ' * (fewest < most)}{most} {result.study['unit']}s"
        return f"{found}, tested over {subjects}: {listed(asked, 20)}."
    if not result.state_names():
        return None
    if result.differences is None:
        return "The states were not compared. The notes say why."
    if result.not_compared is None:  # a stored result of format 1 has this in its notes alone
        return f"{count} differing edge(s) are listed. The notes say if states were not compared."
    found += ", in these recordings only," * bool(result.study)
    if not result.not_compared:
        return f"{found} between the states."
    compared = [name for name in result.state_names() if name not in result.not_compared]
    return (
        f"{found} between the states {listed(compared, 20)}. "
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
