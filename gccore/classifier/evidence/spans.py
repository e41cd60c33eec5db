"""Effects that are spread over many lags: on the target's level, and on its variance.

A source is summed over a few spans of its past, each four times as long as the one before.
"""

import numpy as np

from gccore.base.arrays import Array
from gccore.classifier.evidence.excerpt import Excerpt, as_columns, unit_columns
from gccore.classifier.evidence.scales import (
    Named,
    correlation,
    partial_correlation,
    squashed,
    under,
)
from gccore.classifier.evidence.selection import Columns, features_of, gram_of, select

SPANS = ((1, 1), (2, 4), (5, 16), (17, 64))  # the first and last lag of each
SPAN_NAMES = tuple(f"lags {first} to {last}" for first, last in SPANS)
LEVEL_LAGS = (1, 2, 3)  # at which a source's value may set the target's variance
MOST_ROWS = 4000


def on_the_level(excerpt: Excerpt) -> Named:
    rows, values = excerpt.some_rows(MOST_ROWS), excerpt.values
    past = [*_over_spans(values, excerpt.history, rows), values[rows - 2], values[rows - 3]]
    columns = Columns.singles(excerpt.channels, np.ones(len(past), int), _cost(past), bent=False)
    present, errors = _standard([values[rows], excerpt.errors[rows]]).swapaxes(0, 1)
    return _features(_standard(past), columns, present, errors, SPAN_NAMES)


def on_the_variance(excerpt: Excerpt) -> Named:
    """The size of the target's errors, from the sizes of each source's, and from its values.

    Among the selection's features, a size counts as a curve and a value as a line.
    """
    rows, channels = excerpt.some_rows(MOST_ROWS), excerpt.channels
    sizes, values = np.abs(excerpt.errors).clip(max=5), excerpt.values.clip(-5, 5)
    sizes[excerpt.rows] -= sizes[excerpt.rows].mean(axis=0)
    levels = [values[rows - lag] for lag in LEVEL_LAGS]
    curves = [*_over_spans(sizes, excerpt.history, rows), np.abs(levels[0])]
    past, present, cost = (
        _standard(curves + levels),
        _standard([sizes[rows]]),
        _cost(curves + levels),
    )
    columns = Columns.join(
        [
            Columns.singles(channels, np.ones(len(curves), int), cost, bent=True),
            Columns.singles(channels, np.array(LEVEL_LAGS), cost, bent=False),
        ]
    )
    own, present = past.swapaxes(1, 2), present[:, 0]  # own is (graph, channel, column, row)
    ridge = 1e-3 * len(rows) * np.eye(own.shape[2], dtype=np.float32)
    weights = np.linalg.solve(own @ own.mT + ridge, own @ present[..., None])
    left = present - (weights.mT @ own)[:, :, 0]
    memory, together = 1 - left.var(axis=2), unit_columns(left) @ left.mT
    names = (*SPAN_NAMES, "size of the value", *(f"value at lag {lag}" for lag in LEVEL_LAGS))
    return _features(past, columns, present, left, names) | {
        "correlation": 3 * correlation(together),
        "z of the partial correlation": squashed(
            partial_correlation(together, channels / len(rows)) * len(rows) ** 0.5
        ),
        "memory": 3 * np.sqrt(memory.clip(0)),
    }


def _standard(columns: list[Array]) -> Array:
    """(graph, column, channel, row), standardised, of columns that are (row, graph, channel)."""
    return unit_columns(as_columns(np.array(columns, np.float32)))


def _cost(columns: list[Array]) -> float:
    return float(2 * np.log(len(columns) * columns[0].shape[-1]))


def _features(
    past: Array, columns: Columns, present: Array, left: Array, names: tuple[str, ...]
) -> Named:
    """A sparse forecast of `present`, and the z of each named column against what is `left` of it.

    past is (graph, column, channel, row), and the other two are (graph, channel, row).
    """
    rows = past.shape[-1]
    flat, energy = past.reshape(len(past), -1, rows), np.full(present.shape[:2], rows)
    selected = select(gram_of(flat), present @ flat.mT, energy, rows, columns)
    z = squashed(left[:, None] @ past[:, : len(names)].mT / rows**0.5).swapaxes(0, 1)
    return under("sparse", features_of(selected)) | under("z", dict(zip(names, z, strict=True)))


def _over_spans(values: Array, history: Array, rows: Array) -> Array:
    """(span, row, graph, channel): the sums of the values, as far back as each run goes."""
    totals = np.zeros((len(values) + 1, *values.shape[1:]))
    np.cumsum(values, axis=0, dtype=float, out=totals[1:])
    reach = np.array([0, *(last for _, last in SPANS)])[:, None]
    ends = totals[rows - np.minimum(reach, history[rows].clip(0))]
    return np.asarray(ends[:-1] - ends[1:])
