"""What a result lists of how a source acts: its responses, and its changes over time.

All are in the units of the prepared series. docs/results.md has their keys.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gccore.base.arrays import Array
from gccore.data import slicing
from gccore.data.lagged import Standardised
from gccore.mechanisms.actions import Action
from gccore.mechanisms.changes import turns_of
from gccore.mechanisms.channels import Axis, Channels
from gccore.mechanisms.effects import NOTABLE, Effect
from gccore.mechanisms.variance import VarianceEffect

Row = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Listed:
    """One edge's rows."""

    data: Standardised
    channels: Channels
    max_lag: int
    target: int
    source: int
    action: Action

    def responses(self) -> Iterator[Row]:
        """One for the mean and one for the variance, as far as it acts on those."""
        if effect := self.action.effect:
            yield self._ends | self._of_the_mean(effect)
        if variance := self.action.variance:
            yield self._ends | self._of_the_variance(variance)

    def changes(self) -> Iterator[Row]:
        """A weight too small to have a sign has 0, and a curve that has no sign has None."""
        if not ((effect := self.action.effect) and effect.changes):
            return
        weights = effect.weights * self._weight_unit(effect)
        signs = np.sign(weights) * (np.abs(weights) > NOTABLE * np.abs(weights).max())
        for turn in turns_of(effect):
            row = self._ends | slicing.moment(self.data.series, turn.sample)
            for side, at in (("before", turn.before), ("after", turn.after)):
                row[f"weight_{side}"] = float(weights[at])
                row[f"sign_{side}"] = None if np.isnan(effect.sign) else int(signs[at])
            yield row | {"reverses": effect.reverses}

    @property
    def _ends(self) -> Row:
        return {"source": self.data.nodes[self.source], "target": self.data.nodes[self.target]}

    @property
    def _unit(self) -> float:
        """Of the target's outputs. That of a level is a probability."""
        return float(self.channels.units[self.target]) if len(self.action.effects) == 1 else 1.0

    def _weight_unit(self, effect: Effect) -> float:
        return self._unit / (float(self.channels.units[self.source]) if effect.are_slopes else 1.0)

    def _of_the_mean(self, effect: Effect) -> Row:
        weights = np.zeros(max(self.max_lag, *effect.slopes))
        weights[np.array([*effect.slopes]) - 1] = [*effect.slopes.values()]
        y, curves, course = effect.curves[0], {}, {}
        if len(self.action.effects) > 1 and (levels := self.channels.levels(self.target)):
            each = zip(levels.labels, self.action.effects, strict=True)
            curves = {label: it.curves[0] for label, it in each}
        elif effect.changes:
            y = effect.curves[np.abs(effect.weights).argmax()]
            for turn in turns_of(effect)[:1]:
                curves = {"before": effect.curves[turn.before], "after": effect.curves[turn.after]}
            in_time = effect.weights * self._weight_unit(effect)
            course = {"course": {"samples": effect.times.tolist(), "weights": in_time.tolist()}}
        of = "level" if len(self.action.effects) > 1 else "mean"
        return (
            {"of": "step" if self.channels.is_angle(self.target) else of}
            | {"weights": (weights * self._weight_unit(effect)).tolist(), "lag": effect.lag}
            | self._traced(
                effect.axis, y * self._unit, {k: v * self._unit for k, v in curves.items()}
            )
            | course
        )

    def _of_the_variance(self, variance: VarianceEffect) -> Row:
        weights = np.zeros(max(self.max_lag, np.flatnonzero(variance.slopes).max(initial=0) + 1))
        weights[: len(variance.slopes)] = variance.slopes[: len(weights)]
        weights /= self.channels.units[self.source] if variance.axis.is_ordered else 1
        about = {"of": "variance", "weights": weights.tolist(), "lag": variance.span[0]}
        return about | self._traced(variance.axis, variance.curve, {})

    def _traced(self, axis: Axis, y: Array, curves: dict[str, Array]) -> Row:
        x, firsts = np.unique(axis.x, return_index=True)
        row: Row = {"along": axis.kind, "x": x.tolist(), "y": y[firsts].tolist()}
        if axis.kind == "level" and (levels := self.channels.levels(self.source)):
            row["levels"] = levels.labels
        if curves:
            row["curves"] = {name: curve[firsts].tolist() for name, curve in curves.items()}
        return row
