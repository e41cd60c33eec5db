"""Gene regulation: short time courses after a perturbation, with proteins that are not measured."""

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.base.jit import kernel
from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, log_uniform
from gccore.classifier.prior.graphs import regulated
from gccore.classifier.prior.system import System

STEPS_PER_SAMPLE = 5


def draw(rng: Generator, graph: Array) -> System:
    if graph.any() and chance(rng, 0.4 if len(graph) < 20 else 0.75):
        graph = regulated(rng, len(graph))
    (targets, sources), genes = np.nonzero(graph), len(graph)
    length, count = int(log_uniform(rng, 10, 40)), len(targets)
    trials = max(int(log_uniform(rng, 3 + genes / 8, 12 + genes)), -(-60 // length))
    pairs = np.column_stack([targets, sources])
    strengths = draws.draw_signs(rng, count, 0.55) * log_uniform(rng, 2, 8)
    strengths *= log_uniform(rng, 0.6, 1.6, count)
    # For each edge: its strength, and the threshold and steepness of its Hill function.
    thresholds, steepness = log_uniform(rng, 0.1, 0.8, count), rng.uniform(1, 4, count)
    hills = np.column_stack([strengths, thresholds, steepness])
    rates = log_uniform(rng, 0.5, 2, (2, genes)) * [[1], [log_uniform(rng, 0.5, 6)]]
    basal, step = rng.standard_normal(genes), log_uniform(rng, 3, 16) / length / STEPS_PER_SAMPLE
    still = np.zeros((1, 120, genes))
    rest = _run(np.full((1, genes), 0.5), still, still + basal, rates, pairs, hills, 0.15)[0, -1]

    starts, shape = np.tile(rest, (trials, 1)), (trials, length * STEPS_PER_SAMPLE, genes)
    drive, touched = np.full(shape, basal), rng.random(starts.shape) < rng.uniform(0.15, 1.2)
    if chance(rng, 0.55):  # a treatment changes some genes' transcription, and may be lifted
        lasts = int(shape[1] * rng.choice([0.3, 0.5, 0.5, 1]))
        drive[:, :lasts] += (touched * rng.normal(0, rng.uniform(1.5, 4), starts.shape))[:, None]
    else:
        shifts = touched * rng.normal(0, rng.uniform(0.2, 0.6), starts.shape)
        starts = (starts + shifts).clip(0.001, 1)
    kicks = rng.standard_normal(shape) * log_uniform(rng, 0.005, 0.15) * step**0.5
    values = _run(starts, kicks, drive, rates, pairs, hills, step)
    # Samples are even, or ever further apart.
    times = np.linspace(0, 1, length) ** (rng.uniform(1.2, 2) if chance(rng, 0.1) else 1)
    values = values[:, (times * (length - 1) * STEPS_PER_SAMPLE).round().astype(int)]
    values = values.reshape(-1, genes)
    error = log_uniform(rng, 0.01, 0.1) * (1 if chance(rng, 0.5) else 0.3 + 1.5 * values)
    values = values + error * rng.standard_normal(values.shape)
    return System(values.clip(0) if chance(rng, 0.5) else values, graph, trials)


@kernel
def _run(
    starts: Array, kicks: Array, drive: Array, rates: Array, pairs: Array, hills: Array, step: float
) -> Array:
    """(trial, step, gene): the mRNA. rates is (2, gene): the decay of mRNA, and of its protein."""
    levels = np.empty(kicks.shape)
    for trial in range(len(kicks)):
        rna, protein = starts[trial].copy(), starts[trial].copy()
        for now in range(kicks.shape[1]):
            levels[trial, now] = rna
            total = drive[trial, now].copy()
            for at in range(len(pairs)):
                bound = (protein[pairs[at, 1]] / hills[at, 1]) ** hills[at, 2]
                total[pairs[at, 0]] += hills[at, 0] * (bound / (1 + bound) - 0.5)
            for gene in range(len(rna)):
                protein[gene] += min(step * rates[1, gene], 1.0) * (rna[gene] - protein[gene])
                change = step * rates[0, gene] * (1 / (1 + np.exp(-total[gene])) - rna[gene])
                noise = kicks[trial, now, gene] * np.sqrt(rna[gene] + 0.05)
                rna[gene] = max(rna[gene] + change + noise, 1e-4)
    return levels
