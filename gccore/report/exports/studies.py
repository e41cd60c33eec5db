"""A study's tidy tables: a row for each subject and pair, and for each contrast and pair."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gccore.base.arrays import as_lists
from gccore.report.exports.effects import Row
from gccore.results.graph import Graph
from gccore.results.result import Result

ALL_FREQUENCIES = "all"  # in the column `band`
_VALUES = ["strength", "unbiased_strength", "coupling", "probability", "q_value", "called"]
_OF_A_CONTRAST = {
    "n_subjects": "subject_counts",
    "measure": "measures",
    "effect": "effects",
    "effect_low": "effects_low",
    "effect_high": "effects_high",
    "p_value": "p_values",
    "q_value": "q_values",
}


def subjects(result: Result) -> Iterator[Row]:
    """The subject's traits follow, so that the table is all that a model in R needs."""
    traits = (result.study or {}).get("traits", {})
    window = ["start", "stop"] * bool(result.graph.windows)
    header = ["subject", "condition", *window, "source", "target", "band", *_VALUES]
    names = [*dict.fromkeys(name for ours in traits.values() for name in ours)]
    yield [*header, *(f"{name} (trait)" if name in header else name for name in names)]
    for place, graph in result.graph.of_subjects():
        where = [place["subject"], place.get("state"), *(place[key] for key in window)]
        known = [traits.get(place["subject"], {}).get(name) for name in names]
        yield from ([*where, *row, *known] for row in (_rows(graph) if graph.fitted else ()))


def _rows(graph: Graph) -> Iterator[Row]:
    blank = np.full(graph.scores.shape, np.nan)
    pairs = np.argwhere(np.isfinite(graph.scores.T) & ~np.eye(len(blank), dtype=bool))
    holders: list[tuple[str, Any]] = [(ALL_FREQUENCIES, graph)]
    for band, holder in [*holders, *((it.name, it) for it in graph.bands or () if it.measured)]:
        strengths, biases, *rest = (
            holder.measures.get(name, blank)
            for name in ("strengths", "strength_biases", "couplings", "probabilities", "q_values")
        )
        cells = as_lists(np.dstack([strengths, strengths - biases, *rest]))
        called = blank > 0 if holder.called is None else holder.called
        for source, target in pairs.tolist():
            ends = graph.channels[source], graph.channels[target]
            yield [*ends, band, *cells[target][source], bool(called[target, source])]


def contrasts(result: Result) -> Iterator[Row]:
    """Called or not."""
    window = ["start", "stop"] * bool(result.graph.windows)
    yield ["contrast", "kind", *window, "source", "target", "band", *_OF_A_CONTRAST]
    for it in result.contrasts or ():
        where = [it[key] for key in ("contrast", "kind", *window)]
        for source, target in np.argwhere(np.isfinite(np.array(it["q_values"], float)).T).tolist():
            ends = result.channels[source], result.channels[target]
            values = [it[key][target][source] for key in _OF_A_CONTRAST.values()]
            yield [*where, *ends, it["band"] or ALL_FREQUENCIES, *values]
