"""The network: from the evidence to each pair's odds, whatever the channels' number and order.

It is a function of its weights. They are NumPy's on a CPU, and torch's on a device or in training.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from gccore.base.arrays import Array
from gccore.base.placement import Placed, beside, contiguous, library

# What it also learns to tell of a recording. The names are those of the prior.
CONDITIONS = (
    "mixing",
    "reference",
    "average reference",
    "hum",
    "filter",
    "slow sampling",
    "interpolation",
    "hidden driver",
    "unmixing",
)
WIDTH, LAYERS, PATHS = 96, 5, 8
USUAL_ODDS = -2.0  # as a logit; the outputs start from here

Weights = dict[str, Placed]  # for each map, `.weight` is (output, input) and `.bias` is (output,)


class Logits(NamedTuple):
    # (recording, target, source, way): that neither acts directly on the other, that only the
    # source does, that only the target does, and that both do.
    ways: Placed
    conditions: Placed  # (recording, condition)


def forward(weights: Weights, pairs: Placed, channels: Placed, known: Placed) -> Logits:
    """The arrays are those of `Features` and `Known`, with a first axis for the recording.

    All are in single precision. Nothing normalises the state before the outputs, which would cap
    every probability.
    """
    by_channel = (
        _linear(weights, "channels.0", channels) + _linear(weights, "known", known)[:, None]
    )
    by_channel = _linear(weights, "channels.2", _silu(by_channel))
    hidden = _linear(weights, "pairs", library(pairs).concatenate([pairs, abs(pairs)], axis=-1))
    state = _linear(weights, "entry", _with_channels(hidden, by_channel))
    others = beside(pairs, 1 - np.eye(pairs.shape[1], dtype=np.float32)[:, :, None])
    others = library(state).asarray(others, dtype=state.dtype)
    for layer in range(LAYERS):
        state = state + _change(weights, f"layers.{layer}", state, others)
    odds = _linear(weights, "odds", _silu(_linear(weights, "exit", state)))
    summaries = (state * others).mean(axis=(1, 2))
    told = _linear(weights, "conditions.2", _silu(_linear(weights, "conditions.0", summaries)))
    usual = beside(pairs, np.full(1, USUAL_ODDS, np.float32))  # training's bfloat16 ends here
    one_way, link, both = (odds[..., at] + usual * (at == 0) for at in range(3))
    link, back = link + link.mT, one_way.mT
    ways = [0 * link, link + one_way, link + back, link + one_way + back + both + both.mT]
    return Logits(library(odds).stack(ways, axis=-1), told + usual)


def mean_logits(networks: Sequence[Weights], *inputs: Placed) -> Logits:
    """Networks that were trained apart err apart, most of all on data unlike the prior."""
    found = zip(*(forward(network, *inputs) for network in networks), strict=True)
    return Logits(*(sum(logits) / len(networks) for logits in found))


def probabilities(ways: Array) -> tuple[Array, Array]:
    """From the four ways' logits: that the source acts on the target, and that either does."""
    chances = softmax(ways.astype(float), axis=-1)
    edges = (chances[..., 1] + chances[..., 3]).clip(max=1)
    return edges, 1 - chances[..., 0]


def _change(weights: Weights, layer: str, state: Placed, others: Placed) -> Placed:
    """Each pair looks at its reverse, its row and column, and its paths through a third channel.

    state is (recording, target, source, unit). others is 0 on the diagonal, and else 1.
    """
    xp = library(state)
    seen = _layer_norm(state, weights[f"{layer}.norm.weight"], weights[f"{layer}.norm.bias"])
    seen *= others
    pooled = [pool(seen, axis=axis) for axis in (2, 1) for pool in (xp.mean, xp.amax)]
    pooled.append(xp.broadcast_to(pooled[0].mean(axis=1)[:, None], pooled[0].shape))
    by_channel = _linear(weights, f"{layer}.channel", xp.concatenate(pooled, axis=-1))
    legs = _sigmoid(_linear(weights, f"{layer}.legs", seen) + USUAL_ODDS) * others
    legs = contiguous(xp.moveaxis(legs, 3, 1))
    first, second = legs[:, :PATHS], legs[:, PATHS:]
    # A chain through a third channel, a shared source, and a shared target.
    paths = xp.concatenate([first @ second, first @ second.mT, first.mT @ second], axis=1)
    hidden = _linear(weights, f"{layer}.paths", xp.moveaxis(xp.log(1 + 4 * paths), 1, 3))
    hidden = hidden + _linear(weights, f"{layer}.pair", seen)
    hidden += _linear(weights, f"{layer}.reverse", seen).swapaxes(1, 2)
    return _linear(weights, f"{layer}.out", _with_channels(hidden, by_channel))


def _with_channels(hidden: Placed, by_channel: Placed) -> Placed:
    """Add to each pair one half of its target's units and the other of its source's; activate."""
    hidden += by_channel[:, :, None, : hidden.shape[-1]]
    hidden += by_channel[:, None, :, hidden.shape[-1] :]
    return _silu(hidden)


def _linear(weights: Weights, name: str, inputs: Placed) -> Placed:
    outputs = inputs.reshape(-1, inputs.shape[-1]) @ weights[f"{name}.weight"].T
    if f"{name}.bias" in weights:
        outputs += weights[f"{name}.bias"]
    return outputs.reshape(*inputs.shape[:-1], -1)


# NumPy lacks these three of torch's functions.


def _sigmoid(values: Placed) -> Placed:
    if not isinstance(values, np.ndarray):
        return values.sigmoid()
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-values))  # many times faster than SciPy's


def _silu(values: Placed) -> Placed:
    """It may take the values over."""
    if not isinstance(values, np.ndarray):
        return library(values).nn.functional.silu(values)
    with np.errstate(over="ignore"):
        below = np.negative(values)
        values /= np.add(np.exp(below, out=below), 1, out=below)
    return values


def _layer_norm(state: Placed, gain: Placed, bias: Placed) -> Placed:
    if not isinstance(state, np.ndarray):
        return library(state).nn.functional.layer_norm(state, (WIDTH,), gain, bias)
    scaled = state - state @ np.full((WIDTH, 1), 1 / WIDTH, np.float32)
    scaled *= (np.vecdot(scaled, scaled)[..., None] / WIDTH + 1e-5) ** -0.5
    scaled *= gain
    scaled += bias
    return scaled
