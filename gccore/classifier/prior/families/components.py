"""Sources as an unmixing estimates them from a scalp: by ICA, or by an orthogonalised inverse.

Such channels are uncorrelated, and yet each holds some of many sources. An edge joins two of them
only if each is mostly one source, and those two sources have it.
"""

import numpy as np
from numpy.random import Generator
from scipy import fft

from gccore.base.arrays import Array
from gccore.classifier.prior import draws
from gccore.classifier.prior.conditions.unmixing import as_estimates, whitening
from gccore.classifier.prior.draws import chance, log_uniform, standard
from gccore.classifier.prior.families.scalp import draw_dipoles, draw_lead_field
from gccore.classifier.prior.graphs import draw_graph, without_loops
from gccore.classifier.prior.system import SHARED_INPUT, System

MOST_FITTED_SAMPLES, ICA_STEPS = 3000, 12


def draw(rng: Generator, graph: Array) -> System:
    nodes, samples = len(graph), fft.next_fast_len(int(log_uniform(rng, 1500, 12_000)), real=True)
    count, strong = int(nodes * log_uniform(rng, 1, 3.5)) + 1, int(rng.integers(2, nodes + 1))
    sources = draw_dipoles(rng, samples, count)
    if chance(rng, 0.5):
        sources += draws.draw_background(rng, samples, count) * log_uniform(rng, 0.5, 5, count)
    bursts = draws.draw_smooth(rng, samples, count, log_uniform(rng, 10, 200))
    sources = standard(sources * np.exp(rng.uniform(0, 0.7) * chance(rng, 0.75) * bursts))
    among = np.zeros((count, count), dtype=bool)
    among[:strong, :strong], order = without_loops(draw_graph(rng, strong) & chance(rng, 0.75))
    gain, longest = log_uniform(rng, 0.25, 1.2), rng.choice([2, 5, 8])
    for target in order:
        for source in np.flatnonzero(among[target]):
            late = np.roll(sources[:, source], rng.integers(1, longest + 1))
            sources[:, target] = standard(sources[:, target] + rng.choice([-1, 1]) * gain * late)
    field = draw_lead_field(rng, int(nodes * rng.uniform(1, 2.5)), count)
    field[:, strong:] *= log_uniform(rng, 0.1, 1)
    sensors = sources @ field.T
    sensors += log_uniform(rng, 0.01, 0.3) * sensors.std() * rng.standard_normal(sensors.shape)
    if chance(rng, 0.75):
        values = _independent(rng, sensors @ np.linalg.eigh(sensors.T @ sensors)[1][:, -nodes:])
    else:  # a minimum-norm inverse, without its leaks at lag 0 (Colclough et al. 2015)
        gram = field @ field.T
        gram += log_uniform(rng, 1e-3, 0.3) * gram.diagonal().mean() * np.eye(len(gram))
        values = standard(sensors @ np.linalg.solve(gram, field[:, :nodes]))
        values = values @ whitening(rng, values)
    return as_estimates(System(sources, among), values).under("unmixing").under(SHARED_INPUT)


def _independent(rng: Generator, values: Array) -> Array:
    """FastICA (Hyvärinen 1999), on the values or on what an autoregression leaves of them."""
    fitted = standard(values)
    values = fitted.copy()
    if chance(rng, 0.35):
        past = np.hstack([values[2:-1], values[1:-2], values[:-3]])
        fitted = values[3:] - past @ np.linalg.solve(past.T @ past, past.T @ values[3:])
    white = whitening(rng, fitted)
    fitted = (fitted[:: -(-len(fitted) // MOST_FITTED_SAMPLES)] @ white).astype(np.float32)
    turn = np.linalg.qr(rng.standard_normal(white.shape))[0].astype(np.float32)
    for _ in range(ICA_STEPS):
        bent = np.tanh(fitted @ turn)
        left, _, right = np.linalg.svd(fitted.T @ bent - turn * (1 - bent**2).sum(axis=0))
        turn = left @ right
    return np.asarray(values @ white @ turn)
