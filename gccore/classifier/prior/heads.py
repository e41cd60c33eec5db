"""The prior for sources that gclab unmixes: heads are simulated, and then unmixed as a user's are.

So the network learns how far that unmixing can be trusted, and what its failures look like.
"""

import numpy as np
from numpy.random import Generator
from scipy import fft, optimize

from gccore.base.arrays import Array
from gccore.classifier.known import Known
from gccore.classifier.prior import draws
from gccore.classifier.prior.conditions import artefacts, filters, hum
from gccore.classifier.prior.draws import chance, log_uniform, standard
from gccore.classifier.prior.families import delays
from gccore.classifier.prior.families.scalp import draw_dipoles, draw_lead_field
from gccore.classifier.prior.graphs import draw_graph, without_loops
from gccore.classifier.prior.system import SHARED_INPUT, System, UnstableError
from gccore.settings.components import SAMPLES_PER_WEIGHT
from gccore.unmixing.sources import Sensors, find_sources

# The correlation with a source from which a component can stand for it. A noisy one still does, as
# a noisy sensor would.
PURE = 0.5
MOST_SAMPLES = 18_000
SPOILERS = {artefacts.blinks: 0.15, hum.hum: 0.1, artefacts.outliers: 0.04}  # with their chances


def draw_sources(rng: Generator, count: int) -> tuple[System, Known]:
    """That many components. An edge joins two that each stand for a source, if those have it."""
    fewest = min(max(1200, SAMPLES_PER_WEIGHT * count**2), MOST_SAMPLES)
    samples = fft.next_fast_len(int(log_uniform(rng, fewest, MOST_SAMPLES)), real=True)
    sensors, sources = _draw_head(rng, int(log_uniform(rng, max(count + 1, 6), 64)), samples)
    found = find_sources(Sensors(sensors, np.arange(samples)), count, rng)
    if len(found.filters) < count:
        raise UnstableError
    values = sensors @ found.filters[:count].T
    likeness = np.abs(standard(values).T @ standard(sources.values)) / samples
    ours, theirs = optimize.linear_sum_assignment(likeness, maximize=True)
    ours, theirs = (it[likeness[ours, theirs] > PURE] for it in (ours, theirs))
    edges = np.zeros((count, count), dtype=bool)
    edges[np.ix_(ours, ours)] = sources.edges[np.ix_(theirs, theirs)]
    fast = chance(rng, 0.9)
    conditions = sources.conditions | {"unmixing", SHARED_INPUT}
    return System(values, edges, conditions=conditions), Known(fast, not fast)


def _draw_head(rng: Generator, count: int, samples: int) -> tuple[Array, System]:
    """The values (sample, sensor) of that many sensors, and the sources behind them."""
    graph = draw_graph(rng, int(log_uniform(rng, 3, 13))) & chance(rng, 0.9)
    strong = _draw_strong(rng, graph, samples)
    # A real cortex has far more sources than a cap has sensors, so its background fills every axis.
    background = log_uniform(rng, 80, 260) if chance(rng, 0.4) else count * log_uniform(rng, 0.3, 3)
    weak = _draw_weak(rng, int(background) + 2, samples)
    sources, nodes = standard(np.hstack([strong.values, weak.values])), len(graph)
    edges = np.pad(strong.edges, (0, len(weak.edges)))
    edges[nodes:, nodes:] = weak.edges
    field = draw_lead_field(rng, count, len(edges))
    field = rng.standard_normal(field.shape) if chance(rng, 0.2) else field
    field[:, :nodes] *= log_uniform(rng, 0.6, 5) / np.linalg.norm(field[:, :nodes])
    field[:, nodes:] /= np.linalg.norm(field[:, nodes:])
    sensors = System(sources @ field.T / np.linalg.norm(field) * count**0.5, edges)
    noise = log_uniform(rng, 0.01, 0.35) * log_uniform(rng, 0.6, 1.6, count)
    sensors = sensors.recorded_as(sensors.values + noise * rng.standard_normal((samples, count)))
    for spoil, share in SPOILERS.items():
        sensors = spoil(rng, sensors) if chance(rng, share) else sensors
    values = sensors.values - sensors.values.mean(axis=1, keepdims=True) * chance(rng, 0.3)
    if filtered := chance(rng, 0.25):  # the sources pass it too, so that they can be recognised
        both = filters.band_pass(rng, System(np.hstack([values, sources]), edges)).values
        values, sources = both[:, :count], both[:, count:]
    return values - values.mean(axis=0), System(sources, edges).under("filter", filtered)


def _draw_strong(rng: Generator, graph: Array, samples: int) -> System:
    if chance(rng, 0.3):
        return delays.draw(rng, graph, size=(1, samples))
    (graph, order), nodes = without_loops(graph), len(graph)
    bursts = draws.draw_smooth(rng, samples, nodes, log_uniform(rng, 10, 200))
    sizes = np.exp(rng.uniform(0, 0.7) * chance(rng, 0.5) * bursts)
    if chance(rng, 0.3):  # a target holds a late copy of its source
        values, memories = draw_dipoles(rng, samples, nodes), np.zeros((nodes, 1))
    else:  # it rings with it
        values = draws.draw_shocks(rng, samples, nodes)
        values = rng.laplace(size=values.shape) if chance(rng, 0.4) else values
        memories = draws.draw_memories(rng, nodes) if chance(rng, 0.4) else _rhythms(rng, nodes)
    values, longest = standard(values * sizes), rng.choice([1, 2, 3, 5, 5, 8, 15])
    gain = log_uniform(rng, 0.12, 1.5)
    for target in order:
        for source in np.flatnonzero(graph[target]):
            late = np.roll(values[:, source], rng.integers(1, longest + 1))
            values[:, target] += rng.choice([-1, 1]) * gain * log_uniform(rng, 0.6, 1.6) * late
        values[:, [target]] = standard(draws.remembering(memories[[target]], values[:, [target]]))
    return System(values, graph)


def _rhythms(rng: Generator, nodes: int) -> Array:
    cycles = log_uniform(rng, 0.03, 0.18) * np.exp(rng.random() * rng.uniform(-1, 0.8, nodes))
    radius = draws.within_a_range(rng, 0.6, 0.98, nodes)
    return np.column_stack([2 * radius * np.cos(2 * np.pi * cycles), -(radius**2)])


def _draw_weak(rng: Generator, count: int, samples: int) -> System:
    """The background. Some of it may drive the rest, and mostly cannot be told apart."""
    kind, edges = rng.random(), np.zeros((count, count), dtype=bool)
    if kind < 0.3:
        values = draw_dipoles(rng, samples, count)
    elif kind < 0.6:
        gain = (fft.rfftfreq(samples) + log_uniform(rng, 0.001, 0.02)) ** -rng.uniform(0.4, 1)
        values = fft.irfft(gain * fft.rfft(rng.standard_normal((count, samples))), samples).T
    elif kind < 0.85:
        memories = draws.within_a_range(rng, 0.3, 0.99, count)[:, None]
        values = draws.remembering(memories, rng.standard_normal((samples, count)))
    else:
        values = draws.draw_background(rng, samples, count)
    values = standard(values)
    for target in range(1, int(count * rng.random()) * chance(rng, 0.3)):
        edges[target, source := rng.integers(target)] = True
        values[:, target] += rng.normal(0, 0.7) * np.roll(values[:, source], rng.integers(1, 8))
    return System(values, edges)
