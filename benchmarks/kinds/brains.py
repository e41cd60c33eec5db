"""Recordings of brains: fMRI, unmixed sources, evoked responses and rhythms."""

import warnings

import numpy as np
from numpy.random import Generator
from scipy import optimize, signal, stats
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning

from benchmarks import recordings
from benchmarks.kinds.pieces import (
    FIRST_TO_SECOND,
    delayed,
    graph,
    one_edge,
    random_tree,
    sampled,
    switching,
    wandering,
)
from benchmarks.recordings import Made
from benchmarks.systems import as_series
from gccore.base.arrays import Array


def fmri(rng: Generator, coupled: bool = True) -> Made:
    """Five regions of 50 subjects, scanned every 3 s, on NetSim's graph (Smith et al. 2011).

    Regions are active in rare bursts, so their skew shows the direction. The delay of the blood's
    response varies by region and subject, by more than the neural lag.
    """
    subjects, scans, per_scan, step = 50, 200, 12, 0.25
    edges, steps = [(0, 1), (1, 2), (2, 3), (0, 4), (3, 4)], (scans + 10) * per_scan
    bursts = [switching(rng, subjects * steps, 2.5 / step, 10 / step) for _ in range(5)]
    neural = np.reshape(bursts, (5, subjects, steps))
    for source, target in edges if coupled else ():
        weights = rng.normal(0.4, 0.1, (subjects, 1)).clip(0.2, 0.6)
        neural[target, :, 1:] += weights * neural[source, :, :-1]
    seconds, peaks = np.arange(0, 30, step), rng.normal(5, 0.5, (5, subjects, 1))
    response = stats.gamma.pdf(seconds, peaks) - stats.gamma.pdf(seconds, peaks + 10) / 6
    bold = signal.fftconvolve(neural, response, "valid", axes=2)[..., ::per_scan][..., :scans]
    bold += 0.35 * bold.std() * rng.normal(size=bold.shape)
    return sampled(bold.transpose(1, 2, 0), 1 / 3), graph(5, edges, coupled)


def _mvarica(rng: Generator, sensors: Array, components: int, order: int = 5) -> Array:
    """Unmixed by ICA of a VAR's errors on the principal components (Gómez-Herrero et al. 2008)."""
    centred = sensors - sensors.mean(axis=0)
    leading = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -components:]
    past = np.hstack([leading[order - lag : -lag] for lag in range(1, order + 1)])
    errors = leading[order:] - past @ np.linalg.solve(past.T @ past, past.T @ leading[order:])
    ica = FastICA(max_iter=40, random_state=int(rng.integers(2**31)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Gaussian components never settle
        ica.fit(errors)
    return np.asarray(leading @ ica.components_.T)


def ica_components(rng: Generator, coupled: bool = True) -> Made:
    """12 components of 20 sensors, over six rhythms with heavy tails and 30 background sources.

    Each rhythm is matched with one component. A component is not scored if it is a poor match, or
    if it is unmatched and still holds much of a rhythm.
    """
    samples, edges = 8000, random_tree(rng, 5)
    rhythms = rng.laplace(size=(samples, 6)) * np.exp(0.4 * wandering(rng, (samples, 6), 0.98))
    for node in range(6):
        drive = rhythms[:, node] / rhythms[:, node].std()
        if coupled and 0 < node < 5:
            drive += 0.5 * delayed(rhythms[:, edges[node - 1][0]], rng.integers(1, 4))
        radius, angle = rng.uniform(0.8, 0.9), 2 * np.pi * rng.uniform(0.12, 0.18)
        ringing = signal.lfilter([1], [1, -2 * radius * np.cos(angle), radius**2], drive)
        rhythms[:, node] = ringing / ringing.std()
    sensors = (3 if coupled else 1.2) * rhythms @ rng.normal(size=(6, 20))
    sensors += 0.6 * wandering(rng, (samples, 30), 0.85) @ rng.normal(size=(30, 20))
    components = _mvarica(rng, sensors + rng.normal(0, 0.3, sensors.shape), 12)
    likeness = np.abs(np.corrcoef(rhythms.T, components.T)[:6, 6:])
    matches = optimize.linear_sum_assignment(likeness, maximize=True)[1]
    truth = graph(12, [(matches[source], matches[target]) for source, target in edges], coupled)
    if coupled:
        unclear = likeness.max(axis=0) > 0.3
        unclear[matches] = likeness[np.arange(6), matches] < 0.8
        truth[unclear] = truth[:, unclear] = np.nan
    return as_series(components), truth


def orthogonalised(rng: Generator, coupled: bool = True) -> Made:
    """Rhythms that leak into neighbours, then made orthogonal (Colclough et al. 2015).

    The leaks are uneven, as orthogonalising would undo even ones exactly.
    """
    values, edges = recordings.rhythms(rng, 6 * coupled, recordings.SAMPLES)
    leaks = recordings.leaks(rng, np.eye(len(edges))) * rng.uniform(0.4, 1.6, edges.shape)
    np.fill_diagonal(leaks, 1)
    leaked = (values * rng.uniform(0.7, 1.4, len(edges))) @ leaks
    left, _, right = np.linalg.svd(leaked - leaked.mean(axis=0), full_matrices=False)
    series = sampled(left @ right * np.sqrt(len(values)), recordings.RATE)
    return series, graph(len(edges), np.argwhere(edges.T), coupled)


def _evoked(rng: Generator, spread: float = 0, jitter: float = 0) -> Array:
    """(40 trials, 100 samples, 3 channels). A trial's gain and delay are shared by its channels."""
    peaks = rng.permutation([38, 44, 50]) + rng.normal(0, jitter, (40, 1, 1))
    gains = rng.lognormal(-(spread**2) / 2, spread, (40, 1, 1))
    return np.asarray(gains * np.exp(-(((np.arange(100)[:, None] - peaks) / 7) ** 2) / 2))


def trial_gain_spikes(rng: Generator, coupled: bool = True) -> Made:
    rates = 0.1 + 1.75 * _evoked(rng, spread=0.55)
    counts = rng.poisson(rates)
    counts[:, 2:, 1] += rng.binomial(counts[:, :-2, 0], 0.3 * coupled)
    return as_series(counts * 1.0), graph(3, FIRST_TO_SECOND, coupled)


def _on_background(rng: Generator, response: Array, coupled: bool) -> Made:
    background = one_edge(rng.normal(size=(response.size // 3, 3)), 0.25 * coupled)
    values = background.reshape(response.shape) + 5 * response
    return as_series(values), graph(3, FIRST_TO_SECOND, coupled)


def trial_gain(rng: Generator, coupled: bool = True) -> Made:
    return _on_background(rng, _evoked(rng, spread=0.55), coupled)


def trial_timing(rng: Generator, coupled: bool = True) -> Made:
    return _on_background(rng, _evoked(rng, jitter=6), coupled)


def phase_amplitude(rng: Generator, coupled: bool = True) -> Made:
    """A rhythm at 6 Hz sets the size of one at 60 Hz, 12 ms later. Two more take no part."""
    values = rng.normal(size=(3000, 4))
    for node, (hertz, radius) in enumerate([(6, 0.97), (60, 0.85), (9, 0.95), (45, 0.85)]):
        drive = values[:, node]
        if node == 1:
            drive = drive * np.exp(0.3 * coupled * delayed(values[:, 0], 3))
        poles = [1, -2 * radius * np.cos(2 * np.pi * hertz / 250), radius**2]
        ringing = signal.lfilter([1], poles, drive)
        values[:, node] = ringing / ringing.std()
    return sampled(values[500:], 250), graph(4, FIRST_TO_SECOND, coupled)
