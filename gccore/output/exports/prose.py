"""A result in words: its answer, how its states compare, and the command that repeats it."""

import json
import shlex
from collections import Counter

from gccore.base.errors import listed
from gccore.output.selection import rule
from gccore.results.result import Result

STAND_INS = ("array.npy", "array.npz", "frame.parquet", "series.npz")  # for objects, uploaded


def answer(result: Result) -> str:
    if result.contrasts:
        if not result.differences:
            return f"No edge differs at {rule(result)}"
        first = result.differences[0]
        band = f" in {first['band']}" * bool(first["band"])
        return f"{first['source']} → {first['target']}{band}: {first['direction']}"
    graphs = [graph for _, graph in result.graphs() if graph.fitted]
    calls = Counter((edge["source"], edge["target"]) for graph in graphs for edge in graph.edges)
    if not calls:
        tested = any("q_values" in graph.measures for graph in graphs)
        return f"No edge is called at {rule(result)}" if tested else "No edge could be tested"
    if result.graph.windows or result.graph.states:
        (source, target), count = calls.most_common(1)[0]
        kind = "states" if result.graph.states else "graphs" if result.state_names() else "windows"
        fitted = "fitted " * (len(graphs) < len([*result.graphs()]))
        return f"{source} → {target}, in {count} of {len(graphs)} {fitted}{kind}"
    edge = result.edges[0]
    facts = [f"lag {edge['lag']}"] * bool(edge["lag"]) + (
        [] if edge["q_value"] is None else [f"q = {edge['q_value']:.2g}"]
    )
    return ", ".join([f"{edge['source']} → {edge['target']}", *facts])


def comparison(result: Result) -> str | None:
    """What came of comparing the states, or None if there are none."""
    if result.contrasts and result.study:
        count = len({(it["source"], it["target"]) for it in result.differences or ()})
        asked = dict.fromkeys(it["contrast"] for it in result.contrasts)
        return (
            f"{count or 'No'} edge{' differs' if count < 2 else 's differ'}, tested over "
            f"{len(result.study['subjects'])} {result.study['unit']}s: {listed(asked, 20)}."
        )
    if not result.state_names():
        return None
    if result.differences is None:
        return "The states were not compared. The notes say why."
    count = len({(it["source"], it["target"]) for it in result.differences})  # in any band
    if result.not_compared is None:  # a stored result of format 1 has this in its notes alone
        return f"{count} differing edge(s) are listed. The notes say if states were not compared."
    found = f"{count or 'No'} edge{' differs' if count < 2 else 's differ'}"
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
            plain = not any("," in name or name != name.strip(" [") for name in names) and all(
                names
            )
            words.append(
                f"--{key}={','.join(names) if plain else json.dumps(names, ensure_ascii=False)}"
            )
    if about.get("participants"):
        words.append(f"--participants={about['participants']}")
    for flag, values in (("--read", about.get("read", {})), ("--set", about.get("given", {}))):
        for key, value in values.items():
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            words += [flag, f"{key}={text}"]
    return shlex.join(words)
