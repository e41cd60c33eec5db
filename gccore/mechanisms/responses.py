"""How each called edge acts: its weight at each lag, and the shape of its effect."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gccore.base.arrays import Array
from gccore.base.splines import curves
from gccore.data.lagged import FEWEST_ROWS, Standardised
from gccore.linear.sample import Sample

MOST_ROWS, MOST_COLUMNS = 5000, 400
KNOTS, POINTS = 5, 19  # of the spline; and at how many quantiles of the source it is given


def responses(data: Standardised, max_lag: int, lags: Array) -> Iterator[dict[str, Any]]:
    """lags (target, source) has each edge's strongest lag, and 0 for a pair that is no edge.

    Each target is regressed on its own past and that of its sources, with a spline of each source
    at its strongest lag. All is in the units of the prepared series.
    """
    reach = max(max_lag, int(lags.max()))
    if not lags.any() or data.count_rows(reach) < FEWEST_ROWS:
        return
    sample, (means, units) = Sample.evenly(data, reach, MOST_ROWS, linear=True), data.units
    for target in np.flatnonzero(lags.any(axis=1)):
        sources = np.flatnonzero(lags[target])
        longest = np.maximum(lags[target, sources], max_lag)
        columns = max_lag + int((longest + KNOTS - 2).sum())
        if columns > min(MOST_COLUMNS, (len(sample.rows) - sample.nuisance.size) / 2):
            continue
        own = sample.at(sample.values[target], range(max_lag + 1))
        pieces, grids = [own[1:]], []
        for source, last in zip(sources, longest, strict=True):
            lines = sample.at(sample.values[source], range(1, last + 1))
            values = lines[lags[target, source] - 1]
            grid = np.unique(np.quantile(values, np.linspace(0.02, 0.98, POINTS), method="nearest"))
            grid = grid if len(grid) > 1 else np.array([values.min(), values.max()])
            bends = curves(np.r_[values, grid], KNOTS, slice(len(values)))
            pieces.append(np.vstack([lines, bends[:, : len(values)]]))
            grids.append((grid, grid - values.mean(), bends[:, len(values) :]))
        design = sample.nuisance.remove(np.vstack(pieces))
        weights = np.linalg.lstsq(design @ design.T, design @ own[0], rcond=1e-12)[0]
        by_source = np.split(weights, np.cumsum([*map(len, pieces)])[:-1])[1:]
        for source, theirs, (grid, centred, bends) in zip(sources, by_source, grids, strict=True):
            slopes, lag = theirs[: -len(bends)], int(lags[target, source])
            effect = slopes[lag - 1] * centred + theirs[-len(bends) :] @ bends
            yield {
                "source": data.nodes[source],
                "target": data.nodes[target],
                "weights": (slopes * units[target] / units[source]).tolist(),
                "lag": lag,
                "x": (grid * units[source] + means[source]).tolist(),
                "y": (effect * units[target]).tolist(),
            }
