"""Systems as instruments record them. They share no code with the classifier's prior."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import signal

from benchmarks import systems
from benchmarks.systems import as_series
from gccore.base.arrays import Array
from gccore.data.series import Series

CHANNELS, EDGES, SAMPLES, RATE = 10, 10, 5000, 250
SETTLING = 500

Made = tuple[Series, Array]
Recorder = Callable[[Generator, Array], Array]


def rhythms(
    rng: Generator, edges: int, samples: int, delays: tuple[int, int] = (1, 5), hidden: int = 0
) -> tuple[Array, Array]:
    """Resonators at 6 to 30 Hz on an acyclic graph. Each hidden one drives three of the rest."""
    count, order = CHANNELS + hidden, rng.permutation(CHANNELS)
    truth = np.zeros((count, count), dtype=bool)
    later, earlier = rng.permutation(np.tril_indices(CHANNELS, -1), axis=1)[:, :edges]
    truth[order[later], order[earlier]] = True
    for driver in range(CHANNELS, count):
        truth[rng.choice(CHANNELS, 3, replace=False), driver] = True
    values = np.zeros((samples + SETTLING, count))
    for node in [*range(CHANNELS, count), *order]:
        drive = rng.normal(size=len(values))
        for source in np.flatnonzero(truth[node]):
            late = np.roll(values[:, source], rng.integers(delays[0], delays[1] + 1))
            drive += rng.choice([-1, 1]) * rng.uniform(0.3, 0.6) * late
        radius, angle = rng.uniform(0.8, 0.92), 2 * np.pi * rng.uniform(6, 30) / RATE
        ringing = signal.lfilter([1], [1, -2 * radius * np.cos(angle), radius**2], drive)
        values[:, node] = ringing / ringing.std()
    return values[SETTLING:, :CHANNELS], truth[:CHANNELS, :CHANNELS]


def hum(rng: Generator, values: Array) -> Array:
    phase = (
        2 * np.pi * 50 * np.arange(len(values)) / RATE + rng.normal(0, 0.05, len(values)).cumsum()
    )
    waves = 2**0.5 * np.sin(phase[:, None] + rng.uniform(0, 2 * np.pi, CHANNELS))
    return values + rng.uniform(0.3, 2, CHANNELS) * waves


def reference(rng: Generator, values: Array) -> Array:
    common = signal.lfilter([1], [1, -0.9], rng.normal(size=len(values)))
    return values - (common / common.std())[:, None]


def leaks(rng: Generator, values: Array) -> Array:
    apart = np.abs(np.arange(CHANNELS)[:, None] - np.arange(CHANNELS))
    return values @ np.select([apart == 0, apart == 1, apart == 2], [1, 0.4, 0.15])


def band_pass(rng: Generator, values: Array) -> Array:
    band = signal.butter(4, [1, 40], "bandpass", fs=RATE, output="sos")
    return np.asarray(signal.sosfiltfilt(band, values, axis=0))


def blinks(rng: Generator, values: Array) -> Array:
    onsets = np.isin(np.arange(len(values)), rng.integers(len(values), size=6))
    eyes = np.convolve(onsets, np.hanning(RATE // 3), "same")
    return values + eyes[:, None] * 10 * 0.7 ** np.arange(CHANNELS)


def recorded(
    recorder: Recorder = lambda rng, values: values, samples: int = SAMPLES, **system: object
) -> Callable[..., Made]:
    def make(rng: Generator, edges: int = EDGES) -> Made:
        values, truth = rhythms(rng, edges, samples, **system)
        return as_series(recorder(rng, values)), truth

    return make


RECORDINGS = {
    "Clean": recorded(),
    "Hum with a wandering phase": recorded(hum),
    "A common reference": recorded(reference),
    "Leaks into neighbours": recorded(leaks),
    "Band-passed to 1-40 Hz": recorded(band_pass),
    "Blinks": recorded(blinks),
    "Sensor noise": recorded(lambda rng, values: values + rng.normal(0, 0.5, values.shape)),
    "Decimated by 3": recorded(lambda rng, values: signal.decimate(values, 3, axis=0), 3 * SAMPLES),
    "Delays of 12 to 30": recorded(delays=(12, 30)),
    "Two hidden drivers": recorded(hidden=2),
    "Poisson counts": recorded(lambda rng, values: rng.poisson(3 * np.exp(0.5 * values)) * 1.0),
}


def eeg_far_apart(eeg: Array, rng: Generator) -> Made:
    """Each channel from a stretch of its own."""
    starts = rng.permutation(len(eeg) // SAMPLES) * SAMPLES
    chosen = rng.choice(eeg.shape[1], len(starts), replace=False)
    stretches = [eeg[at : at + SAMPLES, one] for at, one in zip(starts, chosen, strict=True)]
    return _edgeless(np.column_stack(stretches))


def eeg_with_edges(eeg: Array, rng: Generator) -> Made:
    """Half of one channel is added to another, 2 to 7 samples late, for four pairs."""
    start, count = rng.integers(7, len(eeg) - 6000), eeg.shape[1]
    values, truth = eeg[start : start + 6000].copy(), np.zeros((count, count), dtype=bool)
    for source, target in rng.permutation(count)[:8].reshape(4, 2):
        first = start - rng.integers(2, 8)
        values[:, target] += 0.5 * eeg[first : first + 6000, source]
        truth[target, source] = True
    return as_series(values), truth


def fmri_band(rng: Generator) -> Made:
    values = systems.band_passed(rng).values
    return _edgeless(values / values.std(axis=0) + rng.normal(0, 0.01, values.shape))


def monthly_season(rng: Generator) -> Made:
    year = np.sin(2 * np.pi * np.arange(240)[:, None] / 12 + rng.uniform(0, 6, 2))
    return _edgeless(systems.plain(rng)[:240, :2] + rng.uniform(2, 5, 2) * year)


def running_totals(rng: Generator) -> Made:
    return _edgeless(rng.poisson(rng.uniform(10, 150, 4), (300, 4)).cumsum(axis=0) * 1.0)


def curved_trend(rng: Generator) -> Made:
    growth = np.exp(np.linspace(0, 3, 300))[:, None]
    return _edgeless(systems.plain(rng)[:300, :5] + growth * rng.uniform(0.5, 1.5, 5))


def interpolated(rng: Generator) -> Made:
    """Two series with a shared part. One is seen at every third sample, and joined by lines."""
    parts, time = systems.plain(rng)[:400], np.arange(400)
    monthly, other = (parts[:, :2] + parts[:, 2:3]).T
    return _edgeless(np.column_stack([monthly, np.interp(time, time[::3], other[::3])]))


def shared_volatility(rng: Generator) -> Made:
    """The first channel of `systems.garch` sets every variance. Here it is not recorded."""
    return _edgeless(systems.garch(rng).values[:, 1:])


def volatility_from_one(rng: Generator) -> Made:
    truth = np.zeros((systems.CHANNELS,) * 2, dtype=bool)
    truth[1:, 0] = True
    return systems.garch(rng), truth


def late(rng: Generator, delay: int = 12, samples: int = 500) -> Made:
    values = systems.remembering(rng, rng.normal(size=(samples, 3)))
    values[delay:, 1] += 0.6 * values[:-delay, 0]
    return as_series(values), _first_to_second(3)


def logistic_maps(rng: Generator) -> Made:
    values, growth = rng.uniform(0.2, 0.8, (400, 3)), rng.uniform(3.7, 3.85, 3)
    for now in range(1, 400):
        last = values[now - 1]
        values[now] = last * (growth * (1 - last) - [0, 0.1 * last[0], 0])
    return as_series(values[100:]), _first_to_second(3)


def block_design(rng: Generator) -> Made:
    stimulus, drive = (np.arange(600) % 30 < 15) * 1.0, rng.normal(size=(600, 2))
    drive[2:, 0] += 1.5 * stimulus[:-2]
    values = np.column_stack([stimulus, systems.remembering(rng, drive)])
    return as_series(values), _first_to_second(3)


def pulses(rng: Generator) -> Made:
    """Eight pulses in the first channel, to each of which the next three respond."""
    values, truth = systems.plain(rng)[:, :6], np.zeros((6, 6), dtype=bool)
    values[rng.choice(990, 8, replace=False), 0] += 30
    values[2:, 1:4] += 0.5 * values[:-2, :1]
    truth[1:4, 0] = True
    return as_series(values), truth


def _edgeless(values: Array) -> Made:
    return as_series(values), np.zeros((values.shape[1],) * 2, dtype=bool)


def _first_to_second(channels: int) -> Array:
    truth = np.zeros((channels, channels), dtype=bool)
    truth[1, 0] = True
    return truth


EDGELESS = {
    "fMRI-band noise, with 1% white noise": fmri_band,
    "A monthly season": monthly_season,
    "Running totals": running_totals,
    "A curved trend": curved_trend,
    "An interpolated series": interpolated,
    "A variance that all share": shared_volatility,
}
WITH_EDGES = {
    "An effect at lag 12": late,
    "Logistic maps": logistic_maps,
    "A block design": block_design,
    "Responses to eight pulses": pulses,
    "One channel sets every variance": volatility_from_one,
}
