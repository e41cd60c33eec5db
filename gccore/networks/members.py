"""Members to train, and what they learn. Each is one network: one target at one grid point."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from gccore.base.arrays import Array
from gccore.base.placement import Placed
from gccore.networks.recipe import TrainingRecipe


@dataclass(frozen=True)
class MemberRange:
    """Members `start` to `stop`. Member m is target m % nodes, at grid point point + m // nodes."""

    start: int
    stop: int
    point: int = 0
    own_past_only: bool = False  # each is blind to the other channels
    scales: list[float] | None = None  # each one's factor on the penalty
    sources: list[list[int]] | None = None  # the only ones that each sees


@dataclass(frozen=True, eq=False)
class Trained:
    """What members have learned. The first axis of each array is the member."""

    error: Array  # on the held-out rows
    baseline: Array  # the error of forecasting the mean there
    scores: Array  # (member, source)
    lag_scores: Array  # (member, lag)
    lags: Array  # (member, source), with 0 for a source that is not used
    signs: Array | None = None  # likewise, if the network can tell
    kernel: Array | None = None  # (member, input value), if the network has one

    @classmethod
    def join(cls, pieces: Sequence["Trained"], shape: tuple[int, ...] = (-1,)) -> "Trained":
        """All their members, in order, along axes of that shape."""
        joined = {}
        for field in fields(cls):
            if getattr(pieces[0], field.name) is not None:
                values = np.concatenate([getattr(piece, field.name) for piece in pieces])
                joined[field.name] = values.reshape(*shape, *values.shape[1:])
        return cls(**joined)


@dataclass(frozen=True, eq=False)
class Members:
    """What tells the members of a block apart. Each array's first axis is the member."""

    target: Placed
    learning_rate: Placed
    strength: Placed  # of the penalty
    prior: Placed  # (member, source): each source's weight in the penalty
    allowed: Placed = None  # (member, lag, source): 0 for an input that it must not see
    sources: Placed = None  # (member, source): the channels that it sees, if not all


def block_of(members: MemberRange, block: tuple[int, int], recipe: TrainingRecipe) -> Members:
    """Some of a range's members, as the arrays that tell them apart."""
    channels = len(recipe.nodes)
    point, target = np.divmod(np.arange(*block), channels)
    rate, strength = np.array(recipe.grid)[members.point + point].T
    if recipe.protocol.sums_penalties:
        strength = strength * channels
    ours = slice(block[0] - members.start, block[1] - members.start)
    if members.scales is not None:
        strength = strength * members.scales[ours]
    allowed, prior = recipe.priors.allowed(target), recipe.priors.penalty_weights(target)
    sources = None if members.sources is None else np.array(members.sources[ours])
    if sources is not None:
        allowed, prior = (np.take_along_axis(full, sources, 1) for full in (allowed, prior))
    allowed = allowed[:, None]
    if members.own_past_only:
        allowed = allowed & (target[:, None, None] == np.arange(channels))
    if len(recipe.lags) < recipe.max_lag:
        allowed = allowed & np.isin(np.arange(1, recipe.max_lag + 1), recipe.lags)[:, None]

    rate, strength, prior = (each.astype(np.float32) for each in (rate, strength, prior))
    mask = None if allowed.all() else allowed.astype(np.float32)
    return Members(target, rate, strength, prior, mask, sources)
