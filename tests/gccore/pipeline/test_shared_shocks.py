"""Channels whose innovations are nearly the same, as two stock indices' are."""

import numpy as np
import pytest

import gccore
from benchmarks.kinds.pieces import autoregression, delayed


def twins(seed, weight):
    shocks = np.random.default_rng(seed).normal(size=(4, 600))
    first = autoregression(shocks[0] + 4 * shocks[3], 0.55)
    second = autoregression(shocks[1] + 4 * shocks[3] + weight * delayed(first, 2), 0.25)
    return np.column_stack([first, second, shocks[2]])


@pytest.mark.parametrize(("weight", "edges"), [(0, []), (0.8, [("x0", "x1")])])
def test_a_direction_takes_a_lagged_effect_and_not_only_unlike_memories(weight, edges):
    for seed in range(3):
        called = gccore.fit(twins(seed, weight)).edges
        assert [(it["source"], it["target"]) for it in called] == edges
