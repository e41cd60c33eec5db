"""Categories in no order, such as activities or kinds of weather, beside ordinary measures."""

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.base.jit import kernel
from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, log_uniform
from gccore.classifier.prior.system import System, UnstableError

BURN_IN, MOST_LEVELS = 30, 10
TARGET, SOURCE, DELAY = range(3)  # the columns of a table of terms


def draw(rng: Generator, graph: Array) -> System:
    trials, length = draws.draw_size(rng, 80, 4000, in_trials=0.2)
    nodes, (targets, sources) = len(graph), np.nonzero(graph)
    # A node with one level is an ordinary measure.
    levels = rng.integers(2, rng.choice([3, 5, 7, MOST_LEVELS + 1]), nodes)
    is_category = rng.random(nodes) < rng.uniform(0.1, 1.2)
    is_category[graph.sum(axis=0).argmax()] |= chance(rng, 0.7)
    levels = np.where(is_category, levels, 1)
    delays = rng.integers(1, rng.choice([2, 2, 3, 4]), len(targets))
    own = np.column_stack([np.arange(nodes), np.arange(nodes), np.ones(nodes, int)])
    terms = np.vstack([own, np.column_stack([targets, sources, delays])])
    # For each term, (the source's level, the target's): what it adds to the target's log odds.
    tables = rng.standard_normal((len(terms), MOST_LEVELS, MOST_LEVELS))
    tables[nodes:, 0, 0] = np.sign(tables[nodes:, 0, 0]) / 2
    strengths = log_uniform(rng, 0.25, 1.8) * log_uniform(rng, 0.7, 1.4, len(targets))
    tables[nodes:] *= (strengths * np.where(is_category[targets], 1.5, 1))[:, None, None]
    staying = rng.uniform(0, 5) * rng.uniform(0.5, 1, (nodes, 1, 1))
    tables[:nodes] = tables[:nodes] * rng.random() + staying * np.eye(MOST_LEVELS)
    tables[:nodes] += rng.normal(0, 0.4, (nodes, 1, MOST_LEVELS))
    tables[:nodes, 0, 0][~is_category] = rng.uniform(0, 0.85, (~is_category).sum())
    luck = rng.gumbel(size=(trials * length + BURN_IN, nodes, levels.max()))
    luck[:, ~is_category, 0] = draws.draw_shocks(rng, len(luck), int((~is_category).sum()))
    values = _run(luck, levels, terms, tables)[BURN_IN:]
    if np.abs(values).max() > 100:
        raise UnstableError
    known = np.flatnonzero((levels > 2) & chance(rng, 0.4)).tolist()
    return System(values, graph, trials, categories=frozenset(known))


@kernel
def _run(luck: Array, levels: Array, terms: Array, tables: Array) -> Array:
    """luck is (sample, node, level), and gains the effects. A category takes its top level."""
    values = np.zeros((len(luck), len(levels)))
    for now in range(3, len(values)):
        for at in range(len(terms)):
            target, source = terms[at, TARGET], terms[at, SOURCE]
            value = values[now - terms[at, DELAY], source]
            row, size = (int(value), 1.0) if levels[source] > 1 else (0, value)
            for level in range(levels[target]):
                luck[now, target, level] += size * tables[at, row, level]
        for node in range(len(levels)):
            ours = luck[now, node, : levels[node]]
            values[now, node] = ours.argmax() if levels[node] > 1 else min(max(ours[0], -1e3), 1e3)
    return values
