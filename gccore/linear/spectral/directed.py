"""Partial directed coherence and the directed transfer function, which EEG papers report."""

import numpy as np

from gccore.base.arrays import Array
from gccore.linear.spectral.autoregression import Autoregression
from gccore.linear.spectral.nodes import Nodes


def directed(
    model: Autoregression, nodes: Nodes, units: Array, cycles: Array
) -> tuple[Array, Array]:
    """Each (target, source, frequency), as a magnitude from 0 to 1, among nodes of one channel.

    Both depend on the channels' scales, so the model is put back in their own `units`. With A the
    model's polynomial at a frequency, the first is |A| over the norm of its column (Baccalá and
    Sameshima 2001). The second is |A⁻¹| over the norm of its row (Kamiński and Blinowska 1991).
    """
    ours = np.concatenate(nodes.groups)
    by_lag = nodes.readout[ours] @ model.coefficients.swapaxes(0, 1) @ nodes.inverse[:, ours]
    delays = np.exp(-2j * np.pi * np.outer(cycles, np.arange(1, model.order + 1)))
    polynomial = np.eye(len(ours)) - np.tensordot(delays, by_lag, 1)
    scales = units[:, None] / units
    direct, total = (np.abs(it) * scales for it in (polynomial, np.linalg.inv(polynomial)))
    direct /= np.hypot.reduce(direct, axis=1, keepdims=True)
    total /= np.hypot.reduce(total, axis=2, keepdims=True)
    return direct.transpose(1, 2, 0), total.transpose(1, 2, 0)
