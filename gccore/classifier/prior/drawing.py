"""How one recording is drawn from the catalog, and what a user could truly say of it."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.linalg import block_diag

from gccore.base.arrays import Array
from gccore.classifier.known import Known
from gccore.classifier.prior.catalog import CONDITIONS, FAMILIES, Family
from gccore.classifier.prior.draws import chance, standard
from gccore.classifier.prior.families import delays
from gccore.classifier.prior.graphs import draw_graph
from gccore.classifier.prior.system import SHARED_INPUT, System, UnstableError

HIDDEN_SHARE = 0.2  # of systems, which have nodes that are not recorded
HIDDEN_DRIVER = "hidden driver"
# Plain systems are like those that people try a tool on. Their share is of all systems, and then of
# those with few channels.
PLAIN_SHARES, FEW_CHANNELS = (0.08, 0.22), 6
ONE_CONDITION = 0.7  # of plain systems; the rest have none
PATCHWORK_SHARE = 0.08  # of files, which hold channels of two unrelated systems
# The conditions that `assume` rules out.
NOT_SEPARATE = {"mixing", "reference", "average reference", "unmixing"}
NOT_COMPLETE = {HIDDEN_DRIVER, SHARED_INPUT, "reference", "hum", "blinks"}
# The chance that channels are named as electrodes: if the step is not fast; if it is; and if
# they also hear each other's sources.
ELECTRODES = 0.01, 0.12, 0.5


def draw_system(rng: Generator, channels: int, family: str | None = None) -> tuple[System, Known]:
    """One recording of that many channels, of that family or of any; and all that is true of it."""
    system, pace = _of_one_family(rng, channels, family)
    if not family and channels >= 3 and system.trials == 1 and chance(rng, PATCHWORK_SHARE):
        system = _beside_another(rng, system)
    separate, complete = (not system.conditions & it for it in (NOT_SEPARATE, NOT_COMPLETE))
    electrodes = chance(rng, ELECTRODES[(pace == 0) * (2 - separate)])
    return system, Known(pace == 0, pace == 1, pace == 2, electrodes, separate, complete)


def _of_one_family(rng: Generator, channels: int, family: str | None) -> tuple[System, int]:
    """With its pace, as a place in ByPace."""
    shares = np.array([it.share for it in FAMILIES.values()])
    plain = not family and chance(rng, PLAIN_SHARES[channels <= FEW_CHANNELS])
    while True:
        ours = FAMILIES[family or [*FAMILIES][rng.choice(len(shares), p=shares / shares.sum())]]
        pace = int(rng.choice(3, p=ours.paces))
        with suppress(UnstableError):
            if plain:
                system = _plain(rng, channels, pace)
            else:
                system = _recorded(rng, _observed(rng, ours, channels), ours, pace)
            if _varies(system.values):
                return system, pace


def _varies(values: Array) -> bool:
    return bool(np.isfinite(values).all() and values.std(axis=0).min() > 1e-9)


def _beside_another(rng: Generator, system: System) -> System:
    """Its last channels give way to another system's, and so become hidden."""
    kept = int(rng.integers(2, len(system.edges)))
    added = len(system.edges) - kept
    other = _first_nodes(_of_one_family(rng, max(added, 2), None)[0], added)
    first, samples = _first_nodes(system, kept), min(len(system.values), len(other.values))
    values = np.hstack([first.values[:samples], other.values[:samples]])
    if other.trials > 1 or not _varies(values):
        return system
    return System(
        values,
        block_diag(first.edges, other.edges),
        conditions=first.conditions | other.conditions,
        angles=first.angles | {kept + node for node in other.angles},
        categories=first.categories | {kept + node for node in other.categories},
    )


def _plain(rng: Generator, channels: int, pace: int) -> System:
    """It has nothing hidden, and one condition at most. Many have white channels, or a lone edge.

    Among many conditions at once, the network would seldom see what each does by itself.
    """
    graph = draw_graph(rng, channels)
    if channels <= FEW_CHANNELS and chance(rng, 0.3):
        graph = np.zeros_like(graph)
        graph[1, 0] = True
    system = delays.draw(rng, graph, memory=float(chance(rng, 0.75)))
    np.fill_diagonal(system.edges, False)
    if not chance(rng, ONE_CONDITION):
        return system
    odds = np.array([it.chances[pace] * it.alone for it in CONDITIONS.values()])
    return _under(rng, system, [*CONDITIONS][rng.choice(len(odds), p=odds / odds.sum())])


def _under(rng: Generator, system: System, condition: str) -> System:
    scaled = system.recorded_as(standard(system.values))
    return CONDITIONS[condition].apply(rng, scaled).under(condition)


def _observed(rng: Generator, family: Family, channels: int) -> System:
    """The first nodes of a system that may have more."""
    hidden = int(rng.integers(1, 2 + channels // 4)) if chance(rng, HIDDEN_SHARE) else 0
    graph = draw_graph(rng, channels + hidden)
    if hidden and chance(rng, 0.65):  # they drive many of the rest
        graph[:channels, channels:] |= rng.random((channels, hidden)) < rng.uniform(0.15, 0.6)
        graph[channels:] &= chance(rng, 0.4)
    return _first_nodes(family.draw(rng, graph), channels)


def _first_nodes(system: System, count: int) -> System:
    edges = system.edges.copy()
    for node in range(count, len(edges)):  # among the rest, a path through one is direct
        edges |= edges[:, [node]] & edges[node]
    np.fill_diagonal(edges, False)
    return replace(
        system.under(HIDDEN_DRIVER, (edges[:count, count:].sum(axis=0) > 1).any()),
        values=system.values[:, :count],
        edges=edges[:count, :count],
        angles=system.angles.intersection(range(count)),
        categories=system.categories.intersection(range(count)),
    )


def _recorded(rng: Generator, system: System, family: Family, pace: int) -> System:
    troubled = chance(rng, family.troubled)
    for name, condition in CONDITIONS.items():
        possible = troubled or (name in ("noise", "rounding") and chance(rng, family.noisy))
        if possible and chance(rng, condition.chances[pace]):
            system = _under(rng, system, name)
    return system
