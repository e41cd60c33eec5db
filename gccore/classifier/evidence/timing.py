"""When each source acts on each target, as the sparse forecasts have it."""

from typing import NamedTuple

import numpy as np

from gccore.base.arrays import Array
from gccore.classifier.evidence.scales import partial_correlation
from gccore.classifier.evidence.selection import Selected
from gccore.classifier.evidence.sparse_fits import LINE_LAGS

CLEAR_Z, CLEAR_CORRELATION, TWIN_CORRELATION = 5.0, 0.2, 0.75


class Timing(NamedTuple):
    lags_used: Array  # (lag - 1, target, source): true where the source acts
    lags: Array  # (target, source): the strongest of those, or NaN
    signs: Array  # the same: of the effect at that lag, if it is a line
    signs_at_once: Array  # the same: of a clear relation within one sample, or NaN
    twins: Array  # the same: true where the two have nearly the same innovations


def timing(near: Selected, far: Selected, errors: Array, turned: Array, rows: int) -> Timing:
    """errors is the covariance that an autoregression leaves. turned has the sign by which each
    channel was multiplied before the forecasts.

    The far forecast is of whitened channels, in which an effect trails on over later lags. So it
    gives only its first and strongest lags, and only where the near forecast falls short.
    """
    longest = int(max(near.columns.lag.max(), far.columns.lag.max()))
    (sizes, lines), (far_sizes, far_lines) = (_by_lag(it, longest, rows) for it in (near, far))
    peak = far_sizes.argmax(axis=0)
    from_far = (peak >= LINE_LAGS) | ~sizes.any(axis=0)
    lag, first = np.arange(longest)[:, None, None], (far_sizes > 0).argmax(axis=0)
    sizes = np.where(from_far, far_sizes * ((lag == peak) | (lag == first)), sizes)
    at_once, turned = partial_correlation(errors, 0), turned * turned[:, None]
    clear = np.abs(at_once) > max(CLEAR_CORRELATION, CLEAR_Z / rows**0.5)
    strongest = sizes.argmax(axis=0)
    line = np.take_along_axis(np.where(from_far, far_lines, lines), strongest[None], axis=0)[0]
    lags = np.where(sizes.any(axis=0), strongest + 1, np.nan)
    signs = np.where(line != 0, np.sign(line) * turned, np.nan)
    signs_at_once = np.where(clear, np.sign(at_once) * turned, np.nan)
    return Timing(sizes > 0, lags, signs, signs_at_once, np.abs(at_once) > TWIN_CORRELATION)


def _by_lag(fit: Selected, longest: int, rows: int) -> tuple[Array, Array]:
    """Each (lag - 1, target, source): the size of all its terms, and the weight of its line.

    Once a source is in a forecast its other lags come cheaply, so those count only if clear.
    """
    sizes, lines = np.zeros((2, longest, len(fit.weights), len(fit.weights)))
    (targets, chosen), columns = np.nonzero(fit.weights), fit.columns
    weights, lags = fit.weights[targets, chosen], columns.lag[chosen] - 1
    first, second = columns.first[chosen], columns.second[chosen]
    np.add.at(sizes, (lags, targets, first), np.abs(weights))
    np.add.at(sizes, (lags, targets, second), np.abs(weights) * (first != second))
    np.add.at(lines, (lags, targets, first), weights * ~columns.bent[chosen])
    clear = sizes * np.sqrt(rows / fit.noise)[:, None] > CLEAR_Z
    return sizes * (clear | (sizes == sizes.max(axis=0))), lines
