"""A result's notes as a reader gets them: the few that could change the answer, and the rest."""

from gccore.report.selection import span
from gccore.results.result import Result

MOST_KEY_NOTES, MOST_OWN_NOTES = 3, 20


def key_notes(result: Result) -> list[str]:
    """Those that follow the answer."""
    return notes(result)[:MOST_KEY_NOTES]


def other_notes(result: Result) -> list[str]:
    """Those that are folded away."""
    return notes(result)[MOST_KEY_NOTES:]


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
