"""The frequencies that a series holds, and those at which its spectra and bands are taken."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil

import numpy as np

from gccore.base.arrays import Array
from gccore.base.sharing import shared_property
from gccore.pipeline.preparing import Prepared
from gccore.prepare.filters import notch_width
from gccore.prepare.hum import find_lines
from gccore.prepare.passband import Passband, find_passband
from gccore.results.notes import Note
from gccore.settings.recipe import FEWEST_FREQUENCIES, USUAL_SPECTRUM_VALUES, Recipe

ROUND_STEPS = np.array([1, 2, 2.5, 5])
MOST_FREQUENCIES = 500
FEWEST_BAND_POINTS, MOST_BAND_POINTS = 8, 64


class Frequencies:
    """Those of a whole series. Its windows and states share them, so as to be comparable."""

    def __init__(self, prepared: Prepared, recipe: Recipe, held: Passband | None = None) -> None:
        """held is given where other series, such as other subjects', have decided it."""
        self._prepared, self._recipe, self._given = prepared, recipe, held
        self.rate = prepared.series.sampling_rate or 1.0
        self.unit = "Hz" if prepared.series.sampling_rate else "cycles per sample"

    @shared_property
    def held(self) -> Passband:
        """What the spectrum shows, within what the user's own filters let through."""
        if self._given:
            return self._given
        found, recipe = find_passband(self._prepared.even), self._recipe
        low, high = (edge / self.rate for edge in recipe.band_pass or (0, 0))
        notches = [
            ((at - notch_width(at) / 2) / self.rate, (at + notch_width(at) / 2) / self.rate)
            for at in recipe.notch or ()
        ]
        low, high = low or found.low, min(high or 0.5, found.high)
        return replace(found, low=low, high=high, holes=(*found.holes, *notches))

    @shared_property
    def lines(self) -> list[float]:
        """Those of hum that no fixed cycle explains, in cycles per sample."""
        return find_lines(self._prepared.data, self._prepared.steady, self.held.floor)

    @shared_property
    def grid(self) -> Array:
        """Round steps up to the highest frequency fitted; 1 Hz or less, if there is room."""
        top = self.rate / 2 / self.held.stride
        room = min(USUAL_SPECTRUM_VALUES / self._recipe.pairs_in_all, MOST_FREQUENCIES)
        widest = min(top / FEWEST_FREQUENCIES, max(1, top / room))
        steps = ROUND_STEPS * 10 ** np.floor(np.log10(widest))
        step = steps[steps <= widest * (1 + 1e-9)].max()
        return np.array([float(f"{at * step:.12g}") for at in range(int(top / step + 1e-9) + 1)])

    def within(self, low: float, high: float, order: int) -> Array:
        """Points to take a band's mean over, in cycles per sample. There may be none."""
        start, stop = max(low / self.rate, self.held.low), min(high / self.rate, self.held.high)
        wanted = ceil(6 * (stop - start) * self.held.stride * order)
        count = np.clip(wanted, FEWEST_BAND_POINTS, MOST_BAND_POINTS)
        points = start + (stop - start) * (np.arange(count) + 0.5) / count
        return np.asarray(points[self.held.holds(points) & (start < stop)])

    def notes(self) -> Iterator[Note]:
        held, rate = self.held, self.rate
        if held.low or held.high < 0.5:
            yield Note.of("passband", low=held.low * rate, high=held.high * rate, measure=self.unit)
        spans: list[list[float]] = []
        for start, stop in sorted(held.holes):
            if spans and start <= spans[-1][1]:
                spans[-1][1] = max(spans[-1][1], stop)
            elif held.low < stop and start < held.high:
                spans.append([start, stop])
        if centres := [float(start + stop) / 2 * rate for start, stop in spans]:
            yield Note.of("notches", centres=centres, measure=self.unit)
