"""The steps that the score test repeats thousands of times, each as one call that frees the GIL.

As NumPy calls they are so short that targets on two cores would spend their time passing it on.
"""

from math import inf, lgamma, log

import numpy as np

from gccore.base.arrays import Array
from gccore.base.jit import helper, kernel

# A shortlist is dropped once its best term gains less than this share of what its first one did.
# By then the errors have changed so much that a better term may lie outside it.
STALE = 0.15
FLOOR = 1e-10  # of a standardised variable's variance; it keeps a covariance invertible


@helper
def _dot(left: Array, right: Array) -> float:
    total = left.dtype.type(0)
    for at in range(len(left)):
        total += left[at] * right[at]
    return total  # type: ignore[no-any-return]


@helper
def _subtract(values: Array, share: float, other: Array) -> None:
    for at in range(len(values)):
        values[at] -= share * other[at]


@helper
def _take_out(values: Array, given: Array, energy: float) -> None:
    _subtract(values, _dot(values, given) / energy, given)


@helper
def _eliminate(
    gram: Array, score: Array, start: int, stop: int, least: float, pivots: Array
) -> tuple[float, int]:
    """Take columns `start` to `stop` out of the rest, largest first, and list them in `pivots`.

    Returns the error that they explain, and their rank. One with no more than `least` energy left
    adds nothing.
    """
    explained = 0.0
    for rank in range(stop - start):
        best = start
        for column in range(start, stop):
            if gram[column, column] > gram[best, best]:
                best = column
        energy = gram[best, best]
        if energy <= least:
            return explained, rank
        pivots[rank] = best
        explained += score[best] ** 2 / energy
        for column in range(len(score)):
            if column != best:
                share = gram[column, best] / energy
                score[column] -= share * score[best]
                _subtract(gram[column], share, gram[best])
        gram[best, best] = 0.0
    return explained, stop - start


@helper
def _log_f_tail(explained: float, count: int, error: float, degrees_of_freedom: int) -> float:
    """Nearly the log of the F test's p-value, where that is small. It never underflows.

    This is the likelihood ratio with Bartlett's correction, and the leading term of its tail.
    """
    half = (degrees_of_freedom - count / 2 - 1) * log(error / max(error - explained, 1e-30)) / 2
    if half <= count / 2:
        return 0.0
    return count / 2 * log(half) - half - lgamma(count / 2) - log(half - count / 2 + 1)


@kernel
def choose_terms(
    gram: Array,
    score: Array,
    starts: Array,
    log_levels: Array,
    error: float,
    degrees_of_freedom: int,
    room: int,
    most_terms: int,
    leak: float,
    least: float,
) -> tuple[Array, Array]:
    """Forward selection within a shortlist. Returns the columns chosen, and each one's term.

    gram and score are of the columns, outside the model, and are overwritten. Term t has columns
    starts[t] to starts[t + 1]. The next is that whose p-value lies furthest below its level.
    """
    columns, terms = np.empty(len(score), np.int64), np.empty(len(score), np.int64)
    count, first_gain = 0, 0.0
    for _ in range(most_terms):
        best, best_gain, margin = -1, 0.0, -inf
        for term in range(len(log_levels)):
            start, stop = starts[term], starts[term + 1]
            ours, our_score = gram[start:stop, start:stop].copy(), score[start:stop].copy()
            gain, rank = _eliminate(ours, our_score, 0, stop - start, least, columns[count:])
            if 0 < rank <= room - count and gain >= leak**2 * error:
                log_p = _log_f_tail(gain, rank, error, degrees_of_freedom - count)
                below = log_levels[term] - log_p
                if below > margin:
                    best, best_gain, margin = term, gain, below
        if margin < 0 or best_gain < STALE * first_gain:
            break
        _, rank = _eliminate(gram, score, starts[best], starts[best + 1], least, columns[count:])
        for at in range(count, count + rank):
            terms[at] = best
        count, error = count + rank, max(error - best_gain, 1e-30)
        first_gain = first_gain or best_gain
    return columns[:count], terms[:count]


