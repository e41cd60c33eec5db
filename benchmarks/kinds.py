"""Kinds of data that mislead a test of edges. They share no code with the classifier's prior.

`make(rng)` gives a series and its truth, and `make(rng, coupled=False)` the same kind with no edge.
The truth is (target, source): 1 for an edge, 0 for none, and NaN for a pair that is not scored,
as the diagonal never is.
"""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy import optimize, signal, stats
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning

from benchmarks import recordings
from benchmarks.recordings import Made
from benchmarks.systems import as_series
from gccore.base.arrays import Array
from gccore.data.series import Series

Pairs = Iterable[tuple[int, int]]  # each is (source, target)

FIRST_TO_SECOND = ((0, 1),)


def graph(channels: int, edges: Pairs, coupled: bool, unscored: Pairs = ()) -> Array:
    """The truth of a system. Without coupling it has no edge, and every pair is scored."""
    truth = np.zeros((channels, channels))
    if coupled:
        for source, target in unscored:
            truth[target, source] = np.nan
        for source, target in edges:
            truth[target, source] = 1
    np.fill_diagonal(truth, np.nan)
    return truth


def autoregression(drive: Array, memory: float, axis: int = 0) -> Array:
    return np.asarray(signal.lfilter([1], [1, -memory], drive, axis=axis))


def wandering(rng: Generator, shape: int | tuple[int, ...], memory: float) -> Array:
    """Independent autoregressions along the first axis, with a variance of 1 from the start."""
    shocks = rng.normal(size=shape)
    shocks[1:] *= np.sqrt(1 - memory**2)
    return autoregression(shocks, memory)


def delayed(values: Array, lag: int = 1) -> Array:
    """Later by `lag` samples, with the first sample held until then."""
    return values[np.maximum(np.arange(len(values)) - lag, 0)]


def switching(rng: Generator, samples: int, on: float, off: float) -> Array:
    """1 and 0 by turns, in spells of random length whose means are `on` and `off` samples."""
    turns = int(3 * samples / (on + off)) + 10
    ends = rng.geometric([1 / off, 1 / on], (turns, 2)).cumsum()
    return np.asarray(np.searchsorted(ends, np.arange(samples), "right") % 2 * 1.0)


def sampled(values: Array, rate: float) -> Series:
    return replace(as_series(values), sampling_rate=rate)


def _dated(values: Array, first: str, step: int) -> Series:
    """`step` counts months if `first` is a month, and days if it is a day."""
    dates = np.datetime64(first) + step * np.arange(len(values))
    times = dates.astype("datetime64[s]").astype(float)
    return replace(as_series(values), times=times, dated=True)


def _one_edge(shocks: Array, effect: float | Array, memory: float = 0.5) -> Array:
    """Autoregressions, of which the first drives the second at a lag of 1."""
    values = autoregression(shocks, memory)
    values[:, 1] += autoregression(effect * delayed(values[:, 0]), memory)
    return values


