"""The routes by which a push of one channel reaches another, and the part that each carries.

A route passes no channel twice. What comes back to a channel on the route, through its own past or
a loop, goes on as part of that route. So the parts add up to the whole effect.
"""

import heapq
from collections.abc import Iterator
from itertools import count

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from gccore.base.arrays import Array
from gccore.mechanisms.questions.what_if import LONGEST_CHAIN, Rerun
from gccore.mechanisms.system.terms import NO_PARTNER, Terms

MOST_BEGINNINGS = 400  # of routes, that are followed. The strongest are taken
STRONGEST_EDGE = 0.9  # in the search for them, so that a longer route never seems the stronger

Route = tuple[int, ...]  # channels, from the source on


def routes(run: Rerun, target: int) -> tuple[dict[Route, float], float]:
    """Each one's part of the push's effect on a column, summed over the steps, and the whole."""
    system, (source,) = run.system, run.change.push
    columns, depth, weights = system.columns, system.depth, system.direct.likeliest(system.columns)
    plain, moved = run.paths.values, run.likeliest[:, :, 0]
    used = (weights[:, 0] != 0) & run.reached(weights)[system.direct.terms.targets]
    inputs, slopes = _slopes(run, system.direct.terms.only(used), weights[used, 0], moved)
    beginnings = [
        *_beginnings(inputs, np.abs(slopes).mean(axis=(1, 2)), columns.owners, source, target)
    ]
    # A state is a route's beginning, at one of the columns of the channel that it has come to.
    states = {(it, column): 0 for it in beginnings for column in columns.of_channel(it[-1])}
    states = dict(zip(states, count()))
    moves = []
    for (route, column), state in states.items():
        for at in np.flatnonzero(inputs[1] == column).tolist():
            channel = columns.owners[onto := inputs[0, at]]
            longer = route[: route.index(channel) + 1] if channel in route else (*route, channel)
            if (longer, onto) in states:
                moves.append((state, states[longer, onto], at, inputs[2, at]))
    parts = _carried(
        np.array(moves, int).reshape(-1, 4).T,
        slopes,
        len(states),
        (moved - plain)[source, depth],
        depth,
    )
    ours, before = np.array([target]), run.paths.before[[target]]
    levels = [columns.summed(it[ours, depth:], before, ours) for it in (moved, plain)]
    apart, whole = (
        levels[0] - levels[1],
        np.subtract(*(columns.without_logs(it, ours) for it in levels)),
    )
    in_the_file = np.divide(
        whole,
        apart,
        out=np.exp(levels[1] * np.isfinite(columns.log_offsets[target])),
        where=apart != 0,
    )
    for _ in range(columns.differences[target]):
        parts = parts.cumsum(axis=1)
    sums = (parts * in_the_file * columns.units[target]).mean(axis=2).sum(axis=1)
    found = {
        route: float(sums[at])
        for (route, column), at in states.items()
        if column == target and sums[at]
    }
    return found, float(whole.mean(axis=2).sum())


def _slopes(run: Rerun, terms: Terms, weights: Array, moved: Array) -> tuple[Array, Array]:
    """What each term passes on of each input's change, in each future. For a curve it is a secant.

    The first array is (3, input): its target, its column and its lag. The second is (input, step,
    path). A product has two inputs, and each is credited with the mean over which moves first.
    """
    columns, plain, bent = run.system.columns, run.paths.values, terms.bent
    rows = np.arange(run.system.depth, plain.shape[1])
    own, new_own = (
        it[terms.columns[bent, None], rows - terms.lags[bent, None]] for it in (plain, moved)
    )
    other, new_other = (terms.of_partners(it, rows) for it in (plain, moved))
    (neither, second), (first, both) = (
        [terms.bends(a, b, columns) for b in (other, new_other)] for a in (own, new_own)
    )

    def secant(change: Array, of: Array) -> Array:
        return np.asarray(np.divide(change / 2, of, out=np.zeros(of.shape), where=of != 0))

    slopes = np.ones((len(terms), *own.shape[1:]))
    slopes[bent] = secant(first - neither + both - second, new_own - own)
    products = bent[has := terms.partners[bent] != NO_PARTNER]
    slopes = np.concatenate(
        [slopes, secant(second - neither + both - first, new_other - other)[has]]
    )
    inputs = np.hstack(
        [
            [terms.targets, terms.columns, terms.lags],
            np.array([terms.targets, terms.partners, terms.partner_lags])[:, products],
        ]
    )
    return inputs, slopes * np.r_[weights, weights[products]][:, None, None]


def _beginnings(
    inputs: Array, sizes: Array, owners: Array, source: int, target: int
) -> Iterator[Route]:
    """Routes from the source, those that promise the most at the target first. Both are columns."""
    gains = np.zeros(2 * [owners.max() + 1])
    np.add.at(gains, (owners[inputs[0]], owners[inputs[1]]), sizes)
    lengths = np.where(gains > 0, -np.log(gains.clip(1e-300, STRONGEST_EDGE)), 0)  # 0 is no edge
    left = csgraph.dijkstra(lengths, indices=owners[target])
    waiting: list[tuple[float, float, Route]] = [(0, 0, (int(owners[source]),))]
    for _ in range(MOST_BEGINNINGS):
        if not waiting:
            return
        _, behind, route = heapq.heappop(waiting)
        yield route
        for channel in np.flatnonzero(lengths[:, route[-1]] * np.isfinite(left)).tolist():
            if channel not in route:
                length = behind + lengths[channel, route[-1]]
                heapq.heappush(waiting, (length + left[channel], length, (*route, channel)))


def _carried(moves: Array, slopes: Array, states: int, push: Array, depth: int) -> Array:
    """(state, step, path): how far each has moved. moves is (4, move): from, to, input and lag."""
    found = np.zeros((states, depth + slopes.shape[1], slopes.shape[2]))

    def layer(chosen: Array) -> tuple[Array, sparse.csr_array]:
        ours = moves[:, chosen]
        places = ours[1], np.arange(ours.shape[1])
        return ours, sparse.csr_array((np.ones(ours.shape[1]), places), (states, ours.shape[1]))

    def passed_on(ours: Array, adding: sparse.csr_array, step: int) -> Array:
        return np.asarray(adding @ (found[ours[0], depth + step - ours[3]] * slopes[ours[2], step]))

    lagged, at_once = layer(moves[3] > 0), layer(moves[3] == 0)
    for step in range(slopes.shape[1]):
        from_the_past = passed_on(*lagged, step)
        from_the_past[0] += push * (step == 0)
        found[:, depth + step] = from_the_past
        for _ in range(LONGEST_CHAIN * bool(at_once[0].size)):
            found[:, depth + step] = from_the_past + passed_on(*at_once, step)
    return found[:, depth:]
