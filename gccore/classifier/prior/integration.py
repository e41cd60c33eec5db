"""Stepping a system of differential equations with noise, and sampling it."""

import numpy as np

from gccore.base.arrays import Array
from gccore.base.jit import helper, kernel
from gccore.classifier.prior.effects import NO_PARTNER, effect

TARGET, SOURCE, SHAPE, PARTNER = range(4)  # the columns of a table of terms


@helper
def _slope(state: Array, own: Array, terms: Array, weights: Array, slope: Array) -> None:
    for node in range(len(state)):
        slope[node] = own[1, node] - own[0, node] * state[node]
    for at in range(len(terms)):
        push = effect(terms[at, SHAPE], state[terms[at, SOURCE]])
        if terms[at, PARTNER] != NO_PARTNER:
            push *= state[terms[at, PARTNER]]
        slope[terms[at, TARGET]] += weights[at] * push


@kernel
def integrate(
    starts: Array, kicks: Array, own: Array, terms: Array, weights: Array, step: float, every: int
) -> Array:
    """By the midpoint rule. Gives (trial, sample, node), with a sample for `every` steps.

    starts is (trial, node), and kicks (trial, step, node) the noise. own is (2, node): each node's
    rate of decay, and its constant forcing.
    """
    trials, steps, nodes = kicks.shape
    samples = np.empty((trials, steps // every, nodes))
    slope, middle = np.empty(nodes), np.empty(nodes)
    for trial in range(trials):
        state = starts[trial].copy()
        for now in range(steps // every * every):
            if now % every == 0:
                samples[trial, now // every] = state
            _slope(state, own, terms, weights, slope)
            for node in range(nodes):
                middle[node] = state[node] + step / 2 * slope[node]
            _slope(middle, own, terms, weights, slope)
            for node in range(nodes):
                moved = state[node] + step * slope[node] + kicks[trial, now, node]
                state[node] = min(max(moved, -1e4), 1e4)
    return samples
