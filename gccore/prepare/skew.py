"""Sensors that an amplifier read in turn, each a fraction of a sample after the one before.

A later channel then holds a little of an earlier one's future, and seems to drive it. Mixing alone
leaves the sensors' coherency real, so the skew is the one that takes its imaginary part away.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy import fft, optimize

from gccore.base.arrays import Array
from gccore.data.notes import SeriesNote
from gccore.data.series import Series

FEWEST_SENSORS, MOST_SENSORS = 16, 64  # that the skew is judged on
PIECE, FEWEST_PIECES, MOST_PIECES = 64, 8, 128  # the first is in samples
CYCLES = np.arange(2, 24)  # in a piece, so well below the Nyquist frequency
LEAST_SKEW, MOST_SKEW = 0.1, 1.5  # samples, from the first channel to the last
# The share of the imaginary coherency's power, beyond chance, that a skew must explain. That was
# 96% on a real recording that has one, and none on a seizure or on simulated heads.
LEAST_GAIN = 0.5
MARGIN = 256  # samples that are mirrored at a stretch's ends


def without_skew(series: Series) -> Series:
    """The channels must stand in the file's order."""
    if not (skew := _skew(series, _turns(series))):
        return series
    note = SeriesNote("skew", samples=f"{abs(skew):.2g}", signed=skew)
    return with_skew_undone(series, skew).noting(note)


def with_skew_undone(series: Series, skew: float) -> Series:
    turns = _turns(series)
    values = series.values.copy()
    for start, stop in pairwise(sorted({*series.trial_starts, *series.gaps, len(values)})):
        for at, name in enumerate(series.channels):
            if name not in series.not_amounts:
                values[start:stop, at] = _delayed(values[start:stop, at], skew * turns[at])
    return replace(series, values=values)


def _turns(series: Series) -> Array:
    """(channel,): when each is sampled, as a share of the skew."""
    return np.arange(len(series.channels)) / len(series.channels) - 0.5


def _skew(series: Series, turns: Array) -> float | None:
    ends = np.flatnonzero(series.history().clip(0) % (PIECE + 1) == PIECE)
    if len(turns) < FEWEST_SENSORS or len(ends) < FEWEST_PIECES:
        return None
    some = slice(None, None, -(-len(turns) // MOST_SENSORS))
    rows = ends[:: -(-len(ends) // MOST_PIECES), None] + np.arange(-PIECE, 1)
    steps = np.diff(series.values[rows][..., some], axis=1) * np.hanning(PIECE)[:, None]
    waves = fft.rfft(steps, axis=1)[:, CYCLES].swapaxes(0, 1)
    waves /= np.linalg.norm(waves, axis=1, keepdims=True).clip(1e-300)
    coherency = waves.conj().mT @ waves

    def imaginary(skew: float) -> float:
        phases = np.exp(2j * np.pi / PIECE * skew * CYCLES[:, None] * turns[some])
        return float(
            np.square((phases[:, :, None] * coherency * phases.conj()[:, None]).imag).sum()
        )

    best = optimize.minimize_scalar(imaginary, bounds=(-MOST_SKEW, MOST_SKEW))
    by_chance = (1 - np.abs(coherency) ** 2).sum() / (2 * len(rows))
    is_clear = imaginary(0) - best.fun > LEAST_GAIN * max(imaginary(0) - by_chance, by_chance / 4)
    return best.x if is_clear and abs(best.x) > LEAST_SKEW else None


def _delayed(values: Array, samples: float) -> Array:
    """By turning each frequency's phase. What is missing stays so."""
    if (seen := np.flatnonzero(np.isfinite(values))).size < 2:
        return values
    whole = np.interp(np.arange(len(values)), seen, values[seen])
    margin = fft.next_fast_len(len(whole) + 2 * MARGIN, real=True) - len(whole)
    padded = np.pad(whole, (MARGIN, margin - MARGIN), "reflect")
    padded -= (trend := np.linspace(padded[0], padded[-1], len(padded)))
    turned = fft.rfft(padded) * np.exp(-2j * np.pi * samples * fft.rfftfreq(len(padded)))
    later = (fft.irfft(turned, len(padded)) + trend)[MARGIN:][: len(whole)]
    return np.where(np.isfinite(values), later, np.nan)
