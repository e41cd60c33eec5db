"""The steps that a null model repeats thousands of times, each as one call that frees the GIL.

As NumPy calls they are so short that targets on two cores would spend their time passing it on.
"""

import numpy as np

from gccore.base.arrays import Array
from gccore.base.jit import helper, kernel


@helper
def _dot(left: Array, right: Array) -> float:
    total = left.dtype.type(0)
    for at in range(len(left)):
        total += left[at] * right[at]
    return total  # type: ignore[no-any-return]


@helper
def _products(left: Array, right: Array, out: Array) -> None:
    """left @ right.T, four by two at a time. BLAS takes longer to pack arrays this thin."""
    for top in range(0, len(left), 4):
        last = len(left) - 1
        a, b, c, d = top, min(top + 1, last), min(top + 2, last), min(top + 3, last)
        for x in range(0, len(right), 2):
            y = min(x + 1, len(right) - 1)
            ax = bx = cx = dx = ay = by = cy = dy = 0.0
            for at in range(left.shape[1]):
                ax += left[a, at] * right[x, at]
                bx += left[b, at] * right[x, at]
                cx += left[c, at] * right[x, at]
                dx += left[d, at] * right[x, at]
                ay += left[a, at] * right[y, at]
                by += left[b, at] * right[y, at]
                cy += left[c, at] * right[y, at]
                dy += left[d, at] * right[y, at]
            out[a, x], out[b, x], out[c, x], out[d, x] = ax, bx, cx, dx
            out[a, y], out[b, y], out[c, y], out[d, y] = ay, by, cy, dy


@helper
def _largest_on_diagonal(matrix: Array) -> int:
    best = 0
    for at in range(len(matrix)):
        if matrix[at, at] > matrix[best, best]:
            best = at
    return best


@kernel
def compare(
    columns: Array, directions: Array, signs: Array, along: Array, gram: Array, seen: int
) -> None:
    """Fill in `along` (column, direction) from direction `seen`, and take that out of `gram`."""
    _products(directions[seen : len(signs)], columns, along.T[seen:])
    for direction in range(seen, len(signs)):
        for column in range(len(columns)):
            signed = signs[direction] * along[column, direction]
            for other in range(len(columns)):
                gram[column, other] -= signed * along[other, direction]


@kernel
def gain(columns: Array, gram: Array, residual: Array, least: float) -> tuple[float, int]:
    """The error that the columns explain, and their rank, by elimination with pivoting.

    A column with no more than `least` energy left adds nothing.
    """
    count = len(columns)
    left, score, explained = gram.copy(), np.empty(count), 0.0
    for column in range(count):
        score[column] = _dot(columns[column], residual)
    for rank in range(count):
        best = _largest_on_diagonal(left)
        energy = left[best, best]
        if energy <= least:
            return explained, rank
        explained += float(score[best] ** 2 / energy)
        for column in range(count):
            if column != best:
                share = left[column, best] / energy
                score[column] -= share * score[best]
                for other in range(count):
                    left[column, other] -= share * left[best, other]
        left[best, best] = 0.0
    return explained, count


@kernel
def absorb(
    directions: Array,
    sign: int,
    present: Array,
    lines: Array,
    residual: Array,
    leverage: Array,
    line_energy: Array,
    line_score: Array,
) -> None:
    """Change the last four in place, as the directions join a span (+1) or leave it (-1)."""
    weights = np.empty(len(directions))
    for at, direction in enumerate(directions):
        weights[at] = _dot(direction, residual) if sign > 0 else -_dot(direction, present)
        for row in range(len(residual)):
            residual[row] -= weights[at] * direction[row]
            leverage[row] += sign * direction[row] ** 2
    along = np.empty((len(lines), len(directions)))
    _products(lines, directions, along)
    for line in range(len(lines)):
        line_energy[line] -= sign * _dot(along[line], along[line])
        line_score[line] -= _dot(along[line], weights)


@kernel
def curve_gains(curves: Array, coarse: int, places: Array, residual: Array) -> Array:
    """(coarse or fine, source, lag): the summed squares of each curve's product with the residual.

    curves is (source, curve, sample), the coarse ones first. places (lag, row) are rising samples.
    """
    spread = np.zeros((len(places), curves.shape[2]), np.float32)
    for lag in range(len(places)):
        for row in range(len(residual)):
            spread[lag, places[lag, row]] = residual[row]
    gains = np.zeros((2, len(curves), len(places)), np.float32)
    for source in range(len(curves)):
        for curve in range(curves.shape[1]):
            for lag in range(len(places)):
                first, end = places[lag, 0], places[lag, -1] + 1
                score = _dot(curves[source, curve, first:end], spread[lag, first:end])
                gains[int(curve >= coarse), source, lag] += score * score
    return gains
