"""Train a range of members, block by block, and read off what each has learned."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial
from math import ceil

import numpy as np
import torch
from torch import Tensor

from gccore.base.arrays import Array
from gccore.data.lagged import Lagged, Split
from gccore.networks import proximal, training
from gccore.networks.batches import DeviceRows
from gccore.networks.families.network import Params
from gccore.networks.model import Members, Model
from gccore.networks.recipe import TrainingRecipe
from gccore.networks.sizing import Sizing
from gccore.runtime import devices, slices
from gccore.runtime.parallel import map_on_cores
from gccore.runtime.parts import Progress, cut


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


def train_members(
    members: MemberRange,
    recipe: TrainingRecipe,
    lagged: Lagged,
    split: Split,
    seed: int,
    device: torch.device,
    progress: Progress,
) -> Trained:
    train = proximal.train if recipe.optimiser == "proximal" else training.train
    start, stop, sizing = members.start, members.stop, Sizing(recipe, len(split[0]))

    def train_block(block: tuple[int, int], report: Progress) -> Trained:
        # A CPU and a GPU lay out their state differently, so each goes on from its own.
        return slices.once(f"{device.type} {block}", Trained, partial(learn, block, report))

    def learn(block: tuple[int, int], report: Progress) -> Trained:
        model = Model(recipe, block_of(members, block, recipe, device))
        params = model.start(seed, data)
        train(model, params, data, fitted, seed, report)
        return _read_out(model, params, data, held_out)

    def in_turn(block: tuple[int, int]) -> Trained:
        before, count = block[0] - start, block[1] - block[0]
        return train_block(block, lambda done: progress((before + done * count) / (stop - start)))

    with devices.using(device):
        data, size = DeviceRows.on(device, lagged), sizing.cpu_block()
        fitted, held_out = (torch.as_tensor(side, device=device) for side in split)
        if device.type == "cpu":
            blocks = map_on_cores(train_block, cut(start, stop, size), progress)
        elif sizing.network.shared:
            blocks = devices.halving(in_turn, start, stop, size, least=size)
        else:
            fitting = devices.block_size(devices.free_bytes(device), sizing.member_bytes())
            size = slices.once("block size", int, lambda: fitting)
            blocks = devices.halving(in_turn, start, stop, size)
    return Trained.join(blocks)


def block_of(
    members: MemberRange, block: tuple[int, int], recipe: TrainingRecipe, device: torch.device
) -> Members:
    """Some of a range's members, as the tensors that tell them apart."""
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

    def tensor(values: Array) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=device)

    return Members(
        torch.as_tensor(target, device=device),
        tensor(rate),
        tensor(strength),
        tensor(prior),
        None if allowed.all() else tensor(allowed),
        None if sources is None else torch.as_tensor(sources, device=device),
    )


@torch.no_grad()
def _read_out(model: Model, params: Params, data: DeviceRows, held_out: Tensor) -> Trained:
    weight = model.input_weight(params)
    batches = data.batches(held_out, model.recipe.batch_size)
    error = sum(model.error(params, weight, batch) * len(batch.inputs) for batch in batches)
    energy = weight.square().sum(dim=1)  # (member, lag, source)
    if (sources := model.members.sources) is not None:
        everywhere = energy.new_zeros(*energy.shape[:2], len(data.ranks))
        energy = everywhere.scatter_(2, sources[:, None].expand_as(energy), energy)
    sample = data.batch(held_out[:: ceil(len(held_out) / model.recipe.batch_size)])
    targets, places = model.members.target.unique(return_inverse=True)
    found = {
        "error": torch.as_tensor(error) / len(held_out),
        "baseline": data.values[held_out[:, None], targets].square().mean(dim=0)[places],
        "scores": energy.sum(dim=1).sqrt(),
        "lag_scores": energy.sum(dim=2).sqrt(),
        "lags": energy.argmax(dim=1).add(1).short(),
    } | model.network.read_out(params, weight, sample.inputs)
    found["lags"] *= found["scores"] > 0
    return Trained(**{key: value.cpu().numpy() for key, value in found.items()})
