"""A result in words: its answer, its notes, how states compare, and the command to repeat it."""

import json
import shlex

import numpy as np

from gccore.base.errors import listed
from gccore.report.selection import rule, span
from gccore.report.sizes import listed_by, sizes
from gccore.report.words.direction import direction
from gccore.results.graph import Graph
from gccore.results.result import Result

STAND_INS = ("array.npy", "array.npz", "frame.parquet", "series.npz")  # for objects, uploaded
MOST_OWN_NOTES = 20


def answer(result: Result) -> str:
    """To what was asked: where states or subjects were compared, that is what differs."""
    if result.differences:
        first = result.differences[0]
        band = f" in {first['band']}" if first.get("band") else ""
        others = len({(it["source"], it["target"]) for it in result.differences}) - 1
        more = f"; {others} more edge{' differs' if others == 1 else 's differ'}" * bool(others)
        return f"{first['source']} → {first['target']}{band}: {direction(result, first)}{more}"
    # A stored result of format 1 does not say whether its states were compared.
    if result.contrasts or (result.differences is not None and result.not_compared is not None):
        return f"No edge differs at {rule(result)}"
    graphs = [graph for _, graph in result.graphs() if graph.fitted]
    if in_bands := _band_answer(result):
        return in_bands
    if (pair := leading_pair(result)) is None:
        tested = any("q_values" in graph.measures for graph in graphs)
        return f"No edge is called at {rule(result)}" if tested else "No edge could be tested"
    if result.graph.windows or result.graph.states:
        arrow = f"{result.channels[pair[1]]} → {result.channels[pair[0]]}"
        kind = "states" if result.graph.states else "graphs" if result.state_names() else "windows"
        count = sum(graph.adjacency()[pair] for graph in graphs)
        fitted = "fitted " * (len(graphs) < len([*result.graphs()]))
        return f"{arrow}, in {count} of {len(graphs)} {fitted}{kind}"
    edge = result.edges[0]
    facts = [f"lag {edge['lag']}"] * bool(edge["lag"])
    facts += [] if edge["q_value"] is None else [f"q = {edge['q_value']:.2g}"]
    return ", ".join([f"{edge['source']} → {edge['target']}", *facts])


def _band_answer(result: Result) -> str | None:
    """The strongest edge in any band, of a fit that is one graph and was asked for bands."""
    if result.graph.windows or result.graph.states or not (bands := result.graph.bands):
        return None
    found = [(edge, band) for band in bands for edge in band.edges(result.channels)[:1]]
    if not found:
        return f"No edge is called in any band at {rule(result)}"
    edge, band = max(found, key=lambda both: both[0]["strength"] or 0)
    return f"{edge['source']} → {edge['target']} in {band.name}, q = {edge['q_value']:.2g}"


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


def notes(result: Result) -> list[str]:
    """The whole fit's, and then those of only some of its graphs, with the commonest first."""
    holders: dict[str, list[str]] = {}
    for window in result.graph.windows or [result.graph]:
        for state in window.states or [window]:
            where = [span(result, window)] if window.window else []
            where += [] if state.name is None else [f"State {state.name}"]
            for note in state.notes:
                holders.setdefault(note, []).append(", ".join(where))
    own = sorted((it for it in holders if it not in result.notes), key=lambda it: -len(holders[it]))
    said = [*result.notes]
    for note in own[:MOST_OWN_NOTES]:
        first, *others = holders[note]
        places = f"{first}, and {len(others)} more" if others[2:] else "; ".join(holders[note])
        said.append(f"{places}: {note}")
    if rest := len(own[MOST_OWN_NOTES:]):
        said.append(f"{rest} more note(s) are kept with their own graphs, in result.json.")
    return said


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
