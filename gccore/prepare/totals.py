"""Channels that are the total of others, exactly or to within rounding.

Beside its parts a total gives away whichever of them is left out, so none would seem to matter.
Channels are compared by their second differences, since smooth or trending ones are nearly
collinear in their levels, and in their steps too.
"""

from collections.abc import Iterator

import numpy as np

from gccore.base.arrays import Array
from gccore.base.rounding import resolution
from gccore.data.lagged import FEWEST_ROWS, Standardised

MOST_ROWS = 5000
# The variance that a channel may add to the error of a sum, as a share of its own.
LEAST_ERROR, MOST_ERROR = 1e-8, 0.04
# That of a second difference, in squared units of rounding. It is 1/2, with room for `difference`.
ROUNDING_ERROR = 3.0
SLACK = 3.0  # on the largest error of rounding, since `difference` doubles it and a fit adds more
CLEAR_WEIGHT = 5.0  # standard errors
# A sum's widest channel is its total, but one that all the others add up to counts so much wider.
PLAIN_SUM = 1.25
# One wrong cell gives a second difference a leverage of 2/3, and each of six gives about 0.1.
LEVERAGE, TIMES_THE_MEAN = 0.1, 8
ROUNDS = 3  # since a large slip hides a small one
LEAST_USUAL, MOST_CHECKED = 0.9, 200  # a share of the rows; channels


def find_totals(data: Standardised) -> dict[str, tuple[str, ...]]:
    """The parts of each node that is a total. They may have weights, and one may be subtracted.

    Shares of a whole and an average reference have no total: each is minus the sum of the rest.
    """
    series = data.with_holes().series
    names = [name for name in data.nodes if name not in series.not_amounts]
    rows = np.flatnonzero(series.history() >= 2)
    rows = rows[:: 1 + len(rows) // (MOST_ROWS + len(names))]
    if not data.clean or len(names) < 3 or len(rows) < max(FEWEST_ROWS, 1.5 * len(names)):
        return {}
    named = np.isin(series.channels, names)
    now, last, before = (series.values[rows - lag][:, named] for lag in range(3))
    # Dividing by the peak keeps the squares in range.
    peak = np.abs([now, last, before]).max(axis=(0, 1)).clip(np.finfo(float).tiny)
    bends = (now - 2 * last + before) / peak
    usual = _usual_rows(bends, rows)
    rows, now, bends = rows[usual], now[usual], bends[usual]
    spread = bends.std(axis=0)
    varies = np.flatnonzero(spread > 1e-12)
    bends = (bends - bends.mean(axis=0))[:, varies] / spread[varies]
    likeness = bends.T @ bends / len(rows)
    # In few rows, unrelated channels come nearer to a sum by chance (Marchenko and Pastur 1967).
    most = MOST_ERROR * (1 - np.sqrt(len(varies) / len(rows))) ** 2
    if not (np.linalg.eigvalsh(likeness) < most).any():
        return {}
    rounding = resolution(now[:, varies]) / (peak * spread)[varies]
    errors = np.clip(ROUNDING_ERROR * np.square(rounding), LEAST_ERROR, most)
    levels = (now - now.mean(axis=0))[:, varies] / (peak * spread)[varies]
    sums = _vanishing_sums(likeness, errors, len(rows))
    found = _totals_in(np.array([it for it in sums if _always_holds(it, levels, rounding)]))
    return {
        names[varies[total]]: tuple(names[at] for at in varies[parts])
        for total, parts in sorted(found.items())
    }


def _usual_rows(bends: Array, rows: Array) -> Array:
    """(row,): false around the few at which a sum may have been added up wrongly.

    If it holds elsewhere, such a row has a direction to itself, and so a high leverage.
    """
    usual, channels = np.ones(len(rows), dtype=bool), bends.shape[1]
    least = max(LEVERAGE, TIMES_THE_MEAN * channels / len(rows))
    for _ in range(ROUNDS if least < 2 / 3 and channels <= MOST_CHECKED else 0):
        kept = bends[usual] / bends[usual].std(axis=0).clip(1e-12)
        ridge = LEAST_ERROR * len(kept) * np.eye(channels)
        leverages = np.vecdot(kept @ np.linalg.inv(kept.T @ kept + ridge), kept)
        if not len(odd := rows[usual][leverages > least]):
            break
        usual &= ~np.isin(rows, odd[:, None] + np.arange(-1, 2))
    return usual if usual.mean() > LEAST_USUAL else np.ones_like(usual)


def _vanishing_sums(likeness: Array, errors: Array, rows: int) -> Iterator[Array]:
    """Each (channel,): weights under which the standardised channels add up to no more than error.

    Each sum has as few channels as it can, and the others have a weight of exactly 0.
    """
    scale = errors**-0.5
    sizes, axes = np.linalg.eigh(likeness * np.outer(scale, scale))
    sums, dependent = axes[:, sizes < 1].T * scale, []
    for at in range(len(sums)):
        dependent.append(int(np.abs(sums[at]).argmax()))
        _eliminate(sums, at, dependent[-1])
    free = np.setdiff1d(np.arange(len(errors)), dependent)
    precision = np.linalg.pinv(likeness[np.ix_(free, free)], hermitian=True)
    for channel in dependent:
        slopes = precision @ likeness[free, channel]
        left = max(1 - slopes @ likeness[free, channel], LEAST_ERROR)
        others = free[np.square(slopes) > CLEAR_WEIGHT**2 * left * np.diag(precision) / rows]
        weights = np.eye(1, len(errors), channel)[0]
        weights[others] = -np.linalg.lstsq(likeness[others][:, others], likeness[others, channel])[
            0
        ]
        if weights @ likeness @ weights < np.square(weights) @ errors:
            yield weights


def _always_holds(weights: Array, levels: Array, rounding: Array) -> bool:
    """Whether the sum holds in each row, as it does not for a river below its tributaries."""
    first, *rest = sorted(np.flatnonzero(weights), key=lambda at: -abs(weights[at]))
    error = (
        levels[:, first] - levels[:, rest] @ np.linalg.lstsq(levels[:, rest], levels[:, first])[0]
    )
    allowed = np.abs(weights / weights[first]) @ (SLACK * rounding / 2 + 10 * LEAST_ERROR**0.5)
    return bool(np.abs(error).max() <= allowed)


def _totals_in(sums: Array) -> dict[int, Array]:
    """The places of the totals, each with those of its parts. It uses up `sums`."""
    totals = {}
    for at, weights in enumerate(sums):
        members = _members(weights)
        is_positive = weights[members] > 0
        subtracted = np.where(is_positive, is_positive.sum(), (~is_positive).sum()) - 1
        merit = np.abs(weights[members]) * np.select(
            [subtracted == 0, subtracted == 1], [PLAIN_SUM, 1]
        )
        if len(members) > 2 and merit.any():
            totals[at] = int(members[merit.argmax()])
            _eliminate(sums, at, totals[at])
    return {total: np.setdiff1d(_members(sums[at]), total) for at, total in totals.items()}


def _members(weights: Array) -> Array:
    """Where two sums cancel, rounding leaves a little weight."""
    return np.flatnonzero(np.abs(weights) > 0.01 * np.abs(weights).max())


def _eliminate(sums: Array, at: int, channel: int) -> None:
    """Take a channel out of every sum but that one, in place, as Gauss and Jordan do."""
    own = sums[at] / sums[at, channel]
    sums -= np.outer(sums[:, channel], own)
    sums[at] = own
