"""Systems on which the edge test's error rate and power are measured."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import signal

from gccore.base.arrays import Array
from gccore.data.series import Series
from gccore.evaluation import simulate

CHANNELS, SAMPLES = 10, 1000
TRIALS, TRIAL_SAMPLES = 40, 25
TIME = np.arange(SAMPLES)[:, None]


def as_series(values: Array, labels: Array | None = None) -> Series:
    """From time × channels, or trials × time × channels with a label per trial."""
    length, channels = values.shape[-2:]
    flat = values.reshape(-1, channels)
    return Series(
        flat,
        tuple(f"x{at}" for at in range(channels)),
        tuple(range(0, len(flat), length)),
        labels=None if labels is None else labels.repeat(length).astype(str),
    )


def remembering(rng: Generator, noise: Array) -> Array:
    """Each channel as an autoregression of its own."""
    memories = rng.uniform(0.2, 0.8, noise.shape[1])
    columns = zip(memories, noise.T, strict=True)
    return np.column_stack(
        [signal.lfilter([1], [1, -memory], shocks) for memory, shocks in columns]
    )


def white(rng: Generator, channels: int = CHANNELS) -> Array:
    return rng.normal(size=(SAMPLES, channels))


def plain(rng: Generator) -> Array:
    return remembering(rng, white(rng))


def loadings(rng: Generator) -> Array:
    return rng.uniform(0.5, 2, CHANNELS)


def in_trials(rng: Generator) -> Array:
    return plain(rng).reshape(TRIALS, TRIAL_SAMPLES, CHANNELS)


def garch(rng: Generator) -> Series:
    noise, variance = white(rng), 1.0
    for shocks in noise:
        shocks *= np.sqrt(variance)
        variance = 0.05 + 0.15 * shocks[0] ** 2 + 0.8 * variance
    return as_series(remembering(rng, noise))


def trend_and_cycle(rng: Generator) -> Series:
    cycle = np.sin(2 * np.pi * TIME / rng.uniform(10, 80) + rng.uniform(0, 6, CHANNELS))
    return as_series(plain(rng) + loadings(rng) * 4 * TIME / SAMPLES + loadings(rng) * cycle)


def season(rng: Generator) -> Series:
    period = rng.choice([7, 12, 24, 50])
    return as_series(plain(rng) + 2 * loadings(rng) * (TIME % period < period / 2))


def response(rng: Generator) -> Array:
    peaks = rng.uniform(8, 18, CHANNELS)
    return 2 * loadings(rng) * np.exp(-((TIME[:TRIAL_SAMPLES] - peaks) ** 2) / 8)


def evoked_by_label(rng: Generator) -> Series:
    labels = rng.permutation(TRIALS) % 2
    return as_series(in_trials(rng) + np.array([response(rng), response(rng)])[labels], labels)


def outliers(rng: Generator) -> Series:
    values = plain(rng)
    values[rng.choice(SAMPLES, 5)] += rng.uniform(10, 50, (5, 1)) * loadings(rng)
    return as_series(values)


def band_passed(rng: Generator) -> Series:
    band = signal.butter(rng.integers(1, 6), [0.01, 0.1], "bandpass", fs=0.5, output="sos")
    return as_series(signal.sosfiltfilt(band, white(rng), axis=0)[350:650])


def mixed(rng: Generator) -> Series:
    """Independent sources, mixed within a sample as on a scalp. Its edges are real forecasts."""
    return as_series(plain(rng) @ rng.normal(size=(CHANNELS, CHANNELS)))


EDGELESS: dict[str, Callable[[Generator], Series]] = {
    "Independent autoregressions": lambda rng: as_series(plain(rng)),
    "Shared GARCH variance": garch,
    "t(3) noise": lambda rng: as_series(remembering(rng, rng.standard_t(3, (SAMPLES, CHANNELS)))),
    "Noise correlated at 0.8": lambda rng: as_series(
        remembering(rng, 0.8**0.5 * white(rng, 1) + 0.2**0.5 * white(rng))
    ),
    "Random walks": lambda rng: as_series(white(rng).cumsum(axis=0)),
    "Shared trend and cycle": trend_and_cycle,
    "Shared square-wave season": season,
    "Trials with offsets": lambda rng: as_series(
        in_trials(rng) + rng.normal(size=(TRIALS, 1, 1)) + rng.normal(size=(TRIALS, 1, CHANNELS))
    ),
    "Evoked response": lambda rng: as_series(in_trials(rng) + response(rng)),
    "Evoked response by label": evoked_by_label,
    "Five huge shared outliers": outliers,
    "Band-passed as fMRI": band_passed,
    "Sparse spike trains": lambda rng: as_series((rng.random((SAMPLES, CHANNELS)) < 0.03) * 1.0),
    "Shared step up and down": lambda rng: as_series(
        plain(rng) + 3 * loadings(rng) * (abs(TIME - rng.uniform(300, 700)) < 150)
    ),
    "Twice-integrated": lambda rng: as_series(white(rng)[:300].cumsum(axis=0).cumsum(axis=0)),
}


def driven(
    rng: Generator, edges: list[tuple[list[int], int, Callable[..., float]]]
) -> tuple[Series, Array]:
    """Nine autoregressions. Each edge adds a function of its sources, each at a lag of 1 to 3."""
    values, truth = white(rng, 9), np.eye(9, dtype=bool)
    lags = [rng.integers(1, 4, len(sources)) for sources, _, _ in edges]
    for now in range(3, SAMPLES):
        values[now] += 0.4 * values[now - 1]
        for (sources, target, effect), lag in zip(edges, lags, strict=True):
            values[now, target] += effect(*values[now - lag, sources])
    for sources, target, _ in edges:
        truth[target, sources] = True
    return as_series(values), truth


def additive(rng: Generator) -> tuple[Series, Array]:
    effects = [lambda x: 0.7 * abs(x), lambda x: np.cos(1.5 * x), lambda x: 0.8 * np.tanh(2 * x)]
    return driven(rng, [([rng.integers(at)], at, effects[at % 3]) for at in range(1, 9)])


def products(rng: Generator) -> tuple[Series, Array]:
    pairs = {at: list(rng.choice(5, 2, replace=False)) for at in range(5, 9)}
    return driven(rng, [(pair, at, lambda x, y: 0.5 * x * y) for at, pair in pairs.items()])


def common_driver(rng: Generator) -> tuple[Series, Array]:
    """Channels that follow one driver at different lags, so that each foretells the others."""
    by_size = [([0], at, lambda x: 1.5 * abs(x)) for at in (3, 4, 5)]
    return driven(rng, by_size + [([1, 2], at, lambda x, y: x * y) for at in (6, 7, 8)])


def cointegrated(rng: Generator) -> tuple[Series, Array]:
    """Five random walks, each with a follower that closes a third of the distance each step."""
    values, truth = white(rng), np.eye(CHANNELS, dtype=bool)
    for now in range(1, SAMPLES):
        values[now] += values[now - 1]
        values[now, 5:] += (values[now - 1, :5] - values[now - 1, 5:]) / 3
    truth[np.arange(5, 10), np.arange(5)] = True
    return as_series(values), truth


def seeded(
    system: Callable[..., tuple[Series, Array]], samples: int
) -> Callable[[Generator], tuple[Series, Array]]:
    return lambda rng: system(samples, seed=rng.integers(2**31))


WITH_EDGES: dict[str, Callable[[Generator], tuple[Series, Array]]] = {
    "VAR(3)": seeded(simulate.var, 1000),
    "Cointegrated": cointegrated,
    "Additive non-linear": additive,
    "Pure products": products,
    "Non-linear common driver": common_driver,
    "VAR(3), T=200": seeded(simulate.var, 200),
    "VAR(3), T=100": seeded(simulate.var, 100),
    "Lorenz-96, T=250": seeded(simulate.lorenz96, 250),
}
