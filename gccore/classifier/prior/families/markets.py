"""Prices: returns with common factors, where one price may lead another, or pull it along."""

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.base.jit import kernel
from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, log_uniform
from gccore.classifier.prior.system import SHARED_INPUT, System, UnstableError


def draw(rng: Generator, graph: Array) -> System:
    assets, days = len(graph), int(log_uniform(rng, 80, 5000))
    returns = draws.draw_shocks(rng, days, assets)
    if shared := chance(rng, 0.7):
        loadings = rng.normal(0, 0.5, (rng.integers(1, 4), assets))
        loadings[0] += rng.uniform(0.5, 1.2)
        factors = draws.draw_shocks(rng, days, len(loadings))
        returns += factors @ loadings * log_uniform(rng, 0.3, 1.5)
    returns += rng.normal(0, 0.1, assets) * chance(rng, 0.4)
    weights = graph * log_uniform(rng, 0.08, 0.5) * log_uniform(rng, 0.6, 1.5, graph.shape)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True) / 0.7, 1)
    momentum = np.diag(rng.uniform(-0.1, 0.3, assets) * chance(rng, 0.5))
    nothing = np.zeros(graph.shape)
    if cointegrated := chance(rng, 0.5):  # a follower closes a share of its distance to each leader
        prices = _trade(returns, momentum, weights - np.diag(weights.sum(axis=1)))
    else:
        signs = draws.draw_signs(rng, graph.size).reshape(graph.shape)
        prices = _trade(returns, momentum + weights * signs, nothing)
    if np.abs(prices).max() > 1e4:
        raise UnstableError
    values = prices if cointegrated or chance(rng, 0.4) else np.diff(prices, axis=0)
    return System(values, graph).under(SHARED_INPUT, shared)


@kernel
def _trade(shocks: Array, on_returns: Array, on_prices: Array) -> Array:
    """Both weights are (target, source)."""
    prices = np.zeros(shocks.shape)
    for day in range(2, len(prices)):
        for target in range(len(on_prices)):
            change = shocks[day, target]
            for source in range(len(on_prices)):
                last = prices[day - 1, source]
                change += on_returns[target, source] * (last - prices[day - 2, source])
                change += on_prices[target, source] * last
            prices[day, target] = prices[day - 1, target] + change
    return prices
