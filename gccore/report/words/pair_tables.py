"""The tables of pairs: direct edges, likely edges and predictors, or else the strongest flows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from operator import itemgetter
from typing import Any

import numpy as np

from gccore.base.text import counted, with_and
from gccore.report.selection import spans_by_start
from gccore.report.shown import Kind, Shown, nouns
from gccore.report.sizes import columns, listed_by, sizes
from gccore.report.words import acting, prose
from gccore.report.words.cells import (
    BAND,
    Field,
    Q,
    Row,
    Summary,
    shared_out,
    text,
    with_interval,
)
from gccore.report.words.lags import lag_of
from gccore.results.result import Result

MOST_FLOWS = 10
FILES = {Kind.EDGE: "edges.csv", Kind.LIKELY: "pairs.csv", Kind.PREDICTOR: "predictors.csv"}
LIKELY = "Each is more likely direct than not, but too unsure to be called at this rate."
PREDICTS = "The source's past helps to forecast the target{}, but is not known to act directly."
MIXED = "The channels may share a signal, so time reversal rules out what that alone would give."
RECURS = (
    "The numbers are those of the window where a pair is strongest. Each window keeps to the rate "
    "by itself, so a pair that few of them call may be chance."
)
STRENGTH = Field("strength", "Strength (95% interval)", partial(with_interval, key="strength"))


@dataclass(frozen=True)
class PairTables:
    result: Result
    shown: Sequence[Shown]
    over_windows: bool  # then a pair has one row, however many windows call it
    most: int  # rows in a table
    sort: str | None = None  # a column's key, after a - for a falling order

    def __iter__(self) -> Iterator[Summary]:
        """Those that have a row."""
        whole = [it for it in self.shown if not it.band]
        for kind, noun in nouns(self.result).items():
            yield from self._of_kind(kind, whole, f"{noun.capitalize()}s", kind.value)
        in_bands = [it for it in self.shown if it.band]
        yield from self._of_kind(Kind.PREDICTOR, in_bands, "Predictors by band", "bands")
        hides = any(it.channel is not None or it.least_strength for it in self.shown)
        if not (hides or self.over_windows or any(it.found.any() for it in self.shown)):
            yield from self._flows(whole or in_bands)

    @cached_property
    def _size(self) -> str:
        return listed_by(self.result)

    def _of_kind(
        self, kind: Kind, shown: Sequence[Shown], title: str, name: str
    ) -> Iterator[Summary]:
        courses = defaultdict(list)  # each condition's and band's graphs, window by window
        for it in shown:
            courses[it.whole.name, it.band and it.band.name].append(it)
        found = [np.any([it.pairs[kind] for it in course], axis=0) for course in courses.values()]
        if not (count := int(np.sum(found))):
            return
        groups = [
            self._recurring(kind, course) if self.over_windows else self._rows(kind, *course)
            for course in courses.values()
        ]
        about = [*self._about(kind, shown), *[RECURS] * self.over_windows]
        yield self._table(
            title, kind, groups, kind=name, count=count, file=FILES[kind], about=" ".join(about)
        )

    def _flows(self, shown: Sequence[Shown]) -> Iterator[Summary]:
        """A flow that may be chance has no sign worth reading."""
        groups = [
            [self._placed(edge, it) | {"sign": None} for edge in edges if edge["score"]]
            for it in shown
            for edges in [islice(it.graph.strongest(), MOST_FLOWS)]
        ]
        if rows := shared_out(groups, MOST_FLOWS):
            about = "No pair is called. These are the strongest flows, which may be chance."
            yield self._table("Strongest flows", Kind.EDGE, [rows], kind="flows", about=about)

    def _placed(self, edge: Row, shown: Shown) -> dict[str, Any]:
        where = {"state": shown.whole.name, "band": shown.band and shown.band.name}
        return {**edge, **where, "acting": acting.cell(self.result, shown.graph, edge)}

    def _rows(self, kind: Kind, shown: Shown) -> list[Row]:
        edges = islice(shown.listed(kind), None if self.sort else self.most)
        return [self._placed(edge, shown) for edge in edges]

    def _recurring(self, kind: Kind, course: Sequence[Shown]) -> list[Row]:
        """A row for each pair, by how many windows call it, from the one where it is strongest."""
        calls = np.array([it.pairs[kind] for it in course])
        strengths = np.where(calls, [sizes(it.graph, self._size) for it in course], -np.inf)
        counts, best = calls.sum(axis=0), strengths.argmax(axis=0)
        order = np.lexsort((-strengths.max(axis=0).ravel(), -counts.ravel()))
        rows: list[Row] = []
        for at in order[: min(self.most, np.count_nonzero(counts))]:
            only = np.zeros(counts.shape, dtype=bool)
            only.flat[at], window = True, course[best.flat[at]]
            when = {"windows": f"{counts.flat[at]} of {len(course)}", "start": window.start}
            rows += [self._placed(edge, window) | when for edge in window.listed(kind, only)]
        return rows

    def _table(self, title: str, of: Kind, groups: list[list[Row]], **rest: Any) -> Summary:
        rows, sort = [row for group in groups for row in group], ""
        if self.sort and (key := self.sort.removeprefix("-")) in rows[0]:
            known = [row for row in rows if row[key] is not None]
            known.sort(key=lambda row: row[key], reverse=key != self.sort)
            rows, sort = [*known, *(row for row in rows if row[key] is None)], self.sort
        else:
            rows = shared_out(groups, self.most)
            if sum(map(bool, groups)) == 1 and not self.over_windows:
                sort = "-probability" if of is Kind.LIKELY else f"-{self._size}"
        rows = rows[: self.most]
        return Summary.of(title, [*self._fields(of, rows)], rows, sort=sort, **rest)

    def _fields(self, kind: Kind, rows: Sequence[Row]) -> Iterator[Field]:
        """A pair has the one number that called it: its probability, or its q-value."""
        yield text("state", self.result.state_noun.title())
        yield from (BAND, text("source", "From"), text("target", "To"))
        if self.over_windows:
            yield text("windows", "Windows")
            yield text("start", "Strongest in", spans_by_start(self.result).__getitem__)
        by_chance = kind is not Kind.PREDICTOR and all(it["probability"] is not None for it in rows)
        ours = {it.key: text(it.key, it.heading, it.spell) for it in columns(self.result, rows)}
        probability = ours.pop("probability", Q)
        yield Field("lag", "Lag", partial(lag_of, self.result))
        yield from (ours.pop(key) for key in ("sign", "score") if key in ours)
        yield from (STRENGTH, probability if by_chance else Q, *ours.values())
        if any(row["acts_on"] not in (None, acting.PLAIN) for row in rows):
            yield Field("acts_on", "Acts on", itemgetter("acting"))

    def _about(self, kind: Kind, shown: Sequence[Shown]) -> Iterator[str]:
        if kind is not Kind.PREDICTOR:
            yield prose.meaning(self.result) if kind is Kind.EDGE else LIKELY
            return
        bands = [it.band for it in shown if it.band]
        yield PREDICTS.format(" in that band" * bool(bands))
        if any(it.may_be_mixed for it in shown):
            yield MIXED
        measured = {band.name for band in bands if band.measured}
        if outside := [*{band.name: 0 for band in bands if band.name not in measured}]:
            yield f"The data hold nothing in {with_and(outside)}."


def tally(result: Result, shown: Sequence[Shown]) -> str:
    """How many findings of each kind those graphs have together. A kind with none is left out."""

    names = nouns(result)

    def of(graphs: list[Shown]) -> str:
        counts = {
            noun: sum(int(it.pairs[kind].sum()) for it in graphs) for kind, noun in names.items()
        }
        counts["leader"] = sum(len(it.leaders) for it in graphs)
        return with_and([counted(count, noun) for noun, count in counts.items() if count])

    whole, in_bands = [it for it in shown if not it.band], of([it for it in shown if it.band])
    where = " in the bands" * bool(whole and in_bands)
    return ", with ".join(filter(None, [of(whole), in_bands + where]))
