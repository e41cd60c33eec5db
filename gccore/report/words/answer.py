"""The answer: two or three sentences that name channels, and lead with what is surest.

Each is worded from the graph's own numbers, so it holds at whatever rate they are called.
"""

from collections.abc import Iterator
from itertools import chain, islice

from gccore.base.text import counted
from gccore.report.selection import rate_in_words, spans_by_start
from gccore.report.words import acting, findings
from gccore.report.words.advice import could_unmix
from gccore.report.words.direction import as_a_predicate
from gccore.report.words.findings import arrow, q, some
from gccore.report.words.recurring import Recurring, in_bands
from gccore.results.components import unsure_sources
from gccore.results.graph import Graph
from gccore.results.result import Result

MOST_SENTENCES = 3
UNMIX = (
    "No direct edge is called, as is usual where sensors mix: to look among their sources, "
    "set components=auto."
)


def answer(result: Result, graph: Graph | None = None) -> str:
    """Of the whole result, or of one of its graphs.

    What was asked for comes first: a comparison, and then bands. What is called follows, and what
    is not fills any room that is left.
    """
    graph = graph or result.graph
    if not graph.fitted:
        return "This graph was not fitted. It has too few usable rows."
    if graph.windows or graph.states:
        recurring = Recurring(result, graph)
        found, absent = recurring.findings(), recurring.absences()
    else:
        found, absent = findings.findings(result, graph), findings.absences(result, graph)
    asked = [*_comparison(result)] if graph is result.graph else []
    asked += _cointegration(graph)
    by_band = [*in_bands(result, graph)]
    if graph.bands and not by_band and not (graph.windows or graph.states):
        found = [*found[:2], "No pair clearly helps a forecast within a band."]
    if graph is result.graph and result.differences is None and len(result.state_names()) > 1:
        found = [*found[:2], "The conditions were not compared."]
    sentences = [*islice(chain(called := [*asked, *by_band, *found], absent), MOST_SENTENCES)]
    if graph is result.graph and len(called) < MOST_SENTENCES and could_unmix(result):
        sentences = [*sentences[: MOST_SENTENCES - 1], UNMIX]
    sentences += _unsure_sources(result, graph)
    if graph is result.graph and (study := result.study):
        count = counted(len(study["subjects"]), study["unit"])
        scope = f"Over {count}" if result.is_of_a_population else f"In these {count} only, pooled"
        sentences[0] = f"{scope}: {sentences[0]}"
    return " ".join(sentences)


def _cointegration(graph: Graph) -> Iterator[str]:
    if found := graph.listings.get("cointegration"):
        if (rank := found["tested_rank"]) == len(graph.channels):
            yield "By Johansen's test, no channel wanders."
        else:
            relations = counted(rank, "long-run relation") if rank else "no long-run relation"
            yield f"Johansen's test finds {relations}."


def _unsure_sources(result: Result, graph: Graph) -> Iterator[str]:
    """A finding among sources is only as sure as they are."""
    unsure = unsure_sources(result.components or ())
    found = set[str]()
    for _, leaf in graph.leaves() if unsure and not result.study else ():
        found |= {it[end] for it in (*leaf.edges, *leaf.predictors) for end in ("source", "target")}
        found |= {
            leaf.channels[at] for at in (leaf.flows and findings.leading(result, leaf.flows)) or ()
        }
    if names := [name for name in unsure if name in found]:
        does, its = ("does", "its") if len(names) == 1 else ("do", "their")
        yield (
            f"But {some(names, 'source')} {does} not come out the same from both halves of the "
            f"data, so {its} findings may not repeat."
        )


def _comparison(result: Result) -> Iterator[str]:
    """Differences come first, in edges and then in net flows, and then the lack of them."""
    if result.differences:
        first = result.differences[0]
        others = len({*map(arrow, result.differences)}) - 1
        more = f"; {counted(others, 'more pair')} differ{'s' * (others == 1)}" * bool(others)
        words = as_a_predicate(result, first)
        yield f"{arrow(first)}{_place(result, first)} {words} ({q(first['q_value'])}){more}."
    rows = [it for it in result.leader_contrasts or () if it["q_value"] <= result.settings["fdr"]]
    if rows:
        # What one channel gains another loses, and the one that leads says more.
        first = max(rows, key=lambda it: max(it["nets"].values(), default=0))
        others = len({it["channel"] for it in rows}) - 1
        more = f"; that of {counted(others, 'more channel')} differs too" * bool(others)
        yield (
            f"The net flow of {first['channel']}{_place(result, first)} is {first['direction']} "
            f"({q(first['q_value'])}){more}."
        )
    if not result.differences:
        yield from _no_difference(result)


def _no_difference(result: Result) -> Iterator[str]:
    names, between = result.state_names(), ""
    if any(it.kind == "entangled" for it in result.graph.notes):
        yield (
            "It cannot be told whether any pair differs, since the factors that were asked for "
            f"divide the {(result.study or {})['unit']}s nearly alike."
        )
    elif result.contrasts:
        asked = [*dict.fromkeys(it["contrast"] for it in result.contrasts)]
        between = f"in {some(asked, 'contrast')}"
    elif result.differences is not None and result.not_compared is not None:
        compared = [name for name in names if name not in result.not_compared]
        between = f"between {some(compared, 'condition') or 'the conditions'}"
    if between:  # a stored result of format 1 does not say whether anything was compared
        nearest = [
            f"; the nearest is {arrow(it)}{_place(result, it)} (q = {it['q_value']:.2g})"
            for it in (result.uncalled_differences or [])[:1]
        ]
        rest = acting.not_compared(result) or "".join(nearest)
        yield f"No pair clearly differs {between}, at {rate_in_words(result)}{rest}."


def _place(result: Result, row: dict[str, object]) -> str:
    where = f" in the {row['band']} band" if row.get("band") else ""
    if isinstance(start := row.get("start"), int):
        when = spans_by_start(result)[start]
        where += f" at {when[0].lower()}{when[1:]}"
    return where
