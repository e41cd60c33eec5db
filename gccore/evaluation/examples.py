"""Simulated data in the shapes that labs have, for the manual. Each comes with its truth."""

import numpy as np

from gccore.base.arrays import Array
from gccore.base.errors import InputError
from gccore.data.series import Series

ELECTRODES = (
    "Fp1",
    "Fp2",
    "F7",
    "F3",
    "Fz",
    "F4",
    "F8",
    "T3",
    "C3",
    "Cz",
    "C4",
    "T4",
    "T5",
    "P3",
    "Pz",
    "P4",
    "T6",
    "O1",
    "O2",
)
# From, to, lag and weight. The last acts only for a second after each "go".
SCALP_EDGES = [
    ("F7", "T3", 2, 0.5),
    ("T3", "T5", 1, 0.35),
    ("Fz", "Cz", 1, -0.35),
    ("O1", "P3", 3, 0.3),
    ("O2", "P4", 3, 0.3),
    ("Fp2", "F8", 2, -0.3),
    ("C3", "C4", 2, 0.6),
]
ECONOMY = ("Oil price", "Consumer prices", "Real GDP", "Employment")
ECONOMY_EDGES = [(0, 1, 1, 0.45), (0, 2, 2, -0.4), (2, 3, 1, 0.5)]
PLANT = ("Valve", "Heater", "Flow", "Pressure", "Temperature")
PLANT_EDGES = [(0, 2, 2, 0.6), (2, 3, 1, 0.5), (1, 4, 3, 0.5), (2, 4, 3, -0.3)]


def eeg(
    samples: int = 4000, channels: int = len(ELECTRODES), seed: int = 0
) -> tuple[Series, Array]:
    """At 100 Hz, with an event every two seconds: "go" and "rest" in turn."""
    _require(channels, ELECTRODES)
    at = ELECTRODES.index
    edges = [(at(source), at(target), lag, weight) for source, target, lag, weight in SCALP_EDGES]
    events = tuple((at, "rest" if at // 200 % 2 else "go") for at in range(50, samples, 200))
    ticks = np.arange(samples)
    values, truth = _linear(samples, channels, edges, seed, last_acts=(ticks - 50) % 400 < 100)
    return Series((10 * values).round(2), ELECTRODES, times=ticks / 100, events=events), truth


def genes(samples: int = 600, channels: int = 12, seed: int = 0) -> tuple[Series, Array]:
    """Replicates of 20 hours. Each gene but the first two has one saturating regulator."""
    rng, length = np.random.default_rng(seed), 20
    truth, signs = np.eye(channels, dtype=bool), rng.choice([-1, 1], channels)
    regulators = np.array([rng.integers(max(gene // 2, 1)) for gene in range(channels)])
    truth[np.arange(2, channels), regulators[2:]] = True
    levels = rng.normal(size=(max(samples // length, 1), length, channels))
    for hour in range(1, length):
        last = levels[:, hour - 1]
        regulation = signs * np.tanh(2 * last[:, regulators]) * (np.arange(channels) > 1)
        levels[:, hour] += 0.5 * last + regulation
    starts = tuple(range(0, len(levels) * length, length))
    names = tuple(f"G{gene + 1}" for gene in range(channels))
    counts = (100 * np.exp(0.3 * levels.reshape(-1, channels))).round(1)
    return Series(
        counts, names, starts, times=np.tile(3600 * np.arange(length), len(levels))
    ), truth


def economy(
    samples: int = 360, channels: int = len(ECONOMY), seed: int = 0
) -> tuple[Series, Array]:
    """Monthly indices, whose growth rates drive each other."""
    _require(channels, ECONOMY)
    growth, truth = _linear(samples, channels, ECONOMY_EDGES, seed, np.ones(samples, dtype=bool))
    months = np.datetime64("1990-01") + np.arange(samples)
    levels = (100 * np.exp(np.cumsum(0.002 + 0.005 * growth, axis=0))).round(3)
    times = months.astype("datetime64[s]").astype(float)
    return Series(levels, ECONOMY, times=times, dated=True), truth


def plant(samples: int = 3000, channels: int = len(PLANT), seed: int = 0) -> tuple[Series, Array]:
    """A heated pipe, logged each second. More flow raises the pressure, and cools it."""
    _require(channels, PLANT)
    values, truth = _linear(samples, channels, PLANT_EDGES, seed, np.ones(samples, dtype=bool))
    usual = np.array([50, 60, 20, 100, 80])
    return Series((usual + values).round(2), PLANT, times=np.arange(samples, dtype=float)), truth


def _require(channels: int, names: tuple[str, ...]) -> None:
    if channels != len(names):
        raise InputError(f"That system always has {len(names)} channels.")


def _linear(
    samples: int,
    channels: int,
    edges: list[tuple[int, int, int, float]],
    seed: int,
    last_acts: Array,
) -> tuple[Array, Array]:
    values = np.random.default_rng(seed).normal(size=(samples, channels))
    truth = np.eye(channels, dtype=bool)
    for source, target, _, _ in edges:
        truth[target, source] = True
    for now in range(3, samples):
        values[now] += 0.4 * values[now - 1]
        for source, target, lag, weight in edges if last_acts[now] else edges[:-1]:
            values[now, target] += weight * values[now - lag, source]
    return values, truth
