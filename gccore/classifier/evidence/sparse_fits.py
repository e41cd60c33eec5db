"""Sparse forecasts of each target, which have the power that few rows or long delays leave."""

import numpy as np

from gccore.base.arrays import Array
from gccore.base.placement import Placed, beside, contiguous, diagonal, library, single, to_host
from gccore.classifier.evidence.autoregression import Products
from gccore.classifier.evidence.runs import Runs
from gccore.classifier.evidence.selection import Columns, Selected, gram_of, select

BENDS = (abs, lambda x: library(x).tanh(2 * x), lambda x: library(x).exp(-x * x), lambda x: x * x)
BENT_LAGS, LINE_LAGS = 3, 6
MOST_CURVE_ROWS, MOST_LATE_INPUTS = 2500, 240  # the second is channels × lags
ALL_PRODUCTS_CHANNELS = 21  # with more, only the products that screening finds are tried
PRODUCTS_PER_TARGET = 3


def linear(moments: Products) -> list[Selected]:
    channels, flat = moments.channels, to_host(moments.flat)
    columns = Columns.lines(channels, np.arange(1, moments.order + 1))
    past, cross = flat[:, channels:, channels:], flat[:, :channels, channels:]
    return select(past, cross, diagonal(flat)[:, :channels], moments.rows, columns)


def far(correlations: Array, rows: int) -> list[Selected]:
    """At every lag of a whitened series' correlations, (lag from 0, graph, later, earlier)."""
    longest, shape = len(correlations) - 1, (*correlations.shape[1:3], -1)
    both = np.concatenate([correlations[longest - 1 : 0 : -1].mT, correlations[:-1]])
    gram, cross = (
        it.transpose(1, 2, 0, 3).reshape(shape) * rows for it in (both, correlations[1:])
    )
    columns = Columns.lines(shape[1], np.arange(1, longest + 1))
    return select(gram, cross, diagonal(correlations[0]) * rows, rows, columns)


