"""Systems with a known graph. Each gives a series and its truth, (target, source)."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from gccore.base.arrays import Array
from gccore.base.errors import InputError
from gccore.data.series import Series
from gccore.evaluation import examples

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


def switching(
    samples: int = 12_000, channels: int = 12, seed: int = 0, states: int = 3, stretch: int = 200
) -> tuple[Series, Array]:
    """States that take turns, each with its own non-linear edges. The truth has a state axis."""
    rng = np.random.default_rng(seed)
    graphs = np.array([_acyclic(rng, channels, channels - 1) for _ in range(states)])
    turns = [rng.permutation(states) for _ in range(samples // stretch // states + 1)]
    state = np.concatenate(turns).repeat(stretch)[:samples]
    lag, shape = rng.integers(1, 3, graphs.shape), rng.integers(3, size=graphs.shape)
    weight = graphs * rng.choice([-0.7, 0.7], graphs.shape)
    values, source = rng.normal(size=(samples, channels)), np.arange(channels)
    for now in range(2, samples):
        past = values[now - lag[state[now]], source]
        curves = [np.tanh(2 * past), np.abs(past) - 1, np.maximum(past, 0) - 0.5]
        effects = np.choose(shape[state[now]], curves)
        values[now] += 0.3 * values[now - 1] + (weight[state[now]] * effects).sum(axis=1)
    return replace(_series(values), labels=state.astype(str)), graphs | np.eye(channels, dtype=bool)


def mixed(
    samples: int = 50_000, channels: int = 6, seed: int = 0, states: int = 2
) -> tuple[Series, Array]:
    """Trials of 100 samples, each a drifting blend of one hidden system of oscillators per state.

    No sample is in a pure state; its label is the strongest. The truth has a state axis.
    """
    rng, length = np.random.default_rng(seed), 100
    trials = max(1, samples // length)
    graphs = np.array([_acyclic(rng, channels, channels - 1) for _ in range(states)])
    radius, angle = 0.85, rng.uniform(0.2, 1.2, channels)
    delay = rng.integers(2, size=graphs.shape)
    by_lag = 0.3 * graphs * (delay == np.arange(2)[:, None, None, None])
    side = rng.choice([-1, 1], graphs.shape)  # an edge passes only its source's highs, or its lows
    hidden = rng.normal(size=(2 * length, trials, states, channels))
    for now in range(2, len(hidden)):
        hidden[now] += 2 * radius * np.cos(angle) * hidden[now - 1] - radius**2 * hidden[now - 2]
        for lag, weight in enumerate(by_lag, start=1):
            passed = side * np.maximum(side * hidden[now - lag][:, :, None, :], 0)
            hidden[now] += (weight * passed).sum(axis=3)
    first, last = rng.random((2, trials, states))
    weights = np.linspace(first, last, length)
    values = np.einsum("tns,tnsc->ntc", weights, hidden[length:]).reshape(-1, channels)
    series = replace(
        _series(values),
        trial_starts=tuple(range(0, len(values), length)),
        labels=weights.argmax(axis=2).T.ravel().astype(str),
    )
    return series, graphs | np.eye(channels, dtype=bool)


def _acyclic(rng: np.random.Generator, channels: int, edges: int) -> Array:
    graph, order = np.zeros((channels, channels), dtype=bool), rng.permutation(channels)
    later, earlier = rng.permutation(np.tril_indices(channels, -1), axis=1)[:, :edges]
    graph[order[later], order[earlier]] = True
    return graph


SYSTEMS: dict[str, Callable[..., tuple[Series, Array]]] = {
    "var": var,
    "lorenz96": lorenz96,
    "rectified": rectified,
    "switching": switching,
    "mixed": mixed,
    "eeg": examples.eeg,
    "genes": examples.genes,
    "economy": examples.economy,
    "plant": examples.plant,
}


def find_system(name: str) -> Callable[..., tuple[Series, Array]]:
    """One of SYSTEMS, or a draw from the classifier's prior, as `prior` or `prior-FAMILY`."""
    if name.partition("-")[0] == "prior":
        return partial(_from_the_prior, name.partition("-")[2])
    if name not in SYSTEMS:
        raise InputError(f"Unknown system {name!r}. Choose from {', '.join(SYSTEMS)}, prior.")
    return SYSTEMS[name]


def _from_the_prior(
    family: str, samples: int | None = None, channels: int = 10, seed: int = 0
) -> tuple[Series, Array]:
    from gccore.classifier.prior.catalog import FAMILIES  # it loads numba
    from gccore.classifier.prior.drawing import draw_system

    if family and family not in FAMILIES:
        raise InputError(f"The prior has no family {family!r}. It has {', '.join(FAMILIES)}.")
    if samples or not 4 <= channels <= 100:
        raise InputError("The prior draws its own number of samples, for 4 to 100 channels.")
    system, _ = draw_system(np.random.default_rng(seed), channels, family or None)
    starts = tuple(range(0, len(system.values), system.length))
    return replace(_series(system.values), trial_starts=starts), system.edges


def _series(values: Array) -> Series:
    return Series(values, tuple(f"x{index}" for index in range(values.shape[1])))
