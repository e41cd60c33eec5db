"""Angles: oscillators that pull on each other's phases (Kuramoto), headings, and wind."""

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.base.jit import kernel
from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, log_uniform
from gccore.classifier.prior.system import System, UnstableError

BURN_IN = 60
TARGET, SOURCE, DELAY = range(3)  # the columns of a table of terms


def draw(rng: Generator, graph: Array) -> System:
    trials, length = draws.draw_size(rng, 120, 6000, in_trials=0.05)
    nodes, (targets, sources) = len(graph), np.nonzero(graph)
    is_angle = rng.random(nodes) < (1 if chance(rng, 0.65) else rng.uniform(0.1, 0.7))
    is_angle[graph.sum(axis=0).argmax()] = True
    turning = log_uniform(rng, 0.05, 1) * chance(rng, 0.75)
    rates = turning * (1 + log_uniform(rng, 0.02, 0.6) * rng.uniform(-1, 1, nodes))
    noise = np.where(is_angle, log_uniform(rng, 0.02, 0.6), 1)
    # An angle that does not turn is drawn to one direction. Any other channel decays.
    pulls = np.where(
        is_angle, noise**2 * rng.uniform(0, 1) * (not turning), rng.uniform(0.1, 1, nodes)
    )
    shocks = draws.draw_shocks(rng, trials * length + BURN_IN, nodes)
    if chance(rng, 0.25):  # the rates wander
        shocks = draws.standard(draws.smoothed(shocks, log_uniform(rng, 0.5, 10)))
    values = shocks * noise + rates * is_angle
    values[:8] += rng.uniform(0, 2 * np.pi, nodes) * is_angle
    delays = rng.integers(1, rng.choice([2, 2, 2, 4, 7]), len(targets))
    weights = log_uniform(rng, 0.2, 3) * log_uniform(rng, 0.7, 1.4, len(targets)) * noise[targets]
    weights = weights.clip(max=np.where(is_angle[targets], 0.7, 1.5) / graph.sum(axis=1)[targets])
    offsets = rng.uniform(-np.pi, np.pi, len(targets))
    offsets *= np.where(is_angle[targets], rng.choice([0, 0, 0.3, 1]), 1)
    _run(values, is_angle, pulls, np.column_stack([targets, sources, delays]), weights, offsets)
    if np.abs(values[:, ~is_angle]).max(initial=0) > 100:
        raise UnstableError
    return _recorded(rng, System(values[BURN_IN:], graph, trials), is_angle, noise)


def _recorded(rng: Generator, system: System, is_angle: Array, noise: Array) -> System:
    """As angles that are known to be such; as the waves themselves; or wrapped, and not noticed."""
    errors = log_uniform(rng, 0.1, 2) * chance(rng, 0.3) * noise
    values, kind = system.values + errors * rng.standard_normal(system.values.shape), rng.random()
    if kind < 0.7:
        values[:, is_angle] = np.unwrap(values[:, is_angle], axis=0)
        angles = frozenset(np.flatnonzero(is_angle).tolist())
        return System(values, system.edges, system.trials, angles=angles)
    if kind < 0.92:
        waves = np.sin(values) + log_uniform(rng, 0.005, 0.3) * rng.standard_normal(values.shape)
        return system.recorded_as(np.where(is_angle, waves, values))
    return system.recorded_as(np.where(is_angle, values % (2 * np.pi), values))


@kernel
def _run(
    values: Array, is_angle: Array, pulls: Array, terms: Array, weights: Array, offsets: Array
) -> None:
    """Turn the steps that chance and the rates give into the series, in place."""
    for now in range(8, len(values)):
        for node in range(len(pulls)):
            last = values[now - 1, node]
            values[now, node] += last - pulls[node] * (np.sin(last) if is_angle[node] else last)
        for at in range(len(terms)):
            target, source = terms[at, TARGET], terms[at, SOURCE]
            value = values[now - terms[at, DELAY], source]
            if is_angle[source]:
                value = np.sin(value - is_angle[target] * values[now - 1, target] + offsets[at])
            else:
                value = np.tanh(value / 2)
            values[now, target] += weights[at] * value
