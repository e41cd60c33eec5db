"""The notes that depend on what is called. They are found as a graph is read, so they hold at
whatever rate it is called."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from gccore.report.words.findings import arrow
from gccore.results.graph import Graph
from gccore.results.notes import Note
from gccore.results.result import LOOSEST_RATE, Result

NEARLY_ALL = 0.7  # of the pairs, where there are at least MANY_PAIRS
MANY_PAIRS = 12
SMALL_EFFECT = 0.25  # a partial correlation that a test should be able to find
FEW_ROWS_PER_CHANNEL = 50


def at_the_rate(result: Result, graph: Graph) -> Iterator[Note]:
    """The graph's notes, with those on how it was called turned into what follows from them."""
    for note in graph.notes:
        if note.kind == "calling":
            yield from _on_calling(result, graph, **note.values)
        elif note.kind == "first rate":
            yield from _on_calling_again(result, **note.values)
        else:
            yield note


def _on_calling(result: Result, graph: Graph, rows: int, plain: bool) -> Iterator[Note]:
    """plain says that the test met nothing that costs it power."""
    if result.settings.get("threshold") is not None:
        yield Note.of("threshold")
    elif "probabilities" in graph.measures:
        yield from _on_probabilities(result, graph, rows)
    elif "p_values" in graph.measures:
        yield from _on_tests(result, graph, rows, plain)
    if graph.is_guarded and graph.predictor_pairs().any():  # otherwise the answer says it
        yield from _on_held_back(result, graph)


def _on_probabilities(result: Result, graph: Graph, rows: int) -> Iterator[Note]:
    edges, max_lag = graph.adjacency(), result.settings["max_lag"]
    if not edges.any() and rows < FEW_ROWS_PER_CHANNEL * len(graph.channels):
        yield Note.of("few rows to judge")
    lags, p_values = (graph.measures.get(name, np.nan) for name in ("lags", "p_values"))
    if (late := edges & (lags > max_lag) & np.isfinite(p_values)).any():
        longest = int(graph.measures["lags"][late].max())
        yield Note.of("late edges", edges=late.sum(), tested=max_lag, lag=longest)


def _on_tests(result: Result, graph: Graph, rows: int, plain: bool) -> Iterator[Note]:
    edges, fdr, max_lag = graph.adjacency(), result.settings["fdr"], result.settings["max_lag"]
    others = ~np.eye(len(edges), dtype=bool)
    called, tested = edges.sum(), np.isfinite(graph.measures["p_values"][others]).sum()
    if not tested:
        return
    if graph.method and graph.method.test == "step":
        max_lag = 1
    # The partial correlation at which a lone edge is called four times in five.
    z = special.ndtri(0.8) - special.ndtri(fdr / tested / max_lag / 2)
    if (visible := min(z / np.sqrt(rows), 1.0)) > SMALL_EFFECT:
        yield Note.of("few rows to test", correlation=visible)
    elif plain and not called:
        yield Note.of("power", correlation=visible)
    if tested >= MANY_PAIRS and called >= NEARLY_ALL * tested:
        yield Note.of("nearly all", edges=called, pairs=tested)
    failing = (edges & (graph.measures.get("time_reversal", np.nan) == 0)).sum()
    if failing and "reversal_p_values" in graph.measures:
        yield Note.of("reversible edges", edges=failing)
    if max_lag > 1 and (graph.measures["lags"][edges] == max_lag).any():
        yield Note.of("longest lag", lag=max_lag)


def _on_held_back(result: Result, graph: Graph) -> Iterator[Note]:
    """The pairs that only time reversal keeps from being predictors."""
    held = graph.helping_pairs(result.settings["fdr"]) & ~graph.predictor_pairs()
    if first := next(graph.strongest(held), None):
        yield Note.of("reversible pairs", pairs=held.sum(), strongest=[arrow(first)])


def _on_calling_again(result: Result, fdr: float) -> Iterator[Note]:
    """fdr is the rate of the fit."""
    if result.settings["fdr"] != fdr:
        yield Note.of("called again", fitted=fdr)
    known = fdr if result.uncalled_differences is None else max(fdr, LOOSEST_RATE)
    if result.differences is not None and result.settings["fdr"] > known:
        yield Note.of("differences unknown", known=known)
