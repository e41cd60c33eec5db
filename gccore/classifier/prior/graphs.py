"""Random graphs: even, with hubs, local, modular or trees; with loops or without."""

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.classifier.prior.draws import chance, log_uniform

EDGELESS_SHARE, LONE_SHARE = 0.13, 0.09  # the second have one edge, or a few


def draw_graph(rng: Generator, nodes: int) -> Array:
    """(target, source), with no self-edges."""
    if chance(rng, EDGELESS_SHARE):
        return np.zeros((nodes, nodes), dtype=bool)
    if chance(rng, LONE_SHARE):
        graph = np.zeros((nodes, nodes), dtype=bool)
        for _ in range(rng.choice([1, 1, 2, 3])):
            graph[tuple(rng.choice(nodes, 2, replace=False))] = True
        return graph
    kind = rng.choice(6, p=[0.32, 0.24, 0.16, 0.08, 0.12, 0.08])
    if kind == 4:
        graph = _tree(rng, nodes)
    elif kind == 5:
        graph = _equal_parents(rng, nodes)
    else:
        graph = _by_affinity(rng, _affinity(rng, nodes, kind))
    if chance(rng, 0.1):
        graph |= graph.T & (rng.random(graph.shape) < rng.random())
    return graph


def regulated(rng: Generator, nodes: int) -> Array:
    """Only some nodes are sources, and a few of those have most of the edges, as among genes."""
    is_source = rng.random(nodes) < rng.uniform(0.15, 0.9)
    reach = is_source * rng.gamma(rng.uniform(0.7, 3), size=nodes)
    affinity = (reach + 1e-3) * log_uniform(rng, 0.4, 2.5, (nodes, 1))
    order = np.log(reach + 1e-3) + rng.normal(0, 0.7, nodes)  # most edges run from large to small
    affinity *= np.where(order[:, None] < order, 1, rng.uniform(0, 0.4)) * (1 - np.eye(nodes))
    return _by_affinity(rng, affinity + 1e-9 * (1 - np.eye(nodes)), 0.9, min(1.5 + nodes / 20, 6))


def _affinity(rng: Generator, nodes: int, kind: int) -> Array:
    """How likely each pair is to be an edge, up to a factor."""
    affinity, place = np.ones((nodes, nodes)), np.arange(nodes)
    if kind == 1:  # hubs
        affinity *= rng.pareto(1.1, nodes) + 0.04
    elif kind == 2:  # neighbours on a ring
        apart = np.abs(place[:, None] - place)
        affinity = np.exp(-np.minimum(apart, nodes - apart) / log_uniform(rng, 0.5, 2))
    elif kind == 3:  # modules
        module = place // rng.integers(3, 7)
        affinity = np.where(module[:, None] == module, 1, 0.03)
    if chance(rng, 0.45):  # no loops
        order = rng.permutation(nodes) if kind == 1 else place
        affinity = affinity * (order[:, None] > order)
    return np.asarray(affinity * (place[:, None] != place))


def _by_affinity(rng: Generator, affinity: Array, fewest: float = 0.3, most: float = 3) -> Array:
    """With about that many edges for each node."""
    edges = log_uniform(rng, fewest, most) * len(affinity)
    chances = np.minimum(affinity / affinity.sum() * edges, 0.8)
    return np.asarray(rng.random(affinity.shape) < chances)


def _tree(rng: Generator, nodes: int) -> Array:
    graph, reach = np.zeros((nodes, nodes), dtype=bool), rng.choice([1, 3, nodes])
    for node in range(1, nodes):
        graph[node, rng.integers(max(node - reach, 0), node)] = True
    return graph if chance(rng, 0.6) else graph.T.copy()


def _equal_parents(rng: Generator, nodes: int) -> Array:
    order = rng.random((nodes, nodes)) + np.eye(nodes)
    parents = min(rng.choice([1, 1, 2, 3]), nodes - 1)
    return np.asarray(order.argsort(axis=1).argsort(axis=1) < parents)


def without_loops(graph: Array) -> tuple[Array, list[int]]:
    """The graph less the edges that close a loop, and an order that puts sources before targets."""
    order: list[int] = []
    parents = graph.sum(axis=1).astype(float)
    for _ in graph:
        order.append(node := int(parents.argmin()))
        parents -= graph[:, node]
        parents[node] = np.inf
    ranks = np.argsort(order)
    return graph & (ranks[:, None] > ranks), order


def shuffled(rng: Generator, graph: Array) -> Array:
    """The last nodes may go unrecorded, so a family that draws its own graph deals them anew."""
    order = rng.permutation(len(graph))
    return graph[np.ix_(order, order)]
