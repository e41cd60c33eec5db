"""Channels that were mixed and then made uncorrelated, which hides that they still leak."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, log_uniform, standard
from gccore.classifier.prior.system import System

PURE = 0.6  # the correlation with a source from which an estimate stands for it


def imperfect(rng: Generator, system: System) -> System:
    samples, nodes = system.values.shape
    others = draws.draw_background(rng, samples, int(nodes * rng.uniform(0, 2)) + 1)
    sources = np.hstack([system.values, others])
    leaks = rng.standard_t(3, (sources.shape[1], nodes))
    leaks *= (
        log_uniform(rng, 0.1, 3) * log_uniform(rng, 0.5, 2, nodes) / np.linalg.norm(leaks, axis=0)
    )
    values = standard(system.values + sources @ leaks)
    edges = np.pad(system.edges, (0, others.shape[1]))
    return as_estimates(
        replace(system, values=sources, edges=edges), values @ whitening(rng, values)
    )


def whitening(rng: Generator, values: Array) -> Array:
    """The symmetric matrix that uncorrelates the values, as found from all of them or a part."""
    some = values[: int(len(values) * (1 if chance(rng, 0.65) else rng.uniform(0.3, 0.9)))]
    energies, axes = np.linalg.eigh(some.T @ some / len(some))
    return np.asarray(axes / np.sqrt(energies.clip(1e-6)) @ axes.T)


def as_estimates(sources: System, values: Array) -> System:
    """The values, with the edges of those sources that they mostly are."""
    likeness = np.abs(standard(values).T @ standard(sources.values)) / len(values)
    best = likeness.argmax(axis=1)
    pure = likeness.max(axis=1) > PURE
    return replace(
        sources, values=values, edges=sources.edges[np.ix_(best, best)] & pure & pure[:, None]
    )
