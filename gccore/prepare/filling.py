"""Filling holes, each from its own channel's past.

Dropping every row that touches a hole would leave few: 2% missing in 15 channels costs 60% of them.
A filled value is the channel's forecast of itself. It holds nothing of the future, as an
interpolation would, and nothing of any other channel, so it gives no edge that was not there.
"""

from dataclasses import replace

import numpy as np

from gccore.base.arrays import Array, since
from gccore.base.jit import kernel
from gccore.data.categories import MOST_LEVELS
from gccore.data.series import Series

MOST_LAGS, ROWS_PER_LAG, MOST_ROWS = 8, 10, 20_000
# After a long hole, a channel that wanders may come back anywhere. A jump of this many standard
# deviations of its innovations would outweigh all its other rows, so no lag reaches across it.
LARGEST_SURPRISE = 5.0


def filled(series: Series) -> Series:
    """Every sample that is `fillable` is then complete, and every other is wholly missing."""
    live, values, breaks = series.fillable(), np.array(series.values, order="F"), set(series.gaps)
    values[~live], elapsed = np.nan, series.history_of(live)
    for name, column in zip(series.channels, values.T, strict=True):
        seen = np.isfinite(column)
        if seen[live].all():
            continue
        if not seen.any() or not np.ptp(column[seen]):
            column[live] = column[seen][0] if seen.any() else 0.0
            continue
        levels = np.unique(column[seen])
        is_coded = len(levels) <= min(MOST_LEVELS, seen.sum() / ROWS_PER_LAG)
        if is_coded or name in series.categories:
            column[live] = _likeliest_levels(column, levels, elapsed)[live]
            continue
        peak = np.abs(column[seen]).max()  # it keeps the squares of any unit in range
        mean, spread = peak * (column[seen] / peak).mean(), peak * (column[seen] / peak).std()
        standard = (column - mean) / spread
        history = np.minimum(elapsed, since(~np.r_[False, seen[:-1]]))
        weights, noise = _autoregression(standard, history)
        surprises = _forecast(standard, elapsed, weights, np.nanmin(standard), np.nanmax(standard))
        column[~seen] = (standard * spread + mean)[~seen]
        back = np.flatnonzero(seen[1:] & ~seen[:-1] & (elapsed[1:] > 0)) + 1
        breaks.update(back[np.abs(surprises[back]) > LARGEST_SURPRISE * noise].tolist())
    return replace(series, values=values, gaps=tuple(sorted(breaks)))


def _likeliest_levels(values: Array, levels: Array, elapsed: Array) -> Array:
    """Each hole has the level that most often follows the last, or with no past, the commonest.

    A forecast between two levels would mean nothing, since they may be codes.
    """
    seen, count = np.isfinite(values), len(levels)
    codes = np.where(seen, np.searchsorted(levels, values), count)
    last = np.where(elapsed > 0, np.roll(codes, 1), count)
    pairs = np.bincount((last * count + codes)[seen], minlength=(count + 1) * count)
    pairs = pairs.reshape(count + 1, count)
    pairs[count] = pairs.sum(axis=0)
    follows = (pairs + pairs[count] / len(values) / 2).argmax(axis=1)  # ties go to the commoner
    for now in np.flatnonzero(~seen & (elapsed >= 0)).tolist():
        codes[now] = follows[codes[now - 1] if elapsed[now] else count]
    return np.asarray(np.r_[levels, np.nan][codes])


def _autoregression(values: Array, history: Array) -> tuple[Array, float]:
    """The weights with the least BIC, and the innovations' standard deviation.

    history counts the values that were seen, unbroken, before each.
    """
    seen, count = np.isfinite(values), np.count_nonzero(np.isfinite(values) & (history > 0))
    for longest in range(MOST_LAGS, 0, -1):
        rows = np.flatnonzero(seen & (history >= longest))
        if len(rows) >= max(ROWS_PER_LAG * longest, count / 5):
            break
    else:
        return np.zeros(0), 1.0
    rows = rows[:: 1 + len(rows) // MOST_ROWS]
    past, fits = values[rows[:, None] - np.arange(1, longest + 1)], []
    for lags in range(1, longest + 1):
        weights = np.linalg.lstsq(past[:, :lags], values[rows], 1e-6)[0]
        error = np.square(values[rows] - past[:, :lags] @ weights).mean() + 1e-12
        fits.append((np.log(error) + lags * np.log(len(rows)) / len(rows), weights, error**0.5))
    return min(fits, key=lambda fit: fit[0])[1:]


@kernel
def _forecast(values: Array, elapsed: Array, weights: Array, low: float, high: float) -> Array:
    """Fills `values` in place, and returns each one's error of forecast.

    Before a run's start, its first value is taken to have held. With no past, the forecast is the
    mean. It is kept within the channel's range, since a trend's weights would run away.
    """
    surprises = np.zeros(len(values))
    for now in range(len(values)):
        if elapsed[now] < 0:
            continue
        forecast = 0.0
        for lag in range(1, len(weights) + 1 if elapsed[now] else 0):
            forecast += weights[lag - 1] * values[now - min(lag, elapsed[now])]
        if np.isnan(values[now]):
            values[now] = min(max(forecast, low), high)
        else:
            surprises[now] = values[now] - forecast
    return surprises
