"""A quick look for what a straight line misses: curves of one input, and products of two."""

from functools import cached_property

import numpy as np

from gccore.base.algebra import residuals
from gccore.base.arrays import Array
from gccore.data.lagged import Standardised

MOST_ROWS = 2500  # that are looked at, as in the classifier's own search for curves
LARGEST_VALUE, LARGEST_ERROR = 6, 2  # standard deviations; a bend is not to rest on a few outliers
MOST_WORK, FEWEST_FACTORS = 6e7, 3  # the first is in multiplications, for the products
BY_CHANCE = 0.01  # that any curve or product of any channel passes for clear
LEAST_SHARE = 0.01  # of a target's error; with enough rows, every lag matters a little
MOST_INPUTS = 600  # channels × lags, in the search for the longest lag
LINE_LAGS, ROWS_PER_LINE = 3, 5


class Bends:
    """Chi-squares for the curves and products of some inputs, which are (input, row).

    Each takes the larger of the plain and the robust variance, so that neither a few large errors
    nor a changing variance can pass for a bend.
    """

    def __init__(self, inputs: Array) -> None:
        lines = inputs.astype(np.float32).clip(-LARGEST_VALUE, LARGEST_VALUE)
        lines -= lines.mean(axis=1, keepdims=True)
        curves = np.stack([np.abs(lines), np.tanh(2 * lines)])  # one turns back, and one levels off
        curves -= curves.mean(axis=2, keepdims=True)
        curves -= (np.vecdot(curves, lines) / (np.vecdot(lines, lines) + 1e-6))[..., None] * lines
        self._lines, self._curves = lines, curves
        self._squared_lines, self._squared_curves = np.square(lines), np.square(curves)

    @cached_property
    def _of_squares(self) -> Array:
        return np.asarray(self._squared_lines @ self._squared_lines.T)

    def of_curves(self, errors: Array) -> Array:
        """(target, input), for errors (target, row) as `in_unit_variance` gives them."""
        robust, plain = np.square(errors) @ self._squared_curves.mT, self._squared_curves.sum(2)
        variances = np.maximum(robust, plain[:, None]) + 1e-3
        return np.asarray((np.square(errors @ self._curves.mT) / variances).max(axis=0))

    def of_products(self, errors: Array) -> tuple[Array, Array]:
        """The inputs (target, factor) that were tried with each other, and (target, factor, input).

        Where there are too many to try all, the factors are those whose size best tells the size
        of the error, as either factor of a product does.
        """
        count, rows = self._lines.shape
        tried = max(int(MOST_WORK / errors.size / count), FEWEST_FACTORS)
        sizes = np.abs(errors) @ self._curves[0].T
        factors = np.argsort(-sizes, axis=1, kind="stable")[:, :tried]
        weighed = (self._lines[factors] * errors[:, None]).reshape(-1, rows)
        scores = weighed @ self._lines.T
        plain = self._of_squares[factors.ravel()]
        robust = np.square(weighed, out=weighed) @ self._squared_lines.T
        gains = np.square(scores) / (np.maximum(robust, plain) + 1e-3)
        return factors, gains.reshape(*factors.shape, count)


def some_rows(count: int) -> slice:
    return slice(None, None, -(-count // MOST_ROWS))


def longest_bent_lag(data: Standardised, longest: int) -> int:
    """The longest lag, up to `longest`, at which a source acts most clearly by a curve or product.

    It is 0 if none does. What is bent is sought in what the first few lags' lines leave.
    """
    channels = len(data.nodes)
    lagged = data.lagged(longest := min(longest, MOST_INPUTS // channels))
    if longest < 2 or len(rows := lagged.rows) < ROWS_PER_LINE * longest:
        return 0
    rows = rows[some_rows(len(rows))]
    columns = lagged.values.T.take(rows - np.arange(longest + 1)[:, None], axis=1)
    columns -= columns.mean(axis=2, keepdims=True)
    present, past = columns[:, 0], columns[:, 1:]
    if len(rows) > ROWS_PER_LINE * channels * LINE_LAGS:
        lines = past[:, :LINE_LAGS].reshape(-1, len(rows))
        ridged = lines @ lines.T + 1e-8 * len(rows) * np.eye(len(lines))
        errors = present - np.linalg.solve(ridged, lines @ present.T).T @ lines
    else:
        errors = residuals(present, past[:, :LINE_LAGS])
    bends, inputs = Bends(past.reshape(-1, len(rows))), channels * longest
    errors = in_unit_variance(errors)
    factors, products = bends.of_products(errors)
    # Each source is credited with its best product, at the later of that product's two lags.
    by_input = products.max(axis=1) - 2 * np.log(inputs / 2)
    partners = np.take_along_axis(factors, products.argmax(axis=1), axis=1)
    own_lags = np.arange(inputs) % longest + 1
    curves = bends.of_curves(errors)
    gains = np.maximum(curves, by_input).reshape(channels, channels, longest)
    lags = np.where(by_input > curves, np.maximum(own_lags, own_lags[partners]), own_lags)
    lags = np.take_along_axis(lags.reshape(gains.shape), gains.argmax(axis=2)[..., None], axis=2)
    clear = max(2 * np.log(channels * inputs / BY_CHANCE), LEAST_SHARE * len(rows))
    return int(lags[gains.max(axis=2) > clear].max(initial=0))


def in_unit_variance(errors: Array) -> Array:
    """They are clipped first, or a strong bend's own large errors would swell its variance."""
    errors = errors.astype(np.float32)
    limit = LARGEST_ERROR * errors.std(axis=1, keepdims=True)
    errors = errors.clip(-limit, limit)
    errors -= errors.mean(axis=1, keepdims=True)
    return np.asarray(errors / errors.std(axis=1, keepdims=True).clip(1e-9))
