"""Systems with a known graph. Each gives a series and its truth, (target, source)."""

from collections.abc import Callable, Sequence

import numpy as np

from gccore.errors import InputError
from gccore.series import Array, Series

BURN_IN = 500
NOISE = 0.1


def var(
    samples: int = 1000, channels: int = 10, seed: int = 0, lags: Sequence[int] = (1, 2, 3)
) -> tuple[Series, Array]:
    """The paper's VAR: a channel follows itself and one other, equally at each of `lags`."""
    rng = np.random.default_rng(seed)
    truth = np.eye(channels, dtype=bool)
    target = np.arange(channels)
    truth[target, (target + rng.integers(1, channels, size=channels)) % channels] = True
    # Every row sums to 2, so the largest root r solves 2 · weight · Σ r^-lag = 1.
    weight = 1 / (2 * sum(0.97**-lag for lag in lags))
    values = rng.normal(scale=NOISE, size=(BURN_IN + samples, channels))
    for now in range(max(lags), len(values)):
        values[now] += weight * (truth @ values[now - np.array(lags)].sum(axis=0))
    return _series(values[BURN_IN:]), truth


def lorenz96(
    samples: int = 1000, channels: int = 20, seed: int = 0, forcing: float = 20, step: float = 0.1
) -> tuple[Series, Array]:
    """Equation 11, sampled every `step` time units, with noise on the observations."""
    if channels < 4:
        raise InputError("Lorenz-96 needs at least 4 channels.")
    rng = np.random.default_rng(seed)
    target = np.arange(channels)
    ahead, behind, two_behind = ((target + shift) % channels for shift in (1, -1, -2))

    def slope(state: Array) -> Array:
        return np.asarray((state[ahead] - state[two_behind]) * state[behind] - state + forcing)

    substeps = int(np.ceil(step * max(abs(forcing), 20) / 0.2))
    dt = step / substeps
    state = rng.normal(scale=0.01, size=channels)
    values = np.empty((BURN_IN + samples, channels))
    for now in range(len(values)):
        for _ in range(substeps):  # Runge-Kutta, fourth order
            k1 = slope(state)
            k2 = slope(state + dt / 2 * k1)
            k3 = slope(state + dt / 2 * k2)
            state = state + dt / 6 * (k1 + 2 * k2 + 2 * k3 + slope(state + dt * k3))
        values[now] = state
    truth = np.zeros((channels, channels), dtype=bool)
    truth[target, [target, ahead, behind, two_behind]] = True
    return _series(values[BURN_IN:] + rng.normal(scale=NOISE, size=(samples, channels))), truth


def rectified(samples: int = 1000, channels: int = 9, seed: int = 0) -> tuple[Series, Array]:
    """Edges that leave no linear trace: all but the first third follow |x| of one of that third."""
    rng = np.random.default_rng(seed)
    drivers = max(1, channels // 3)
    followers = np.arange(drivers, channels)
    source = rng.permutation(followers % drivers)
    lag = rng.integers(1, 4, size=len(followers))
    values = rng.normal(size=(BURN_IN + samples, channels))
    for now in range(3, len(values)):
        values[now] += 0.4 * values[now - 1]
        values[now, followers] += np.abs(values[now - lag, source])
    truth = np.eye(channels, dtype=bool)
    truth[followers, source] = True
    return _series(values[BURN_IN:]), truth


SYSTEMS: dict[str, Callable[..., tuple[Series, Array]]] = {
    "var": var,
    "lorenz96": lorenz96,
    "rectified": rectified,
}


def _series(values: Array) -> Series:
    return Series(values, tuple(f"x{index}" for index in range(values.shape[1])))
