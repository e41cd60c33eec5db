"""What each sensor does to its own channel."""

import numpy as np
from numpy.random import Generator

from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import log_uniform
from gccore.classifier.prior.system import System


def noise(rng: Generator, system: System) -> System:
    sizes = log_uniform(rng, 0.01, 1) * log_uniform(rng, 0.7, 1.4, system.values.shape[1])
    return system.recorded_as(system.values + sizes * rng.standard_normal(system.values.shape))


def background(rng: Generator, system: System) -> System:
    """Each sensor also hears activity of its own, which has a memory and drives nothing."""
    own = draws.draw_background(rng, *system.values.shape)
    return system.recorded_as(system.values + log_uniform(rng, 0.2, 1.3) * own)


def counts(rng: Generator, system: System) -> System:
    rates = log_uniform(rng, 0.2, 20) * np.exp(rng.uniform(0.3, 1) * system.values.clip(-4, 4))
    return system.recorded_as(rng.poisson(rates) * 1.0)


def skew(rng: Generator, system: System) -> System:
    """The system is linear in the logarithm of what is recorded."""
    return system.recorded_as(np.exp(rng.uniform(0.2, 0.9) * system.values.clip(-4, 4)))


def rounding(rng: Generator, system: System) -> System:
    steps = log_uniform(rng, 0.01, 0.3) * log_uniform(rng, 0.4, 2.5, system.values.shape[1])
    return system.recorded_as((system.values / steps).round())


def few_levels(rng: Generator, system: System) -> System:
    """Some channels are ratings on a short scale, or just yes and no."""
    nodes, levels = system.values.shape[1], rng.choice([2, 2, 3, 5, 5, 7, 10])
    rated = (system.values + rng.normal(0, 0.4, nodes)) * levels / rng.uniform(3, 5) + levels / 2
    rated = np.floor(rated).clip(0, levels - 1)
    return system.recorded_as(
        np.where(rng.random(nodes) < rng.uniform(0.3, 2), rated, system.values)
    )


def floor(rng: Generator, system: System) -> System:
    """Some channels read nothing below a limit, as with rain, sales or an assay."""
    nodes = system.values.shape[1]
    limits = np.where(
        rng.random(nodes) < rng.uniform(0.3, 1.5), rng.uniform(-1, 0.8, nodes), -np.inf
    )
    return system.recorded_as(np.maximum(system.values, limits))


def slow_response(rng: Generator, system: System) -> System:
    """Each sensor takes its time, as a calcium indicator or a thermometer does."""
    constants = log_uniform(rng, 1, 15) * log_uniform(rng, 0.7, 1.4, system.values.shape[1])
    values = draws.standard(draws.remembering(np.exp(-1 / constants)[:, None], system.values))
    return system.recorded_as(
        values + log_uniform(rng, 0.005, 0.3) * rng.standard_normal(values.shape)
    )
