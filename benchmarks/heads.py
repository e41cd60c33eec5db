"""Simulated EEG: six rhythms among background activity, seen through MNE's sphere model."""

from functools import cache
from typing import NamedTuple

import mne
import numpy as np
from numpy.random import Generator
from scipy import fft, optimize, signal

from benchmarks.kinds.pieces import wandering
from gccore.base.arrays import Array
from gccore.data.series import Series

RATE, SOURCES, EDGES, BACKGROUND, BURN_IN = 250, 6, 4, 200, 500
TEN_TWENTY = "Fp1 Fp2 F7 F3 Fz F4 F8 T7 C3 Cz C4 T8 P7 P3 Pz P4 P8 O1 O2"
ALIKE = 0.8  # the correlation from which a component's pattern stands for a source's


class Head(NamedTuple):
    series: Series
    patterns: Array  # (source, sensor)
    edges: Array  # (target, source)


@cache
def lead_field(sensors: int) -> tuple[list[str], Array]:
    """The names of 19, 32 or 64 sensors, and the fields (place, orientation, sensor) of dipoles."""
    cap = mne.channels.make_standard_montage(f"biosemi{max(sensors, 32) if sensors != 19 else 64}")
    info = mne.create_info(TEN_TWENTY.split() if sensors == 19 else cap.ch_names, RATE, "eeg")
    with mne.use_log_level("error"):
        sphere = mne.make_sphere_model((0, 0, 0.04), 0.095)
        grid = mne.setup_volume_source_space(pos=12, sphere=sphere, mindist=8, exclude=40)
        forward = mne.make_forward_solution(info.set_montage(cap), None, grid, sphere)
    fields = forward["sol"]["data"].T.reshape(-1, 3, sensors)
    return info.ch_names, fields[forward["source_rr"][:, 2] > 0.03]


def simulate(
    rng: Generator,
    sensors: int,
    coupled: bool = True,
    samples: int = 15_000,
    bursts: bool = True,
    ratio: float = 4.0,
) -> Head:
    """`ratio` is the rhythms' power at the sensors over the background's.

    Without `bursts` the rhythms are Gaussian, which ICA alone cannot tell apart.
    """
    names, fields = lead_field(sensors)
    places = rng.choice(len(fields), SOURCES + BACKGROUND, replace=False)
    patterns = np.einsum("po,pos->ps", rng.normal(size=(len(places), 3)), fields[places])
    patterns[:SOURCES] /= np.linalg.norm(patterns[:SOURCES], axis=1, keepdims=True)
    rhythms, edges = _rhythms(rng, samples, coupled, bursts)
    pink = fft.rfft(rng.normal(size=(BACKGROUND, samples))) / np.sqrt(fft.rfftfreq(samples) + 0.004)
    ours, rest = rhythms @ patterns[:SOURCES], fft.irfft(pink, samples).T @ patterns[SOURCES:]
    values = np.sqrt(ratio) * ours / ours.std() + rest / rest.std()
    values += 0.1 * rng.normal(size=values.shape)
    return Head(Series(values, (*names,), sampling_rate=RATE), patterns[:SOURCES], edges)


def _rhythms(rng: Generator, samples: int, coupled: bool, bursts: bool) -> tuple[Array, Array]:
    shape, edges = (BURN_IN + samples, SOURCES), np.zeros((SOURCES, SOURCES), dtype=bool)
    edges[(*np.array(np.tril_indices(SOURCES, -1))[:, rng.permutation(15)[:EDGES]],)] = coupled
    values = rng.normal(size=shape)
    if bursts:
        values = rng.laplace(size=shape) * np.exp(0.3 * wandering(rng, shape, 0.99))
    for node in range(SOURCES):
        drive = values[:, node] / values[:, node].std()
        for source in np.flatnonzero(edges[node]):
            late = np.roll(values[:, source], rng.integers(1, 6))
            drive += rng.choice([-1, 1]) * rng.uniform(0.4, 0.8) * late
        radius, angle = rng.uniform(0.8, 0.95), 2 * np.pi * rng.uniform(6, 30) / RATE
        ringing = signal.lfilter([1], [1, -2 * radius * np.cos(angle), radius**2], drive)
        values[:, node] = ringing / ringing.std()
    return values[BURN_IN:], edges


def true_edges(head: Head, patterns: Array) -> Array:
    """(target, source) among components with those patterns. Each source goes to one at most.

    A component that stands for no source has no true edge.
    """
    likeness = np.abs(np.corrcoef(head.patterns, patterns)[:SOURCES, SOURCES:])
    sources, components = optimize.linear_sum_assignment(likeness, maximize=True)
    found = likeness[sources, components] >= ALIKE
    sources, components = sources[found], components[found]
    edges = np.zeros((len(patterns), len(patterns)), dtype=bool)
    edges[np.ix_(components, components)] = head.edges[np.ix_(sources, sources)]
    return edges
