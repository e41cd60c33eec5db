"""Train a part's members, block by block, and read off what each has learned."""

from math import ceil

import numpy as np
import torch
from torch import Tensor

from gccore.data.lagged import Lagged
from gccore.data.series import Array
from gccore.networks import proximal, training
from gccore.networks.batches import Design
from gccore.networks.families.network import Params
from gccore.networks.model import Members, Model
from gccore.runtime import devices as gpu
from gccore.runtime.parallel import each
from gccore.runtime.parts import Output, Part, Progress, block_size, cut, member_bytes
from gccore.settings.recipe import Recipe


def train_part(
    part: Part,
    recipe: Recipe,
    lagged: Lagged,
    split: tuple[Array, Array],
    device: torch.device,
    progress: Progress,
) -> Output:
    seed, rows = recipe.seed_of(part.restart), len(split[0])
    train = proximal.train if recipe.optimiser == "proximal" else training.train

    def train_block(block: tuple[int, int], report: Progress) -> Output:
        model = Model(recipe, _members(part, block, recipe, device))
        params = model.start(seed, design)
        train(model, params, design, fitted, seed, report)
        return _read_out(model, params, design, held_out)

    def in_turn(block: tuple[int, int]) -> Output:
        before, share = block[0] - part.start, block[1] - block[0]
        return train_block(
            block, lambda done: progress((before + done * share) / (part.stop - part.start))
        )

    with gpu.using(device):
        design = Design.on(device, lagged)
        fitted, held_out = (torch.as_tensor(side, device=device) for side in split)
        size = block_size(recipe, rows)
        if device.type == "cpu":
            outputs = each(train_block, cut(part.start, part.stop, size), progress)
        elif recipe.spec.shared:
            outputs = gpu.halving(in_turn, part.start, part.stop, size, least=size)
        else:
            size = gpu.block_size(gpu.free_bytes(device), member_bytes(recipe, rows))
            outputs = gpu.halving(in_turn, part.start, part.stop, size)
    return {key: np.concatenate([output[key] for output in outputs]) for key in outputs[0]}


def _members(part: Part, block: tuple[int, int], recipe: Recipe, device: torch.device) -> Members:
    channels = len(recipe.channels)
    point, target = np.divmod(np.arange(*block), channels)
    rate, strength = np.array(recipe.grid)[part.point + point].T
    if recipe.paper:  # it averages the error over the targets, but sums the penalty
        strength = strength * channels
    ours = slice(block[0] - part.start, block[1] - part.start)
    if part.scales is not None:
        strength = strength * part.scales[ours]
    allowed, prior = recipe.priors.allowed(target), recipe.priors.penalty_weights(target)
    sources = None if part.sources is None else np.array(part.sources[ours])
    if sources is not None:
        allowed, prior = (np.take_along_axis(full, sources, 1) for full in (allowed, prior))
    allowed = allowed[:, None]
    if part.task == "own_past":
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
def _read_out(model: Model, params: Params, design: Design, held_out: Tensor) -> Output:
    weight = model.input_weight(params)
    batches = design.batches(held_out, model.recipe.batch_size)
    error = sum(model.error(params, weight, batch) * len(batch.inputs) for batch in batches)
    energy = weight.square().sum(dim=1)  # (member, lag, source)
    if (sources := model.members.sources) is not None:
        everywhere = energy.new_zeros(*energy.shape[:2], len(design.ranks))
        energy = everywhere.scatter_(2, sources[:, None].expand_as(energy), energy)
    sample = design.batch(held_out[:: ceil(len(held_out) / model.recipe.batch_size)])
    targets, places = model.members.target.unique(return_inverse=True)
    found = {
        "error": torch.as_tensor(error) / len(held_out),
        "baseline": design.values[held_out[:, None], targets].square().mean(dim=0)[places],
        "scores": energy.sum(dim=1).sqrt(),
        "lag_scores": energy.sum(dim=2).sqrt(),
        "lags": energy.argmax(dim=1).add(1).short(),
    } | model.network.read_out(params, weight, sample.inputs)
    found["lags"] *= found["scores"] > 0
    return {key: value.cpu().numpy() for key, value in found.items()}
