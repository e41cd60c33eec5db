"""A result's notes as a reader gets them: the few that could change the answer, and the rest."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from gccore.base.errors import listed
from gccore.base.text import counted
from gccore.report.selection import span
from gccore.report.words.findings import MOST_NAMED
from gccore.report.words.note_kinds import KEY_KINDS, KINDS, OF_SPECTRA
from gccore.report.words.note_values import Values
from gccore.report.words.rate_notes import at_the_rate
from gccore.results.graph import Graph
from gccore.results.notes import Note
from gccore.results.result import Result

MOST_KEY_NOTES = 3
# A note could change the answer only if it holds in this share of the windows or the subjects.
TELLING_SHARE = 1 / 3
RANKS = {kind: rank for rank, kind in enumerate(KINDS)}


class Holder(NamedTuple):
    """Where a note belongs, within the graph that is being worded."""

    subject: str | None = None
    window: Graph | None = None
    condition: str | None = None


class Worded(NamedTuple):
    is_key: bool
    kind: str
    text: str


Merged = dict[tuple[Any, ...], list[tuple[Holder, Note]]]


def key_notes(result: Result) -> list[str]:
    """Those that follow the answer, since they could change it. There may be none."""
    return [it.text for it in _ranked(result, result.graph)[:MOST_KEY_NOTES] if it.is_key]


def other_notes(result: Result) -> list[str]:
    """Those that are folded away."""
    return notes(result)[len(key_notes(result)) :]


def notes(result: Result, graph: Graph | None = None) -> list[str]:
    """All those of the result, or of one of its graphs, with the most important first.

    A graph's notes cover the windows, conditions and subjects that it holds.
    """
    return [it.text for it in _ranked(result, graph or result.graph)]


def _ranked(result: Result, graph: Graph) -> list[Worded]:
    """What a graph says of itself is not said again of its parts, nor of its subjects."""
    worded: dict[tuple[Any, ...], Worded] = {}
    for graphs in ({Holder(): graph}, _parts(graph), _subjects(result, graph)):
        for key, found in _merged(_notes_in(result, graphs)).items():
            if key not in worded and (it := _worded(result, found, [*graphs])):
                worded[key] = it
    return sorted(worded.values(), key=lambda it: (not it.is_key, RANKS[it.kind]))


def _parts(graph: Graph, subject: str | None = None) -> dict[Holder, Graph]:
    """The graphs of its windows and conditions. A subject with neither has its whole graph."""
    parts = {}
    for window in graph.windows or [graph]:
        for part in window.states or [window]:
            when, condition = (
                window if graph.windows else None,
                part.name if window.states else None,
            )
            parts[Holder(subject, when, condition)] = part
    return {holder: part for holder, part in parts.items() if holder != Holder()}


def _subjects(result: Result, graph: Graph) -> dict[Holder, Graph]:
    """Where the subjects' rows were pooled, their own fits have no say in the answer."""
    subjects = graph.subjects if graph.subjects and result.is_of_a_population else []
    return {at: part for it in subjects for at, part in _parts(it, it.name).items()}


def _notes_in(result: Result, graphs: dict[Holder, Graph]) -> Iterator[tuple[Holder, Note]]:
    """A subject's own edges are not the population's, so the notes on them stay with it.

    So does the text that a result of format 1 or 2 has in a part, which cannot be merged.
    """
    given = result.provenance.get("given", {})
    wants_spectra = any(given.get(key) for key in ("spectrum", "spectrum_order", "bands"))
    for holder, graph in graphs.items():
        for note in graph.notes if holder.subject is not None else at_the_rate(result, graph):
            is_idle = note.kind in OF_SPECTRA and not wants_spectra
            stays = note.kind == "stored" and holder != Holder()
            if note.kind in KINDS and not (is_idle or stays):
                yield holder, note


def _merged(found: Iterable[tuple[Holder, Note]]) -> Merged:
    """Notes of one kind are one, whatever their numbers and lists, unless they differ in a text."""
    merged: Merged = {}
    for holder, note in found:
        texts = (it for it in note.values.values() if isinstance(it, str))
        merged.setdefault((note.kind, *texts), []).append((holder, note))
    return merged


def _worded(result: Result, found: list[tuple[Holder, Note]], every: list[Holder]) -> Worded | None:
    """`found` are the notes of one kind, and `every` are the graphs that could have had one."""
    holders, (_, first) = [holder for holder, _ in found], found[0]
    share = _share(holders, every)
    if first.kind == "data" and share <= 1 / 2:  # each subject's text has its own numbers
        return None
    values, wording = Values(result, [note.values for _, note in found]), KINDS[first.kind]
    text = values.format(wording if isinstance(wording, str) else wording(values))
    if len({*holders}) < len(every) or (len(every) > 1 and any(it != first for _, it in found)):
        text = f"In {_where(result, holders, every)}: {text}"
    return Worded(first.kind in KEY_KINDS and share >= TELLING_SHARE, first.kind, text)


def _share(holders: list[Holder], every: list[Holder]) -> float:
    """Of the subjects, or else of the windows. Any one condition bears on a comparison."""
    unit = "window" if every[0].subject is None else "subject"
    return len(_distinct(holders, unit)) / len(_distinct(every, unit))


def _where(result: Result, holders: list[Holder], every: list[Holder]) -> str:
    if result.study and every[0].subject is not None:
        ours, count = _distinct(holders, "subject"), len(_distinct(every, "subject"))
        return _some_of(
            len(ours), count, result.study["unit"], f" ({listed(ours)})" * (len(ours) <= MOST_NAMED)
        )
    places = []
    if every[0].window:
        ours, count = _distinct(holders, "window"), len(_distinct(every, "window"))
        when = span(result, ours[0])
        first = f" ({'first ' * (len(ours) > 1)}at {when[0].lower()}{when[1:]})"
        places.append(_some_of(len(ours), count, "window", first))
    names = _distinct(holders, "condition")
    if len(names) < len(_distinct(every, "condition")):
        places.append(f"{result.state_noun}{'s' * (len(names) > 1)} {listed(names)}")
    return ", in ".join(places) or f"every {result.state_noun}"


def _some_of(count: int, total: int, noun: str, which: str) -> str:
    return f"every {noun}" if count == total else f"{count:,} of {counted(total, noun)}{which}"


def _distinct(holders: list[Holder], field: str) -> list[Any]:
    return [*dict.fromkeys(getattr(holder, field) for holder in holders)]
