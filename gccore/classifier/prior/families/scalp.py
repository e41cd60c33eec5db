"""Sensors that each hear many sources, as on a scalp. The edges act between the sensors.

The sources drive each other too, but are not recorded, so that makes no edge.
"""

import numpy as np
from numpy.random import Generator
from scipy import fft, signal

from gccore.base.arrays import Array
from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, log_uniform, standard
from gccore.classifier.prior.system import SHARED_INPUT, System


def draw(rng: Generator, graph: Array) -> System:
    sensors, samples = len(graph), fft.next_fast_len(int(log_uniform(rng, 800, 10_000)), real=True)
    if unrelated := chance(rng, 0.15):  # as if each were from another recording
        values = draw_dipoles(rng, samples, sensors)
    else:
        count = int(sensors * log_uniform(rng, 1, 4)) + 2
        sources = draw_dipoles(rng, samples, count)
        for _ in range(int(count * rng.uniform(0, 1.5))):
            target, source = rng.choice(count, 2, replace=False)
            late = np.roll(sources[:, source], rng.integers(1, 6))
            weight = rng.normal(0, 0.6)
            sources[:, target] = (sources[:, target] + weight * late) / np.hypot(1, weight)
        values = _montage(rng, sources @ draw_lead_field(rng, sensors, count).T)
    noise = log_uniform(rng, 0.01, 0.3) * log_uniform(rng, 0.4, 2.5, sensors)
    values = standard(values) + noise * rng.standard_normal(values.shape)
    if chance(rng, 0.5):  # the amplifier's own low-pass filter
        sections = signal.butter(rng.integers(2, 7), rng.uniform(0.3, 0.9), output="sos")
        values = signal.sosfilt(sections, values, axis=0)
        values += log_uniform(rng, 0.001, 0.03) * rng.standard_normal(values.shape)
    graph = _add_edges(rng, values := standard(values))
    return System(
        values, graph, conditions=frozenset(() if unrelated else {"mixing", SHARED_INPUT})
    )


def draw_dipoles(rng: Generator, samples: int, count: int) -> Array:
    """Power that falls with frequency, with a rhythm on top that waxes and wanes."""
    cycles = fft.rfftfreq(samples)[:, None]
    slopes = rng.uniform(0.4, 1.1) + rng.normal(0, 0.2, count)
    peaks = log_uniform(rng, 0.02, 0.15) * log_uniform(rng, 0.85, 1.15, count)
    rhythm = np.exp(-np.square((cycles / peaks - 1) / rng.uniform(0.1, 0.4)))
    gain = (cycles + log_uniform(rng, 0.002, 0.03)) ** -slopes
    gain *= 1 + log_uniform(rng, 0.3, 8, count) * rhythm
    shocks = fft.rfft(draws.draw_shocks(rng, samples, count), axis=0)
    return standard(fft.irfft(gain * shocks, samples, axis=0))


def draw_lead_field(rng: Generator, sensors: int, count: int) -> Array:
    """(sensor, source): the fields of dipoles at random depths below a sheet of sensors."""
    depths = log_uniform(rng, 0.08, 0.5) * log_uniform(rng, 0.5, 2, count)
    across = rng.random((sensors, 1, 2)) - rng.random((count, 2))
    offsets = np.dstack([across, np.broadcast_to(depths, (sensors, count))])
    moments = rng.standard_normal((count, 3)) * [*[rng.random()] * 2, 1]
    field = (offsets * moments).sum(axis=2) / np.linalg.norm(offsets, axis=2) ** 3
    return np.asarray(field * log_uniform(rng, 0.4, 2.5, count) / np.linalg.norm(field, axis=0))


def _montage(rng: Generator, values: Array) -> Array:
    """Against a neighbour, against the average, or as they are."""
    kind = rng.random()
    if kind < 0.3:
        is_bipolar = rng.random(values.shape[1]) < 0.85
        return np.asarray(values - np.roll(values, 1, axis=1) * is_bipolar)
    if kind < 0.55 and values.shape[1] > 5:
        return np.asarray(values - values.mean(axis=1, keepdims=True))
    return values


def _add_edges(rng: Generator, values: Array) -> Array:
    """Add late copies of some sensors to others, in place. Returns their graph."""
    sensors = values.shape[1]
    graph, order = np.zeros((sensors, sensors), dtype=bool), rng.permutation(sensors)
    gain, longest = log_uniform(rng, 0.15, 0.8), rng.choice([3, 8, 8, 20])
    parents = log_uniform(rng, 0.1, 1) * chance(rng, 0.8)
    for place, target in enumerate(order[1:], start=1):
        for source in rng.choice(order[:place], min(place, rng.poisson(parents)), replace=False):
            delay, weight = rng.integers(1, longest + 1), gain * log_uniform(rng, 0.7, 1.4)
            sign = rng.choice([-1, 1])
            values[delay:, target] += sign * weight * standard(values[:-delay, source])
            graph[target, source] = True
    return graph
