"""The tables of families and conditions, and how one system is drawn from them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.classifier.prior.conditions import (
    artefacts,
    clock,
    filters,
    hum,
    mixing,
    sampling,
    sensors,
    trials,
)
from gccore.classifier.prior.draws import chance, standard
from gccore.classifier.prior.families import (
    delays,
    flows,
    genes,
    haemodynamics,
    instants,
    markets,
    populations,
    rivers,
    scalp,
    spikes,
    turbulence,
)
from gccore.classifier.prior.graphs import draw_graph
from gccore.classifier.prior.system import System, UnstableError


class Family(NamedTuple):
    draw: Callable[[Generator, Array], System]
    share: float  # of the prior
    troubled: float  # the chance that its recording is open to every condition, and not noise alone


class Condition(NamedTuple):
    apply: Callable[[Generator, System], System]
    chance: float  # in a troubled recording


FAMILIES = {
    "delays": Family(delays.draw, 0.47, 0.62),
    "flows": Family(flows.draw, 0.06, 0.4),
    "turbulence": Family(turbulence.draw, 0.035, 0.1),
    "populations": Family(populations.draw, 0.025, 0.05),
    "genes": Family(genes.draw, 0.1, 0.03),
    "rivers": Family(rivers.draw, 0.05, 0.1),
    "haemodynamics": Family(haemodynamics.draw, 0.095, 0.15),
    "instants": Family(instants.draw, 0.02, 0.2),
    "spikes": Family(spikes.draw, 0.035, 0.03),
    "markets": Family(markets.draw, 0.04, 0.1),
    "scalp": Family(scalp.draw, 0.07, 0.2),
}
# In the order in which they are applied.
CONDITIONS = {
    "mixing": Condition(mixing.leaks, 0.22),
    "reference": Condition(mixing.common_reference, 0.15),
    "hum": Condition(hum.hum, 0.14),
    "blinks": Condition(artefacts.blinks, 0.08),
    "outliers": Condition(artefacts.outliers, 0.04),
    "slow sampling": Condition(sampling.slow_sampling, 0.11),
    "trend": Condition(clock.trend, 0.11),
    "season": Condition(clock.season, 0.08),
    "trial effects": Condition(trials.trial_effects, 0.4),
    "average reference": Condition(mixing.average_reference, 0.04),
    "background": Condition(sensors.background, 0.07),
    "noise": Condition(sensors.noise, 0.4),
    "counts": Condition(sensors.counts, 0.09),
    "skew": Condition(sensors.skew, 0.04),
    "filter": Condition(filters.band_pass, 0.17),
    "running totals": Condition(sampling.running_totals, 0.035),
    "interpolation": Condition(sampling.interpolation, 0.03),
    "holes": Condition(sampling.holes, 0.05),
    "rounding": Condition(sensors.rounding, 0.05),
}
HIDDEN_SHARE = 0.22  # of systems, which have nodes that are not recorded
PLAIN_MAPS = 0.15  # of plain systems; the rest are of the family "delays"
HIDDEN_DRIVER = "hidden driver"


def draw_system(rng: Generator, channels: int, family: str | None = None) -> System:
    """One recording of that many channels: of that family, or of any."""
    names = [*FAMILIES]
    while True:
        name = family or names[rng.choice(len(names), p=[it.share for it in FAMILIES.values()])]
        with suppress(UnstableError):
            return _recorded(rng, _observed(rng, FAMILIES[name], channels), FAMILIES[name])


def draw_plain_system(rng: Generator, channels: int) -> System:
    """One that is recorded whole and as it is, like those that people try a tool on."""
    while True:
        with suppress(UnstableError):
            graph = draw_graph(rng, channels)
            if chance(rng, 0.3):  # a lone edge
                graph = np.zeros_like(graph)
                graph[1, 0] = True
            if chance(rng, PLAIN_MAPS):
                system = populations.draw(rng, graph)
            else:
                system = delays.draw(rng, graph, memory=float(chance(rng, 0.55)))
            np.fill_diagonal(system.edges, False)
            if system.values.std(axis=0).min() > 1e-9:
                return system


def _observed(rng: Generator, family: Family, channels: int) -> System:
    """The first nodes of a system that may have more."""
    hidden = int(rng.integers(1, 2 + channels // 4)) if chance(rng, HIDDEN_SHARE) else 0
    graph = draw_graph(rng, channels + hidden)
    if hidden and chance(rng, 0.65):  # they drive many of the rest
        graph[:channels, channels:] |= rng.random((channels, hidden)) < rng.uniform(0.15, 0.6)
        graph[channels:] &= chance(rng, 0.4)
    system = family.draw(rng, graph)
    edges = system.edges.copy()
    for node in range(channels, len(edges)):  # among the rest, a path through one is direct
        edges |= edges[:, [node]] & edges[node]
    np.fill_diagonal(edges, False)
    drives = (edges[:channels, channels:].sum(axis=0) > 1).any()
    conditions = system.conditions | ({HIDDEN_DRIVER} if drives else set())
    recorded = system.values[:, :channels]
    return System(recorded, edges[:channels, :channels], system.trials, conditions)


def _recorded(rng: Generator, system: System, family: Family) -> System:
    troubled = chance(rng, family.troubled)
    for name, condition in CONDITIONS.items():
        possible = troubled or (name in ("noise", "rounding") and chance(rng, 0.6))
        if possible and chance(rng, condition.chance):
            system = condition.apply(rng, system.recorded_as(standard(system.values)))
            system = replace(system, conditions=system.conditions | {name})
    if not np.isfinite(system.values).all() or system.values.std(axis=0).min() < 1e-9:
        raise UnstableError
    return system
