"""Sparse forecasts of each target, which have the power that few rows or long delays leave."""

import numpy as np

from gccore.base.arrays import Array
from gccore.base.placement import Placed, beside, contiguous, library, single, to_host
from gccore.classifier.evidence.autoregression import Products
from gccore.classifier.evidence.runs import Runs
from gccore.classifier.evidence.selection import Columns, Selected, select

BENDS = (abs, lambda x: library(x).tanh(2 * x), lambda x: library(x).exp(-x * x), lambda x: x * x)
BENT_LAGS, LINE_LAGS = 3, 6
MOST_CURVE_ROWS, MOST_LATE_INPUTS = 2500, 240  # the second is channels × lags
ALL_PRODUCTS_CHANNELS = 21  # with more, only the products that screening finds are tried
PRODUCTS_PER_TARGET = 3


def linear(moments: Products) -> Selected:
    channels, flat = moments.channels, moments.flat()
    columns = Columns.lines(channels, np.arange(1, moments.order + 1))
    past, cross = flat[channels:, channels:], flat[:channels, channels:]
    return select(past, cross, flat.diagonal()[:channels], moments.rows, columns)


def far(correlations: Array, rows: int) -> Selected:
    """At every lag of the correlations, (lag from 0, later, earlier), of a whitened series."""
    longest, channels = len(correlations) - 1, correlations.shape[1]
    both = np.concatenate([correlations[longest - 1 : 0 : -1].swapaxes(1, 2), correlations[:-1]])
    gram = both.swapaxes(0, 1).reshape(channels, -1) * rows
    cross = correlations[1:].swapaxes(0, 1).reshape(channels, -1) * rows
    columns = Columns.lines(channels, np.arange(1, longest + 1))
    return select(gram, cross, correlations[0].diagonal() * rows, rows, columns)


def some_rows(runs: Runs, lags: int) -> tuple[Placed, int]:
    """(lag from 0, channel, row) for one row in so many, and how many."""
    rows = runs.rows(lags)
    stride = -(-len(rows) // MOST_CURVE_ROWS)
    lagged = single(runs.lagged(rows[::stride], lags)).clip(-6, 6)
    return contiguous(library(lagged).moveaxis(lagged, 0, 2)), stride


def of_past(lagged: Placed, bent_lags: int = BENT_LAGS) -> Selected:
    """By lines, curves and products of the past. lagged is (lag from 0, channel, row)."""
    past, channels = lagged[1:], lagged.shape[1]
    lines = [(past, Columns.lines(channels, np.arange(1, len(past) + 1)))]
    spread = Columns.singles(channels, np.ones(1, int), 2 * np.log(2 * channels) + 2, bent=False)
    lines += [(past[:span].sum(axis=0), spread) for span in (2, 3)]  # even over the first lags
    return _with_curves(lagged[0], lines, past[:bent_lags], np.arange(1, bent_lags + 1))


def with_late_terms(runs: Runs, lags: int, horizon: int) -> Selected | None:
    """A forecast from more lags than in the training, if it uses one that would else be missed.

    Otherwise the extra columns would only add to the best gains that chance gives.
    """
    lags = min(lags, MOST_LATE_INPUTS // runs.channels)
    if lags <= BENT_LAGS or len(runs.rows(lags)) < max(runs.count / 5, 20):
        return None
    fit = of_past(some_rows(runs, lags)[0], lags)
    late = fit.columns.lag > np.where(fit.columns.bent, BENT_LAGS, horizon)
    return fit if fit.weights[:, late].any() else None


def of_midpoints(lagged: Placed) -> Selected:
    """By the other channels halfway through the step, which suits a slowly sampled flow."""
    middle, channels = (lagged[:1] + lagged[1:2]) / 2, lagged.shape[1]
    lines = library(lagged).vstack([middle, lagged[1:3]]), Columns.lines(channels, np.arange(3))
    return _with_curves(lagged[0], [lines], middle, np.zeros(1, dtype=int))


def _with_curves(
    present: Placed, lines: list[tuple[Placed, Columns]], inputs: Placed, lags: Array
) -> Selected:
    """Forecast (channel, row) by the lines, and curves and products of inputs (lag, channel, row).

    Products are too many to try them all, so the errors of a first selection screen them.
    """
    (channels, rows), xp = present.shape, library(present)
    factors, lag_of = inputs.reshape(-1, rows), np.repeat(lags, channels)

    def products(left: Array, right: Array) -> tuple[Placed, Columns]:
        lag = np.maximum(lag_of[left], lag_of[right])
        cost = 4 * np.log(channels * np.maximum(lag, 1)) + 6
        columns = Columns(left % channels, right % channels, lag, cost, np.ones(len(lag), bool))
        values = factors[left]
        values *= factors[right]
        return values, columns

    cost = 2 * np.log(8 * channels) + 3
    curves = Columns.singles(channels, np.repeat(lags, len(BENDS)), cost, bent=True)
    pieces = [*lines, (xp.hstack([bend(inputs) for bend in BENDS]), curves)]
    if channels <= ALL_PRODUCTS_CHANNELS:
        pieces.append(products(*np.triu_indices(channels, 1)))
    values = _centred(xp.vstack([it.reshape(-1, rows) for it, _ in pieces]))
    columns, present = Columns.join([it for _, it in pieces]), _centred(present * 1)
    gram, cross = _gram(values), to_host(present @ values.T)
    energy = to_host((present * present).sum(axis=1))
    selected = select(gram, cross, energy, rows, columns)
    if len(lags) == 1 and channels <= ALL_PRODUCTS_CHANNELS:
        return selected
    used = np.flatnonzero(selected.weights.any(axis=0))
    errors = present - beside(values, selected.weights[:, used].astype(np.float32)) @ values[used]
    new, more = products(*_promising_products(factors, errors))
    between = to_host(values @ _centred(new).T)
    gram = np.block([[gram, between], [between.T, _gram(new)]])
    cross = np.hstack([cross, to_host(present @ new.T)])
    return select(gram, cross, energy, rows, Columns.join([columns, more]))


def _centred(values: Placed) -> Placed:
    """It changes the values, (column, row)."""
    values -= values.mean(axis=1)[:, None]
    return values


def _gram(values: Placed) -> Array:
    """It is in single precision, so a ridge hides its rounding."""
    gram = to_host(values @ values.T)
    gram.flat[:: len(gram) + 1] *= 1 + 1e-5
    return gram


def _promising_products(factors: Placed, errors: Placed) -> tuple[Array, Array]:
    """The pairs of factors (factor, row) whose products best match some target's errors.

    Each target's errors are raised until none is negative. Their roots can then weight the factors
    on both sides, and such a symmetric product costs half as much.
    """
    squares, count, xp = factors * factors, len(factors), library(factors)
    above = beside(factors, 1 - np.tri(count, dtype=np.float32))
    weights = (above / (squares @ squares.T + 1e-6)).reshape(-1)
    plain, least, found = (factors @ factors.T).reshape(-1), xp.amin(errors, axis=1), []
    for roots, floor in zip(xp.sqrt(errors - least[:, None]), least, strict=True):
        weighted = factors * roots
        gains = (weighted @ weighted.T).reshape(-1)
        gains += floor * plain
        gains *= gains
        gains *= weights
        for _ in range(min(PRODUCTS_PER_TARGET, count * (count - 1) // 2)):
            found.append(gains.argmax().reshape(1))
            gains[found[-1]] = -1
    left, right = np.divmod(np.unique(to_host(xp.hstack(found))), count)
    return left, right