def some_rows(runs: Runs, lags: int) -> tuple[Placed, int]:
    """(graph, lag from 0, channel, row) for one row in so many, and how many."""
    rows = runs.rows(lags)
    stride = -(-len(rows) // MOST_CURVE_ROWS)
    lagged = single(runs.lagged(rows[::stride], lags)).clip(-6, 6)
    return contiguous(library(lagged).moveaxis(lagged, (0, 2), (3, 0))), stride


def of_past(lagged: Placed, bent_lags: int = BENT_LAGS) -> list[Selected]:
    """By lines, curves and products of the past. lagged is as `some_rows` gives it."""
    past, channels = lagged[:, 1:], lagged.shape[2]
    lines = [(past, Columns.lines(channels, np.arange(1, past.shape[1] + 1)))]
    spread = Columns.singles(channels, np.ones(1, int), 2 * np.log(2 * channels) + 2, bent=False)
    lines += [(past[:, :span].sum(axis=1), spread) for span in (2, 3)]  # even over the first lags
    return _with_curves(lagged[:, 0], lines, past[:, :bent_lags], np.arange(1, bent_lags + 1))


def near(runs: Runs, lagged: Placed, lags: int, horizon: int) -> list[Selected]:
    """As `of_past`, but from more lags than in the training if one of those would else be missed.

    Otherwise the extra columns would only add to the best gains that chance gives.
    """
    lags = min(lags, MOST_LATE_INPUTS // runs.channels)
    if lags <= BENT_LAGS or len(runs.rows(lags)) < max(runs.count / 5, 20):
        return of_past(lagged)
    fits = of_past(some_rows(runs, lags)[0], lags)
    if early := [at for at, fit in enumerate(fits) if not _has_a_late_term(fit, horizon)]:
        for at, fit in zip(early, of_past(lagged[early]), strict=True):
            fits[at] = fit
    return fits


def _has_a_late_term(fit: Selected, horizon: int) -> bool:
    late = fit.columns.lag > np.where(fit.columns.bent, BENT_LAGS, horizon)
    return bool(fit.weights[:, late].any())


def of_midpoints(lagged: Placed) -> list[Selected]:
    """By the other channels halfway through the step, which suits a slowly sampled flow."""
    middle, channels = (lagged[:, :1] + lagged[:, 1:2]) / 2, lagged.shape[2]
    lines = library(lagged).hstack([middle, lagged[:, 1:3]]), Columns.lines(channels, np.arange(3))
    return _with_curves(lagged[:, 0], [lines], middle, np.zeros(1, dtype=int))


def _with_curves(
    present: Placed, lines: list[tuple[Placed, Columns]], inputs: Placed, lags: Array
) -> list[Selected]:
    """Forecast (graph, channel, row) by the lines, and by curves and products of the inputs.

    Those are (graph, lag, channel, row). Products are too many to try them all, so the errors of a
    first selection screen them.
    """
    (graphs, channels, rows), xp = present.shape, library(present)
    factors, lag_of = inputs.reshape(graphs, -1, rows), np.repeat(lags, channels)

    def of_products(left: Array, right: Array) -> Columns:
        lag = np.maximum(lag_of[left], lag_of[right])
        cost = 4 * np.log(channels * np.maximum(lag, 1)) + 6
        return Columns(left % channels, right % channels, lag, cost, np.ones(len(lag), bool))

    cost = 2 * np.log(8 * channels) + 3
    curves = Columns.singles(channels, np.repeat(lags, len(BENDS)), cost, bent=True)
    pieces = [*lines, (xp.stack([bend(inputs) for bend in BENDS], axis=2), curves)]
    if channels <= ALL_PRODUCTS_CHANNELS:
        left, right = np.triu_indices(channels, 1)
        pieces.append((factors[:, left] * factors[:, right], of_products(left, right)))
    values = _centred(xp.hstack([it.reshape(graphs, -1, rows) for it, _ in pieces]))
    columns, present = Columns.join([it for _, it in pieces]), _centred(present * 1)
    gram, cross = gram_of(values), to_host(present @ values.mT)
    energy = to_host((present * present).sum(axis=2))
    selected = select(gram, cross, energy, rows, columns)
    if len(lags) == 1 and channels <= ALL_PRODUCTS_CHANNELS:
        return selected
    weights = beside(values, np.array([it.weights for it in selected], np.float32))
    left, right, is_new = _promising_products(factors, present - weights @ values)
    graph = np.arange(graphs)[:, None]
    new = factors[graph, left] * factors[graph, right]
    new *= beside(new, is_new[..., None])  # a column of zeros is never chosen
    between = to_host(values @ _centred(new).mT)
    gram = np.block([[gram, between], [between.mT, gram_of(new)]])
    cross = np.concatenate([cross, to_host(present @ new.mT)], axis=2)
    each = [Columns.join([columns, of_products(left[at], right[at])]) for at in range(graphs)]
    return select(gram, cross, energy, rows, each)


def _centred(values: Placed) -> Placed:
    """It changes the values, (graph, column, row)."""
    values -= values.mean(axis=2)[..., None]
    return values


def _promising_products(factors: Placed, errors: Placed) -> tuple[Array, Array, Array]:
    """The pairs of factors (graph, factor, row) whose products best match some target's errors.

    Both factors are (graph, pair). The third array is false where a graph has run out of pairs.

    Each target's errors are raised until none is negative. Their roots can then weight the factors
    on both sides, and such a symmetric product costs half as much.
    """
    (graphs, count, _), xp = factors.shape, library(factors)
    squares, above = factors * factors, beside(factors, 1 - np.tri(count, dtype=np.float32))
    weights = (above / (squares @ squares.mT + 1e-6)).reshape(graphs, -1)
    plain, least = (factors @ factors.mT).reshape(graphs, -1), xp.amin(errors, axis=2)[..., None]
    roots, graph, found = xp.sqrt(errors - least), beside(factors, np.arange(graphs)), []
    for target in range(errors.shape[1]):
        weighted = factors * roots[:, target, None]
        gains = (weighted @ weighted.mT).reshape(graphs, -1)
        gains += least[:, target] * plain
        gains *= gains
        gains *= weights
        for _ in range(min(PRODUCTS_PER_TARGET, count * (count - 1) // 2)):
            found.append(gains.argmax(axis=1))
            gains[graph, found[-1]] = -1
    distinct = [np.unique(it) for it in to_host(xp.stack(found)).T]
    lengths = np.array([*map(len, distinct)])
    left, right = np.divmod([np.resize(it, lengths.max()) for it in distinct], count)
    return left, right, np.arange(lengths.max()) < lengths[:, None]
