"""Unmixing sources that may drive each other.

Such sources are not independent, and ICA of their values would blend them. Their innovations are,
so ICA is run on the errors of a vector autoregression (Gómez-Herrero et al. 2008). It cannot tell
Gaussian innovations apart, and any blend of those would seem to be richly connected. So the
components are then turned to where the model has few edges too (after Haufe et al. 2010).
"""

import numpy as np
from numpy.random import Generator
from scipy import optimize

from gccore.base.arrays import Array
from gccore.linear.moments import Moments
from gccore.linear.spectral import geweke
from gccore.linear.spectral.autoregression import Autoregression
from gccore.linear.spectral.nodes import Nodes
from gccore.linear.spectral.signals import Signals
from gccore.unmixing.ica import independent_filters, some_rows

# These were tuned on simulated heads. A longer order blurs an edge among its idle lags. The floor
# is white noise, as a share of each channel's variance. It keeps the model from magnifying the
# frequencies that hold only the sensors' noise, or that a filter has emptied.
LONGEST_ORDER, FLOOR, MOST_STEPS = 5, 0.02, 100


def source_filters(values: Array, history: Array, rng: Generator) -> Array:
    """(source, channel), for values (sample, channel) of full rank that are 0 where missing.

    history is as a Series has it.
    """
    spreads = values[history >= 0].std(axis=0)
    signals, model = _autoregression(values / spreads, history)
    innovations = some_rows(model.innovations(signals.placed, signals.rows(model.order)))
    filters = independent_filters(innovations, rng)
    turn = _likeliest_turn(innovations @ filters.T, _z_scores(model, filters))
    return np.asarray(turn @ filters / spreads)


def usual_strength(values: Array, history: Array) -> float:
    """That of the median pair of channels, in nats, less what chance gives."""
    signals, model = _autoregression(values / values[history >= 0].std(axis=0), history)
    (strengths,) = geweke.strengths([model], signals.nodes)
    return float(np.nanmedian(strengths) - model.order / model.degrees_of_freedom)


def _autoregression(values: Array, history: Array) -> tuple[Signals, Autoregression]:
    channels = values.shape[1]
    nodes = Nodes([*np.arange(channels)[:, None]], np.eye(channels))
    signals = Signals(Moments(values, history), np.arange(len(values)), nodes, floor=FLOOR)
    order = signals.best_order(signals.longest_order(LONGEST_ORDER))
    return signals, Autoregression.of_gram(signals.gram(order), len(signals.rows(order)))


def _z_scores(model: Autoregression, filters: Array) -> Array:
    """(lag, target, source): the components' coefficients, over their usual standard errors."""
    patterns = np.linalg.inv(filters)
    errors = np.linalg.cholesky(model.uncertainty(patterns.T[:, :, None]).mean(axis=0))
    coefficients = filters @ model.coefficients.swapaxes(0, 1) @ patterns
    return np.tensordot(np.linalg.inv(errors), coefficients, 1)


def _likeliest_turn(innovations: Array, z_scores: Array) -> Array:
    """The rotation under which the innovations are least Gaussian and the edges fewest.

    The loss is a negative log posterior. An innovation's density departs from the normal by as
    much of log cosh as fits it, and a pair's coefficients have a prior with heavy tails.
    """
    (rows, count), scale = innovations.shape, 2 * len(z_scores)
    bent = np.tanh(innovations)
    along = (bent * innovations).mean(axis=0)
    weights = ((1 - bent**2).mean(axis=0) - along) / ((bent**2).mean(axis=0) - along**2 + 1e-6)
    innovations, weights = innovations.astype(np.float32), weights.astype(np.float32)
    upper, identity = np.triu_indices(count, 1), np.eye(count)

    def turned(angles: Array) -> Array:
        """Cayley's transform, which is smooth and has a simple gradient."""
        skew = np.zeros((count, count))
        skew[upper] = angles
        return 2 * np.linalg.inv(identity - (skew - skew.T) / 2) - identity

    def loss(angles: Array) -> tuple[float, Array]:
        turn = turned(angles)
        ours, edges = innovations @ turn.T.astype(np.float32), turn @ z_scores @ turn.T
        bent, sizes = np.tanh(ours), np.square(edges).sum(axis=0) * (1 - identity) / scale
        log_cosh = np.abs(ours) - np.log(1 + np.abs(bent))
        value = log_cosh.sum(axis=0, dtype=float) @ weights
        value += scale / 2 * np.log1p(sizes).sum()
        pulls = edges * (1 - identity) / (1 + sizes)
        slope = weights[:, None] * (bent.T @ ours) + (pulls @ edges.mT + pulls.mT @ edges).sum(0)
        half = (turn + identity).T / 2
        slope = half @ slope @ turn @ half
        return value / rows, (slope - slope.T)[upper] / rows

    options = {"maxiter": MOST_STEPS, "ftol": 1e-9, "gtol": 1e-6}
    start = np.zeros(len(upper[0]))
    return turned(optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x)
