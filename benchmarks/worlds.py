"""Simulated systems that can be run again with the same shocks, under a change or a fault."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array

DEPTH, BURN_IN = 3, 200
# It may alter a sample (..., channel) in place, given its step, its edges' parts and its shocks.
Meddling = Callable[[int, Array, Array, Array], None]
CURVES = [lambda x: x, lambda x: 1.5 * np.tanh(x), lambda x: np.abs(x), lambda x: np.maximum(x, 0)]


@dataclass(frozen=True, eq=False)
class World:
    """Each channel remembers itself, and has curves of its sources. Arrays are (target, source)."""

    memories: Array  # (channel,)
    weights: Array
    lags: Array  # 0 for an effect within one sample, whose source then comes first
    curves: Array  # places in CURVES

    def run(self, past: Array, shocks: Array, meddle: Meddling | None = None) -> Array:
        """past is (DEPTH, channel). shocks and the answer are (step, ..., channel)."""
        values = np.concatenate(
            [
                np.broadcast_to(past.T, (*shocks.shape[1:], DEPTH)).transpose(
                    -1, *range(shocks.ndim - 1)
                ),
                shocks,
            ]
        )
        targets, sources = np.nonzero(self.weights)
        for now in range(DEPTH, len(values)):
            for _ in range(1 + len(self.memories) * (self.lags[targets, sources] == 0).any()):
                parts = np.zeros((*values.shape[1:], len(self.memories)))
                for pair in zip(targets, sources, strict=True):
                    source = values[now - self.lags[pair], ..., pair[1]]
                    parts[..., pair[0], pair[1]] = self.weights[pair] * CURVES[self.curves[pair]](
                        source
                    )
                values[now] = self.memories * values[now - 1] + parts.sum(-1) + shocks[now - DEPTH]
                if meddle:
                    meddle(now - DEPTH, values[now], parts, shocks[now - DEPTH])
        return values[DEPTH:]

    def sample(self, rng: Generator, samples: int) -> Array:
        shocks = rng.normal(size=(BURN_IN + samples, len(self.memories)))
        return self.run(0 * shocks[:DEPTH], shocks)[BURN_IN:]


def draw_world(rng: Generator, kind: str, channels: int = 8) -> World:
    """kind is linear, curved, looped or at once. Each channel but the first has a source or two."""
    shape, weights = (channels, channels), np.zeros((channels, channels))
    for target in range(1, channels):
        sources = rng.choice(target, min(target, rng.integers(1, 3)), replace=False)
        weights[target, sources] = rng.choice([-1, 1], len(sources)) * rng.uniform(
            0.4, 0.8, len(sources)
        )
    memories, lags = rng.uniform(0.2, 0.7, channels), rng.integers(1, DEPTH + 1, shape)
    if kind == "looped":
        weights, weights[0, -1] = 0.75 * weights, 0.3
        companion = np.eye(DEPTH * channels, k=-channels)
        companion[:channels] = np.hstack(
            [weights * (lags == it + 1) + np.diag(memories) * (not it) for it in range(DEPTH)]
        )
        if np.abs(np.linalg.eigvals(companion)).max() > 0.95:
            return draw_world(rng, kind, channels)
    lags *= rng.random(shape) > 0.5 * (kind == "at once")
    return World(
        memories, weights, lags, rng.integers(len(CURVES), size=shape) * (kind == "curved")
    )


def henon_maps(rng: Generator, samples: int, channels: int = 6, coupling: float = 0.3) -> Array:
    """A chain of them, with a little noise on the observations."""
    values = rng.uniform(0, 0.1, (BURN_IN + samples, channels))
    for now in range(2, len(values)):
        last = values[now - 1]
        driven = np.r_[last[0], coupling * last[:-1] + (1 - coupling) * last[1:]]
        values[now] = 1.4 - driven * last + 0.3 * values[now - 2]
    if not np.abs(values).max() < 10:
        return henon_maps(rng, samples, channels, coupling)
    return values[BURN_IN:] + 0.02 * rng.normal(size=(samples, channels))