@kernel
def orthonormalise(variables: Array, least: float) -> Array:
    """Gram and Schmidt's method, in place. Returns the lower triangle that gives them back.

    A variable with no more than `least` energy left becomes 0, and has a 0 on the diagonal.
    """
    triangle = np.zeros((len(variables), len(variables)))
    for at in range(len(variables)):
        variable = variables[at]
        for earlier in range(at):
            triangle[at, earlier] = _dot(variable, variables[earlier])
            _subtract(variable, triangle[at, earlier], variables[earlier])
        energy, scale = _dot(variable, variable), 0.0
        if energy > least:
            triangle[at, at], scale = energy**0.5, energy**-0.5
        for row in range(len(variable)):
            variable[row] *= scale
    return triangle


@kernel
def few_products(variables: Array, few: Array) -> Array:
    """variables @ few.T. BLAS would first copy all the variables, which takes longer than this."""
    products = np.empty((len(variables), len(few)))
    for at in range(len(variables)):
        for other in range(len(few)):
            products[at, other] = _dot(variables[at], few[other])
    return products


@kernel
def bin_means(curves: Array, bins: Array, count: int) -> Array:
    """(curve, bin), of curves (curve, sample). An empty bin has 0."""
    means, sizes = np.zeros((len(curves), count), np.float32), np.zeros(count, np.float32)
    for at in bins:
        sizes[at] += 1
    for curve in range(len(curves)):
        for sample in range(len(bins)):
            means[curve, bins[sample]] += curves[curve, sample] / sizes[bins[sample]]
    return means


@kernel
def curve_gains(means: Array, coarse: int, bins: Array, residual: Array) -> Array:
    """(coarse or fine, input): the summed squares of each curve's product with the residual.

    bins is (input, row), and means (source, curve, bin), the coarse curves first. A curve is taken
    as flat within a bin, so one pass over the rows serves all of an input's curves.
    """
    gains, sums = np.zeros((2, len(bins)), np.float32), np.empty(means.shape[2], np.float32)
    for at in range(len(bins)):
        sums.fill(0)
        for row in range(len(residual)):
            sums[bins[at, row]] += residual[row]
        ours = means[at // (len(bins) // len(means))]
        for curve in range(len(ours)):
            gains[int(curve >= coarse), at] += _dot(ours[curve], sums) ** 2
    return gains


@kernel
def split_by_sign(factors: Array, weights: Array, scaled: Array) -> int:
    """Fill `scaled` with each row of factors (row, input) times the root of its weight's size.

    Those with a positive weight come first, and their number is returned.
    """
    positive, negative = 0, len(weights)
    for row in range(len(weights)):
        if weights[row] > 0:
            place, positive = positive, positive + 1
        else:
            place = negative = negative - 1
        size = np.sqrt(abs(weights[row]))
        for column in range(factors.shape[1]):
            scaled[place, column] = size * factors[row, column]
    return positive


@helper
def _moments(variables: Array, residual: Array, variance: Array, found: Array) -> None:
    """Fill in the scores, and below them the robust covariance and then the Gram matrix."""
    count = len(variables)
    for at in range(count):
        found[0, at] = _dot(variables[at], residual)
        for other in range(at + 1):
            robust = plain = 0.0
            for row in range(len(residual)):
                product = variables[at, row] * variables[other, row]
                plain += product
                robust += product * variance[row]
            found[1 + at, other] = found[1 + other, at] = robust
            found[1 + count + at, other] = found[1 + count + other, at] = plain


@kernel
def block_moments(splines: Array, residual: Array, variance: Array) -> tuple[Array, Array]:
    """The moments of each source's lines together, and of its spline at each lag.

    splines is (source, lag, line and bends, row), and is overwritten. Its last lag is not tested,
    but taken out of the others: its line from their lines, and all of it from their splines.
    """
    sources, lags, size, rows = splines.shape
    lags -= 1
    of_lines = np.empty((sources, 1 + 2 * lags, lags))
    of_curves = np.empty((sources, lags, 1 + 2 * size, size))
    lines = np.empty((lags, rows))
    for source in range(sources):
        ours = splines[source]
        for at in range(size):
            guard = ours[lags, at]
            energy = _dot(guard, guard) + FLOOR * rows
            for lag in range(lags + 1):
                for curve in range(at + 1 if lag == lags else 0, size):
                    _take_out(ours[lag, curve], guard, energy)
            for lag in range(lags if at == 0 else 0):
                for row in range(rows):
                    lines[lag, row] = ours[lag, 0, row]
        _moments(lines, residual, variance, of_lines[source])
        for lag in range(lags):
            _moments(ours[lag], residual, variance, of_curves[source, lag])
    return of_lines, of_curves
