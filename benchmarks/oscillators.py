"""Autoregressions with rhythms, and their exact Granger causality by the textbook's long way."""

import numpy as np
from numpy.random import Generator
from scipy import linalg, signal

from gccore.base.arrays import Array
from gccore.data.series import Series

RATE, SETTLING = 250, 500


def resonators(hertz: list[float], radius: float | Array = 0.9, order: int = 3) -> Array:
    """The coefficients (lag - 1, target, source) of channels that ring, and are not yet joined."""
    weights = np.zeros((order, len(hertz), len(hertz)))
    weights[0] = np.diag(2 * radius * np.cos(2 * np.pi * np.array(hertz) / RATE))
    weights[1] = np.diag(-np.square(radius) * np.ones(len(hertz)))
    return weights


def chain() -> Array:
    """0 rings at 10 Hz and drives 1, which drives 2. Channel 3 is apart."""
    weights = resonators([10, 25, 40, 18], np.array([0.95, 0.6, 0.5, 0.8]))
    weights[1, 1, 0], weights[2, 2, 1] = 0.08, 0.25
    return weights


def run(rng: Generator, weights: Array, samples: int, noise: Array | None = None) -> Array:
    order, channels, _ = weights.shape
    values = rng.normal(size=(samples + SETTLING, channels))
    if noise is not None:
        values = values @ np.linalg.cholesky(noise).T
    oldest_first = np.hstack(weights[::-1])
    for now in range(order, len(values)):
        values[now] += oldest_first @ values[now - order : now].ravel()
    return values[SETTLING:]


def as_recording(values: Array) -> Series:
    return Series(values, tuple(f"x{at}" for at in range(values.shape[1])), sampling_rate=RATE)


def mixed(values: Array) -> Array:
    """Each sensor hears 0.4 of its neighbours, and 0.15 of the next, over some noise of its own."""
    apart = np.abs(np.subtract.outer(*[np.arange(values.shape[1])] * 2))
    return (
        values / values.std(axis=0) @ np.select([apart < 1, apart < 2, apart < 3], [1, 0.4, 0.15])
    )


def band_passed(values: Array) -> Array:
    sections = signal.butter(4, [1, 40], "bandpass", fs=RATE, output="sos")
    return np.asarray(signal.sosfiltfilt(sections, values, axis=0))


def exact(
    weights: Array, noise: Array, source: list[int], target: list[int], cycles: Array
) -> tuple[float, Array]:
    """The strength and the spectrum, from the whole state space (Barnett and Seth 2015)."""
    order, channels, _ = weights.shape
    output, states = np.hstack(weights), order * channels
    companion, gain = (
        np.vstack([output, np.eye(states - channels, states)]),
        np.eye(states, channels),
    )
    rest = [*target, *(at for at in range(channels) if at not in (*source, *target))]
    seen, own, between = output[rest], noise[np.ix_(rest, rest)], gain @ noise[:, rest]
    error = linalg.solve_discrete_are(companion.T, seen.T, gain @ noise @ gain.T, own, s=between)
    reduced = seen @ error @ seen.T + own
    reduced_gain = (companion @ error @ seen.T + between) @ np.linalg.inv(reduced)
    ours, size = np.ix_(target, target), len(target)
    partial = noise - noise[:, target] @ np.linalg.solve(noise[ours], noise[target])
    whole, spectrum = np.linalg.det(reduced[:size, :size]), []
    for turn in np.exp(2j * np.pi * cycles):
        shift = turn * np.eye(states) - companion
        transfer = np.eye(channels) + output @ np.linalg.solve(shift, gain)
        whitening = np.eye(len(rest)) - seen @ np.linalg.solve(
            shift + reduced_gain @ seen, reduced_gain
        )
        rows = (whitening @ transfer[rest])[:size]
        left = np.linalg.det(reduced[:size, :size] - rows @ partial @ rows.conj().T).real
        spectrum.append(np.log(whole / left))
    return float(np.log(whole / np.linalg.det(noise[ours]))), np.array(spectrum)