def _tree(rng: Generator, nodes: int) -> list[tuple[int, int]]:
    """Each node but the first, after an earlier one that is its parent."""
    return [(int(rng.integers(node)), node) for node in range(1, nodes)]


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
    samples, edges = 8000, _tree(rng, 5)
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
    background = _one_edge(rng.normal(size=(response.size // 3, 3)), 0.25 * coupled)
    values = background.reshape(response.shape) + 5 * response
    return as_series(values), graph(3, FIRST_TO_SECOND, coupled)


def trial_gain(rng: Generator, coupled: bool = True) -> Made:
    return _on_background(rng, _evoked(rng, spread=0.55), coupled)


def trial_timing(rng: Generator, coupled: bool = True) -> Made:
    return _on_background(rng, _evoked(rng, jitter=6), coupled)


def wrapped_phases(rng: Generator, coupled: bool = True) -> Made:
    """Four noisy oscillators. The first pulls the second, which is faster, towards its phase."""
    speeds = np.array([0.68, 0.85, 0.31, 0.31]) + rng.normal(0, 0.02, 4)
    phases = rng.normal(speeds, 0.2, (1000, 4))
    phases[0] = rng.uniform(-np.pi, np.pi, 4)
    for now in range(1, len(phases)):
        last = phases[now - 1]
        phases[now] += last
        phases[now, 1] += 0.22 * coupled * np.sin(last[0] - last[1])
    return as_series((phases + np.pi) % (2 * np.pi) - np.pi), graph(4, FIRST_TO_SECOND, coupled)


def level_shifts(rng: Generator, coupled: bool = True) -> Made:
    """Three levels shift two samples apart, in any order, and a fourth well before them."""
    breaks = rng.integers(120, 180) + np.array([*rng.permutation([0, 2, 4]), -40])
    values = _one_edge(rng.normal(size=(300, 4)), 0.5 * coupled)
    values += 6 * (np.arange(300)[:, None] >= breaks)
    return as_series(values), graph(4, FIRST_TO_SECOND, coupled)


def mistyped(rng: Generator, coupled: bool = True) -> Made:
    """The source and the target each have one slipped decimal point."""
    values = 50 + _one_edge(rng.normal(size=(200, 3)), 0.5 * coupled)
    values[rng.choice(200, 2, replace=False), [0, 1]] *= 10
    return as_series(values), graph(3, FIRST_TO_SECOND, coupled)


def volatility_spillover(rng: Generator, coupled: bool = True) -> Made:
    """GARCH returns. The square of the first adds to the next variance of the second."""
    returns, variance = rng.normal(size=(1500, 3)), np.ones(3)
    for today in returns:
        today *= np.sqrt(variance)
        variance = 0.2 + 0.1 * today**2 + 0.7 * variance
        variance[1] += 0.5 * coupled * today[0] ** 2
    return as_series(returns), graph(3, FIRST_TO_SECOND, coupled)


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


def sparse_counts(rng: Generator, coupled: bool = True) -> Made:
    """104 weeks of a common illness and two rare ones, of which the last follows the common one."""
    common = rng.poisson(np.exp(1.45 + 0.75 * wandering(rng, 104, 0.75)))
    rate = 0.05 + 0.1 * delayed(common) if coupled else np.full(104, 0.6)
    counts = np.column_stack([common, rng.poisson(0.4, 104), rng.poisson(rate)])
    return as_series(counts * 1.0), graph(3, [(0, 2)], coupled)


def _held(rng: Generator, offers: Array, stay: float) -> Array:
    """At each sample the last value stays with probability `stay`, or else the offer is taken."""
    taken = np.where(rng.random(len(offers)) < stay, 0, np.arange(len(offers)))
    return np.asarray(offers[np.maximum.accumulate(taken)])


def categorical_source(rng: Generator, coupled: bool = True) -> Made:
    """Six categories, coded 1 to 6, whose effects do not follow their codes."""
    category, drive = _held(rng, rng.integers(6, size=600), 0.6), rng.normal(size=(600, 3))
    effects = rng.choice([-1, 1]) * np.array([0, 1, -1, 1, -1, 0])
    drive[:, 0] += coupled * effects[delayed(category)]
    values = np.column_stack([category + 1, autoregression(drive, 0.5)])
    return as_series(values), graph(4, FIRST_TO_SECOND, coupled)


def categorical_target(rng: Generator, coupled: bool = True) -> Made:
    """The first channel sets the odds of six categories, in a way that does not follow codes."""
    values = autoregression(rng.normal(size=(600, 4)), 0.5)
    slopes = coupled * rng.choice([-1, 1]) * np.array([0, 1, -1, -1, 1, 0])
    appeal = delayed(values[:, :1]) * slopes + rng.gumbel(size=(600, 6))
    values[:, 1] = _held(rng, appeal.argmax(axis=1), 0.4) + 1
    return as_series(values), graph(4, FIRST_TO_SECOND, coupled)


def on_and_off(rng: Generator, coupled: bool = True) -> Made:
    """Six switches that are mostly off. Three follow another, within a few samples."""
    edges = [(0, 1), (1, 2), (3, 4)]
    values = np.column_stack([switching(rng, 2000, 25, 75) for _ in range(6)])
    for source, target in edges if coupled else ():
        follows = _held(rng, delayed(values[:, source], rng.integers(1, 4)), 0.4)
        values[:, target] = np.maximum(follows, switching(rng, 2000, 10, 400))
    return as_series(values), graph(6, edges, coupled)


def total_beside_parts(rng: Generator, coupled: bool = True) -> Made:
    """The last channel adds up the first three, before rounding. Edges into it are not scored."""
    parts = 5 * _one_edge(rng.normal(size=(300, 4)), 0.45 * coupled)
    values = 100 + np.column_stack([parts, parts[:, :3].sum(axis=1)])
    truth = graph(5, FIRST_TO_SECOND, coupled)
    truth[4] = np.nan
    return as_series(values.round(1)), truth


def shares(rng: Generator, coupled: bool = True) -> Made:
    """Six amounts as percentages of their sum.

    The driven amount is in every share's denominator, so the source's other edges are not scored.
    """
    amounts = np.exp(0.2 * _one_edge(rng.normal(size=(300, 6)), 0.5 * coupled))
    values = 100 * amounts / amounts.sum(axis=1, keepdims=True)
    unscored = [(0, target) for target in range(2, 6)]
    return as_series(values.round(2)), graph(6, FIRST_TO_SECOND, coupled, unscored)


def sign_flip(rng: Generator, coupled: bool = True) -> Made:
    effect = 0.65 * coupled * np.repeat(rng.permutation([1, -1]), 300)
    values = _one_edge(rng.normal(size=(600, 3)), effect, memory=0.4)
    return as_series(values), graph(3, FIRST_TO_SECOND, coupled)


def scaling_artefacts(rng: Generator, coupled: bool = True) -> Made:
    """In five short stretches every channel is 5 to 20 times as large."""
    gain = np.ones((1000, 1))
    for start in rng.integers(970, size=5):
        gain[start : start + rng.integers(10, 30)] = rng.uniform(5, 20)
    values = gain * _one_edge(rng.normal(size=(1000, 4)), 0.3 * coupled)
    return as_series(values), graph(4, FIRST_TO_SECOND, coupled)


def logistic_maps(rng: Generator, coupled: bool = True) -> Made:
    """Two noiseless maps, of which the second would be periodic alone, beside uniform noise."""
    values, growth = rng.random((400, 3)), rng.uniform([3.75, 3.15], [3.9, 3.3])
    values[0] = rng.uniform(0.2, 0.8, 3)
    for now in range(1, 400):
        last = values[now - 1, :2]
        values[now, :2] = last * (growth * (1 - last) - [0, 0.12 * coupled * last[0]])
    return as_series(values[100:].round(6)), graph(3, FIRST_TO_SECOND, coupled)


def quarterly(rng: Generator, coupled: bool = True) -> Made:
    """25 years of growth, unemployment, inflation and an interest rate, with correlated shocks."""
    effects = np.diag([0.35, 0.8, 0.7, 0.8])
    effects[[1, 3], [0, 2]] = coupled * np.array([-0.5, 0.4])
    values = 0.85 * rng.normal(size=(140, 4)) + rng.normal(size=(140, 1)) * [0.5, -0.5, 0.3, 0.3]
    for now in range(1, 140):
        values[now] += effects @ values[now - 1]
    values = values[40:] * [2, 0.4, 1, 0.6] + [2.5, 6, 3, 5]
    return _dated(values.round(2), "1995-01", 3), graph(4, [(0, 1), (2, 3)], coupled)


def seasonal_pair(rng: Generator, coupled: bool = True) -> Made:
    """One to three years of daily sunshine and temperature, each with a season of its own."""
    days = 365 * int(rng.integers(1, 4))
    year = 2 * np.pi * np.arange(days) / 365.25
    clear = stats.norm.cdf(wandering(rng, days, 0.45))
    usual = 200 - 130 * np.cos(year)
    sunshine = usual * (0.3 + 0.7 * clear)
    warming = 0.02 * coupled * delayed(sunshine - 0.65 * usual)
    weather = autoregression(warming + rng.normal(0, 1.8, days), 0.8)
    values = np.column_stack([sunshine, 10 - 9 * np.cos(year - 0.4) + weather])
    return _dated(values.round(1), "2015-01-01", 1), graph(2, FIRST_TO_SECOND, coupled)


def slow_plant(rng: Generator, coupled: bool = True) -> Made:
    """Three inputs are stepped. Each of three drifting outputs follows two, through two lags."""
    edges = [(0, 3), (1, 3), (1, 4), (2, 4), (2, 5), (0, 5)]
    inputs = [_held(rng, rng.normal(size=1000), 0.96) for _ in range(3)]
    outputs = 0.3 * wandering(rng, (1000, 3), 0.99) + rng.normal(0, 0.02, (1000, 3))
    for source, target in edges:
        moved = inputs[source] if coupled else _held(rng, rng.normal(size=1000), 0.96)
        moved = delayed(moved, rng.integers(1, 4))
        for memory in rng.uniform([0.85, 0.4], [0.94, 0.7]):
            moved = (1 - memory) * autoregression(moved, memory)
        outputs[:, target - 3] += rng.choice([-1, 1]) * rng.uniform(0.7, 1.3) * moved
    return sampled(np.column_stack([*inputs, outputs]), 0.1), graph(6, edges, coupled)


def drivers(rng: Generator, coupled: bool = True) -> Made:
    """Speeds of six cars at 10 Hz. Each driver closes the difference from the car ahead, about a
    second late (Chandler et al. 1958). Without coupling each follows a car that is not recorded.
    """
    speeds = np.zeros((3500, 6))
    for car in range(6):
        aim = speeds[:, car - 1] if coupled and car else 2 * wandering(rng, 3500, 0.997)
        reaction, sensitivity = int(rng.integers(6, 12)), rng.uniform(0.035, 0.05)
        feedback = np.r_[1, -1, np.zeros(reaction - 2), sensitivity]
        pedal = sensitivity * delayed(aim, reaction) + 0.012 * wandering(rng, 3500, 0.9)
        speeds[:, car] = signal.lfilter([1], feedback, pedal)
    measured = 20 + speeds[300:] + rng.normal(0, 0.01, (3200, 6))
    return sampled(measured, 10), graph(6, [(car, car + 1) for car in range(5)], coupled)


def services(rng: Generator, coupled: bool = True) -> Made:
    """Latencies of ten services, every five minutes. A caller waits for the services it calls.

    No effect lasts into the next sample, so a link between the right pair is a fair answer.
    """
    edges = [(called, caller) for caller, called in _tree(rng, 10)]
    load = 0.2 * wandering(rng, (600, 10), 0.4) + 0.2 * rng.exponential(size=(600, 10))
    latencies = rng.uniform(15, 30, 10) * np.exp(load)
    for source, target in reversed(edges) if coupled else ():
        latencies[:, target] += rng.uniform(0.6, 1) * latencies[:, source]
    return sampled(latencies, 1 / 300), graph(10, edges, coupled)


def genes(rng: Generator, coupled: bool = True) -> Made:
    """Ten genes under Hill kinetics, in 20 trials of 21 points, with noise in cell and assay.

    As in DREAM4, a third of the genes are pushed during the first half of each trial.
    """
    parents = np.array([0, *(parent for parent, _ in _tree(rng, 10))])
    regulated, represses = coupled & (np.arange(10) > 0), rng.random(10) < 0.4
    push = rng.uniform(-0.4, 0.6, (20, 10)) * (rng.random((20, 10)) < 1 / 3)
    level, decay, course = np.full((20, 10), 0.5), rng.uniform(0.08, 0.14, 10), []
    for step in range(-40, 105):
        bound = level[:, parents] ** 3 / (0.5**3 + level[:, parents] ** 3)
        making = np.where(regulated, 0.1 + 0.8 * np.where(represses, 1 - bound, bound), 0.5)
        making = (making + push * (0 <= step < 50)).clip(0.02)
        noise = 0.07 * np.sqrt(decay * (making + level)) * rng.normal(size=level.shape)
        level = (level + decay * (making - level) + noise).clip(0)
        course.append(level)
    values = np.stack(course[40::5], axis=1)
    values = (values + rng.normal(0, 0.025, values.shape)).clip(0)
    return as_series(values), graph(10, zip(parents[1:], range(1, 10), strict=True), coupled)


KINDS: dict[str, Callable[..., tuple[Series, Array]]] = {
    "fMRI": fmri,
    "ICA components": ica_components,
    "Orthogonalised sources": orthogonalised,
    "Evoked spikes of varying size": trial_gain_spikes,
    "Evoked responses of varying size": trial_gain,
    "Evoked responses of varying timing": trial_timing,
    "Wrapped phases": wrapped_phases,
    "Levels that shift together": level_shifts,
    "Mistyped values": mistyped,
    "Volatility spillover": volatility_spillover,
    "A slow rhythm sizes a fast one": phase_amplitude,
    "Counts that are mostly zero": sparse_counts,
    "Categories as the source": categorical_source,
    "Categories as the target": categorical_target,
    "On and off signals": on_and_off,
    "A total beside its parts": total_beside_parts,
    "Shares": shares,
    "An effect that changes sign": sign_flip,
    "Artefacts that scale every channel": scaling_artefacts,
    "Noiseless logistic maps": logistic_maps,
    "Short quarterly series": quarterly,
    "A pair with seasons": seasonal_pair,
    "A slow, smooth plant": slow_plant,
    "Human drivers": drivers,
    "Services within one sample": services,
    "Gene networks": genes,
}
