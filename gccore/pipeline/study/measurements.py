"""What was measured of every subject in every condition of one window, as arrays over them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np

from gccore.base.arrays import Array, by_block
from gccore.data.labels import folded
from gccore.granger.study import aspects
from gccore.granger.study.aspects import Aspect
from gccore.granger.study.testing import Joined, Tested, joined
from gccore.linear.intervals import Estimate
from gccore.pipeline.strengths import overlaid
from gccore.pipeline.study.subjects import Cell
from gccore.results.graph import Graph
from gccore.settings.recipe import Recipe

CLEARLY_BENT = 0.97  # of a curvature's greatest weight


class Measurements:
    def __init__(self, cells: Sequence[Sequence[Cell | None]], recipe: Recipe) -> None:
        """cells is [subject][condition]."""
        self.recipe, self._cells = recipe, cells
        self.effects = [[cell.effects if cell else None for cell in ours] for ours in cells]
        self.signed = self._signed(for_contrasts=True)
        self.graphs = [
            [self._completed(cell, (subject, at)) if cell else None for at, cell in enumerate(ours)]
            for subject, ours in enumerate(cells)
        ]

    @cached_property
    def signed_for_means(self) -> list[Aspect]:
        """These do not look at the cells' mean, and so may be used to test it."""
        return self._signed(for_contrasts=False)

    @cached_property
    def unordered(self) -> list[str]:
        """The categories with over two levels. A line through their codes differs by subject."""
        levels = defaultdict[str, set[str]](set)
        for cell in filter(None, chain(*self._cells)):
            for name, ours in cell.levels.items():
                levels[name] |= {*map(folded, ours)}
        return [name for name in self.recipe.nodes if len(levels[name]) > 2]

    @cached_property
    def comparable(self) -> Array:
        """(target, source) among the channels: the pairs that have none of those."""
        ordered = ~np.isin(self.recipe.nodes, self.unordered)
        return np.asarray(ordered & ordered[:, None])

    @cached_property
    def as_shown(self) -> "Measurements":
        """With strengths that cover how each edge acts.

        A contrast must do without them: only a likely edge has one, so a longer recording would
        pass for a stronger effect.
        """

        def fuller(graph: Graph | None, cell: Cell | None) -> Graph | None:
            return overlaid(graph, self.recipe, cell.fuller_strengths) if graph and cell else None

        shown = copy(self)
        shown.graphs = [
            [*map(fuller, *ours)] for ours in zip(self.graphs, self._cells, strict=True)
        ]
        return shown

    def array(self, name: str, band: int | None = None) -> Array:
        """(subject, condition, target, source), with NaN where a graph lacks that measure."""
        blank = np.full(self.recipe.open_pairs.shape, np.nan)

        def of(graph: Graph | None) -> Array:
            if graph is None or (band is not None and not graph.bands):
                return blank
            holder = graph if band is None else (graph.bands or [])[band]
            return holder.measures.get(name, blank)

        return np.array([[*map(of, ours)] for ours in self.graphs])

    def comparable_strength(self, band: int | None) -> Aspect:
        found = self.strength(band)
        pairs = by_block(self.comparable, self.recipe.groups, np.logical_and)
        return replace(found, values=np.where(pairs, found.values, np.nan))

    def strength(self, band: int | None = None) -> Aspect:
        """Less its bias, which would otherwise favour the shorter recordings."""
        return aspects.strength_aspect(
            np.where(self.recipe.open_pairs, self.array("strengths", band), np.nan),
            self.array("strength_biases", band),
            self.array("strength_errors", band),
            [self._of_nodes(each) for each in aspects.log_scales(self.effects) or ()],
            self._bent & (band is None),
        )

    def tested(
        self, all_aspects: Sequence[Aspect], test: Callable[[Aspect], Tested]
    ) -> tuple[list[Tested], Joined]:
        """Each aspect's test, and theirs together for each pair of nodes."""
        tests = [*map(test, all_aspects)]
        groups = self.recipe.groups if self.recipe.blocks else None
        return tests, joined(tests, [groups if it.signed else None for it in all_aspects])

    def _signed(self, for_contrasts: bool) -> list[Aspect]:
        allowed = self.recipe.priors.allowed(np.arange(len(self.recipe.nodes))) & self.comparable
        np.fill_diagonal(allowed, False)
        return [
            replace(aspect, values=np.where(allowed, aspect.values, np.nan))
            for aspect in aspects.signed_aspects(self.effects, for_contrasts)
        ]

    @cached_property
    def _bent(self) -> Array:
        """(target, source): the pairs whose curvature shows over the cells. Blocks have none."""
        bent = np.zeros(self.recipe.open_pairs.shape, dtype=bool)
        for aspect in self.signed:
            if aspect.name == "curvature" and not self.recipe.blocks:
                bent = aspect.weights > CLEARLY_BENT * aspects.BEND_WORTH
        return np.asarray(bent & self.recipe.open_pairs)

    def _of_nodes(self, logs: Array) -> Array:
        """(..., channel) as (..., node)."""
        if not self.recipe.blocks:
            return logs
        known = np.nan_to_num(logs)
        return np.stack([known[..., group].mean(axis=-1) for group in self.recipe.groups], axis=-1)

    def _completed(self, cell: Cell, place: tuple[int, int]) -> Graph:
        """With its couplings, and with the curves' part of the strength of each bent pair.

        That is added in every cell alike. To add it only where it is clear would favour long ones.
        """
        graph, effects = cell.graph, cell.effects
        if self.signed and not self.recipe.blocks:
            graph = graph.with_measures(couplings=self.signed[0].values[place])
        measures = graph.measures
        if not (effects and effects.bends and "linear_strengths" in measures and self._bent.any()):
            return graph
        spare, lags = effects.degrees_of_freedom, len(self.recipe.lags)
        gain = np.log1p(effects.bends.chi_squares() / spare)
        curves = Estimate(gain, np.array(lags / spare), np.array(1 / spare), np.array(1.0))
        straight = self._bent & (measures["strengths"] == measures["linear_strengths"])
        both = {name: measures[name] + more for name, more in curves.as_strengths().items()}
        errors = np.sqrt(curves.variance(curves.unbiased))
        both["strength_errors"] = np.hypot(measures["strength_errors"], errors)
        strengths = {name: np.where(straight, it, np.nan) for name, it in both.items()}
        return overlaid(graph, self.recipe, strengths)
