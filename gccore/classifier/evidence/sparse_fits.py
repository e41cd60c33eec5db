"""Sparse forecasts of each target, which have the power that few rows or long delays leave."""

import numpy as np

from gccore.base.arrays import Array
from gccore.base.placement import Placed, beside, library, to_host
from gccore.classifier.evidence.autoregression import Moments
from gccore.classifier.evidence.selection import Columns, Selected, select

BENDS = (abs, lambda x: library(x).tanh(2 * x), lambda x: library(x).exp(-x * x), lambda x: x * x)
BENT_LAGS, LINE_LAGS = 3, 6
ALL_PRODUCTS_CHANNELS = 21  # with more, only the products that screening finds are tried
PRODUCTS_PER_TARGET = 3


def linear(moments: Moments) -> Selected:
    channels, flat = moments.channels, moments.flat()
    columns = Columns.lines(channels, np.arange(1, moments.order + 1))
    past, cross = flat[channels:, channels:], flat[:channels, channels:]
    return select(past, cross, flat.diagonal()[:channels], moments.rows, columns)


def far(correlations: Array, rows: int) -> tuple[Selected, Columns]:
    """At every lag of the correlations, (lag from 0, later, earlier), of a whitened series."""
    longest, channels = len(correlations) - 1, correlations.shape[1]
    both = np.concatenate([correlations[longest - 1 : 0 : -1].swapaxes(1, 2), correlations[:-1]])
    gram = both.swapaxes(0, 1).reshape(channels, -1) * rows
    cross = correlations[1:].swapaxes(0, 1).reshape(channels, -1) * rows
    columns = Columns.lines(channels, np.arange(1, longest + 1))
    energy = correlations[0].diagonal() * rows
    return select(gram, cross, energy, rows, columns), columns


def of_past(lagged: Placed, bent_lags: int = BENT_LAGS) -> tuple[Selected, Columns]:
    """By lines, curves and products of the past. lagged is (row, lag from 0, channel)."""
    fit, past = _Dictionary(lagged[:, 0]), lagged[:, 1:]
    fit.add_lines(past, np.arange(1, past.shape[1] + 1))
    for span in (2, 3):  # an effect that is spread evenly over the first lags
        fit.add_singles(past[:, :span].sum(axis=1), 1, 2 * np.log(2 * fit.channels) + 2, bent=False)
    return fit.select_with_curves(past[:, :bent_lags], np.arange(1, bent_lags + 1))


def of_midpoints(lagged: Placed) -> Selected:
    """By the other channels halfway through the step, which suits a slowly sampled flow."""
    fit, middle = _Dictionary(lagged[:, 0]), (lagged[:, :1] + lagged[:, 1:2]) / 2
    fit.add_lines(library(lagged).hstack([middle, lagged[:, 1:3]]), np.arange(3))
    return fit.select_with_curves(middle, np.zeros(1, dtype=int))[0]


class _Dictionary:
    """Candidate columns for forecasting the present, (row, channel)."""

    def __init__(self, present: Placed) -> None:
        self._present, self.channels = present - present.mean(axis=0), present.shape[1]
        self._values: list[Placed] = []
        self._columns: list[Columns] = []

    def add_lines(self, past: Placed, lags: Array) -> None:
        self._add(past.reshape(len(past), -1), Columns.lines(self.channels, lags))

    def add_singles(self, values: Placed, lag: int, cost: float, bent: bool) -> None:
        every = np.arange(self.channels)
        self._add(values, Columns.of(every, every, lag, cost, bent))

    def select_with_curves(self, inputs: Placed, lags: Array) -> tuple[Selected, Columns]:
        """Add curves and products of inputs (row, lag, channel), and select twice.

        Products are too many to try them all, so the errors of the first selection screen them.
        """
        for at, lag in enumerate(lags):
            for bend in BENDS:
                self.add_singles(bend(inputs[:, at]), lag, 2 * np.log(8 * self.channels) + 3, True)
        factors, lag_of = inputs.reshape(len(inputs), -1), np.repeat(lags, self.channels)
        if self.channels <= ALL_PRODUCTS_CHANNELS:
            self._add_products(factors, lag_of, *np.triu_indices(self.channels, 1))
        values = library(inputs).hstack(self._values)
        gram, cross = to_host(values.T @ values), to_host(self._present.T @ values)
        selected = self._select(gram, cross)
        if len(lags) > 1 or self.channels > ALL_PRODUCTS_CHANNELS:
            errors = self._present - values @ beside(values, selected.weights.T.astype(np.float32))
            self._add_products(factors, lag_of, *_promising_products(factors, errors))
            new = self._values[-1]
            between = to_host(values.T @ new)
            gram = np.block([[gram, between], [between.T, to_host(new.T @ new)]])
            selected = self._select(gram, np.hstack([cross, to_host(self._present.T @ new)]))
        return selected, Columns.join(self._columns)

    def _add(self, values: Placed, columns: Columns) -> None:
        self._values.append(values - values.mean(axis=0))
        self._columns.append(columns)

    def _add_products(self, factors: Placed, lag_of: Array, left: Array, right: Array) -> None:
        lag, channels = np.maximum(lag_of[left], lag_of[right]), self.channels
        cost = 4 * np.log(channels * np.maximum(lag, 1)) + 6
        columns = Columns.of(left % channels, right % channels, lag, cost, True)
        self._add(factors[:, left] * factors[:, right], columns)

    def _select(self, gram: Array, cross: Array) -> Selected:
        """The Gram matrix is in single precision, so a ridge hides its rounding."""
        rows, energy = len(self._present), to_host((self._present**2).sum(axis=0))
        regular = gram + np.diag(gram.diagonal().astype(float) * 1e-5)
        return select(regular, cross, energy, rows, Columns.join(self._columns))


def _promising_products(factors: Placed, errors: Placed) -> tuple[Array, Array]:
    """The pairs of columns of `factors` whose products best match some target's errors."""
    squares, count, xp = factors * factors, factors.shape[1], library(factors)
    above = beside(factors, 1 - np.tri(count, dtype=np.float32))
    weights, found = above / (squares.T @ squares + 1e-6), []
    for error in errors.T:
        gains = (((factors * error[:, None]).T @ factors) ** 2 * weights).reshape(-1)
        for _ in range(min(PRODUCTS_PER_TARGET, count * (count - 1) // 2)):
            found.append(gains.argmax().reshape(1))
            gains[found[-1]] = -1
    left, right = np.divmod(np.unique(to_host(xp.hstack(found))), count)
    return left, right
