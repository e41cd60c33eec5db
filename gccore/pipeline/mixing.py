"""Where a forecast may be the sensors' doing, and the check in reversed time that guards it.

A sensor that holds a share of another's source helps to forecast that one, though nothing flows.
So does any smooth channel after a narrow filter, and any channel that shares a line of hum.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gccore.base.arrays import Array
from gccore.data.series import Series
from gccore.data.step import step_of
from gccore.linear.spectral.effects import Effects
from gccore.linear.spectral.pulls import signed_rank
from gccore.pipeline.frequencies import Frequencies
from gccore.prepare.hum import patterns
from gccore.settings.recipe import Recipe


@dataclass(frozen=True)
class Guard:
    lines: list[float]  # of hum, in cycles per sample

    def leans(
        self, effects: Effects, bands: Sequence[Array] | None, pieces: Array, count: int
    ) -> Array:
        """As `Puller.leans`, without the hum."""
        moments, stride = effects.signals.moments, effects.signals.stride
        lines = [it * stride for it in self.lines]
        hum = patterns(moments.values, moments.history, lines) if lines else None
        return effects.puller(bands).leans(pieces, count, hum)

    def against_reversal(
        self, effects: Effects, bands: Sequence[Array] | None, allowed: Array
    ) -> tuple[Array, Array]:
        """The z of each (target, source, band), and that of each (node, band)'s net flow.

        allowed is (target, source), and false for the pairs that the user has ruled out.
        """
        leans = self.leans(effects, bands, *effects.puller().even_pieces())
        return signed_rank(leans), signed_rank(net_pulls(leans, allowed))


def guard_for(
    effects: Effects, series: Series, recipe: Recipe, frequencies: Frequencies, filtered: bool
) -> Guard | None:
    """None where a forecast needs no guard."""
    if series.uneven:
        return None
    filtered = bool(filtered or effects.signals.floor or frequencies.held.holes)
    # Components are made to have uncorrelated innovations, however much they still leak.
    if filtered or recipe.components or (_could_mix(series, recipe) and effects.shows_mixing()):
        return Guard(frequencies.lines)
    return None


def _could_mix(series: Series, recipe: Recipe) -> bool:
    """The errors of a slow series correlate because much happens within one step, and not because
    its channels are each other's sensors."""
    step = step_of(series)
    return "separate_sensors" not in recipe.assume and not (step and step.is_slow)


def net_pulls(leans: Array, allowed: Array) -> Array:
    """(node, ...) from (target, source, ...), where each is already less that of its reverse."""
    return np.asarray(np.nansum(leans.T, axis=-1, where=allowed | allowed.T).T)
