"""How one recording is drawn from the catalog, and what a user could truly say of it."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from gccore.classifier.known import Known
from gccore.classifier.prior.catalog import CONDITIONS, FAMILIES, Family
from gccore.classifier.prior.draws import chance, standard
from gccore.classifier.prior.families import delays
from gccore.classifier.prior.graphs import draw_graph
from gccore.classifier.prior.system import SHARED_INPUT, System, UnstableError

HIDDEN_SHARE = 0.2  # of systems, which have nodes that are not recorded
HIDDEN_DRIVER = "hidden driver"
# Of the systems with so few channels, that share are plain, like those that people try a tool on.
FEW_CHANNELS, PLAIN_SHARE = 6, 0.1
# The conditions that `assume` rules out.
NOT_SEPARATE = {"mixing", "reference", "average reference", "unmixing"}
NOT_COMPLETE = {HIDDEN_DRIVER, SHARED_INPUT, "reference", "hum", "blinks"}
# The chance that channels are named as electrodes: if the step is not fast; if it is; and if
# they also hear each other's sources.
ELECTRODES = 0.01, 0.12, 0.5


def draw_system(rng: Generator, channels: int, family: str | None = None) -> tuple[System, Known]:
    """One recording of that many channels, of that family or of any; and all that is true of it."""
    shares = np.array([it.share for it in FAMILIES.values()])
    plain = not family and channels <= FEW_CHANNELS and chance(rng, PLAIN_SHARE)
    while True:
        ours = FAMILIES[family or [*FAMILIES][rng.choice(len(shares), p=shares / shares.sum())]]
        pace = int(rng.choice(3, p=ours.paces))
        with suppress(UnstableError):
            if plain:
                system = _plain(rng, channels)
            else:
                system = _recorded(rng, _observed(rng, ours, channels), ours, pace)
            if np.isfinite(system.values).all() and system.values.std(axis=0).min() > 1e-9:
                break
    separate, complete = (not system.conditions & it for it in (NOT_SEPARATE, NOT_COMPLETE))
    electrodes = chance(rng, ELECTRODES[(pace == 0) * (2 - separate)])
    return system, Known(pace == 0, pace == 1, pace == 2, electrodes, separate, complete)


def _plain(rng: Generator, channels: int) -> System:
    """One that is recorded whole and as it is. Many have white channels, or a lone edge."""
    graph = draw_graph(rng, channels)
    if chance(rng, 0.3):
        graph = np.zeros_like(graph)
        graph[1, 0] = True
    system = delays.draw(rng, graph, memory=float(chance(rng, 0.55)))
    np.fill_diagonal(system.edges, False)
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
    system = system.under(HIDDEN_DRIVER, (edges[:channels, channels:].sum(axis=0) > 1).any())
    return replace(system, values=system.values[:, :channels], edges=edges[:channels, :channels])


def _recorded(rng: Generator, system: System, family: Family, pace: int) -> System:
    troubled = chance(rng, family.troubled)
    for name, condition in CONDITIONS.items():
        possible = troubled or (name in ("noise", "rounding") and chance(rng, family.noisy))
        if possible and chance(rng, condition.chances[pace]):
            system = condition.apply(rng, system.recorded_as(standard(system.values))).under(name)
    return system
