"""Effects that are spread over many lags: on the target's level, and on its variance.

A source is summed over a few spans of its past, each four times as long as the one before.
"""

import numpy as np

from gccore.base.arrays import Array
from gccore.classifier.evidence.excerpt import Excerpt, unit_columns
from gccore.classifier.evidence.scales import (
    Named,
    correlation,
    partial_correlation,
    squashed,
    under,
)
from gccore.classifier.evidence.selection import Columns, select

SPANS = ((1, 1), (2, 4), (5, 16), (17, 64))  # the first and last lag of each
SPAN_NAMES = tuple(f"lags {first} to {last}" for first, last in SPANS)
LEVEL_LAGS = (1, 2, 3)  # at which a source's value may set the target's variance
MOST_ROWS = 4000


def on_the_level(excerpt: Excerpt) -> Named:
    rows = excerpt.some_rows(MOST_ROWS)
    values = excerpt.values
    early = np.array([values[rows - lag].T for lag in (2, 3)])
    past = unit_columns(np.concatenate([_over_spans(values, excerpt.history, rows), early]))
    columns = Columns.singles(excerpt.channels, np.ones(len(past), int), _cost(past), bent=False)
    errors = unit_columns(excerpt.errors[rows].T.copy())
    return _features(past, columns, unit_columns(values[rows].T.copy()), errors, SPAN_NAMES)


def on_the_variance(excerpt: Excerpt) -> Named:
    """The size of the target's errors, from the sizes of each source's, and from its values.

    Among the selection's features, a size counts as a curve and a value as a line.
    """
    rows, channels = excerpt.some_rows(MOST_ROWS), excerpt.channels
    sizes, values = np.abs(excerpt.errors).clip(max=5), excerpt.values.clip(-5, 5)
    sizes[excerpt.rows] -= sizes[excerpt.rows].mean(axis=0)
    levels = [values[rows - lag].T for lag in LEVEL_LAGS]
    curves = [*_over_spans(sizes, excerpt.history, rows), np.abs(levels[0])]
    past, present = unit_columns(np.array(curves + levels)), unit_columns(sizes[rows].T.copy())
    columns = Columns.join(
        [
            Columns.singles(channels, np.ones(len(curves), int), _cost(past), bent=True),
            Columns.singles(channels, np.array(LEVEL_LAGS), _cost(past), bent=False),
        ]
    )
    own = past.swapaxes(0, 1)  # (channel, column, row)
    ridge = 1e-3 * len(rows) * np.eye(len(past), dtype=np.float32)
    weights = np.linalg.solve(own @ own.mT + ridge, own @ present[..., None])
    left = present - (weights.mT @ own)[:, 0]
    memory, together = 1 - left.var(axis=1), unit_columns(left) @ left.T
    names = (*SPAN_NAMES, "size of the value", *(f"value at lag {lag}" for lag in LEVEL_LAGS))
    return _features(past, columns, present, left, names) | {
        "correlation": 3 * correlation(together),
        "z of the partial correlation": squashed(
            partial_correlation(together, channels / len(rows)) * len(rows) ** 0.5
        ),
        "memory": 3 * np.sqrt(memory.clip(0)),
    }


def _cost(past: Array) -> float:
    return float(2 * np.log(len(past) * past.shape[1]))


def _features(
    past: Array, columns: Columns, present: Array, left: Array, names: tuple[str, ...]
) -> Named:
    """A sparse forecast of `present`, and the z of each named column against what is `left` of it.

    past is (column, channel, row), and the other two are (channel, row).
    """
    rows = past.shape[-1]
    flat = past.reshape(-1, rows)
    gram = flat @ flat.T
    gram.flat[:: len(gram) + 1] *= 1 + 1e-5  # hides the rounding of single precision
    selected = select(gram, present @ flat.T, np.full(len(present), rows), rows, columns)
    z = squashed(left @ past[: len(names)].mT / rows**0.5)
    return under("sparse", selected.features()) | under("z", dict(zip(names, z, strict=True)))


def _over_spans(values: Array, history: Array, rows: Array) -> Array:
    """(span, channel, row): the sums of values (sample, channel), as far back as each run goes."""
    totals = np.zeros((len(values) + 1, values.shape[1]))
    np.cumsum(values, axis=0, dtype=float, out=totals[1:])
    reach = np.array([0, *(last for _, last in SPANS)])[:, None]
    ends = totals[rows - np.minimum(reach, history[rows].clip(0))]
    return np.ascontiguousarray((ends[:-1] - ends[1:]).mT, dtype=np.float32)
