"""Train a range of members, block by block, and read off what each has learned."""

from functools import partial
from math import ceil

import torch
from torch import Tensor

from gccore.data.lagged import Lagged, Split
from gccore.networks import proximal, training
from gccore.networks.batches import DeviceRows
from gccore.networks.ensemble import Ensemble
from gccore.networks.families.network import Params
from gccore.networks.members import MemberRange, Members, Trained, block_of
from gccore.networks.recipe import TrainingRecipe
from gccore.networks.sizing import Sizing
from gccore.runtime import gpu, slices
from gccore.runtime.parallel import map_on_cores
from gccore.runtime.parts import Progress, cut


def train_members(
    members: MemberRange,
    recipe: TrainingRecipe,
    lagged: Lagged,
    split: Split,
    seed: int,
    device: str,
    progress: Progress,
) -> Trained:
    train = proximal.train if recipe.optimiser == "proximal" else training.train
    start, stop, sizing = members.start, members.stop, Sizing(recipe, len(split[0]))

    def train_block(block: tuple[int, int], report: Progress) -> Trained:
        # A CPU and a GPU lay out their state differently, so each goes on from its own.
        key = f"{device.partition(':')[0]} {block}"
        return slices.once(key, Trained, partial(learn, block, report))

    def learn(block: tuple[int, int], report: Progress) -> Trained:
        model = Ensemble(recipe, on_device(block_of(members, block, recipe), device))
        params = model.start(seed, data)
        train(model, params, data, fitted, seed, report)
        return _read_out(model, params, data, held_out)

    def in_turn(block: tuple[int, int]) -> Trained:
        before, count = block[0] - start, block[1] - block[0]
        return train_block(block, lambda done: progress((before + done * count) / (stop - start)))

    with gpu.using(device):
        data, size = DeviceRows.on(device, lagged), sizing.cpu_block()
        fitted, held_out = (torch.as_tensor(side, device=device) for side in split)
        if device == "cpu":
            blocks = map_on_cores(train_block, cut(start, stop, size), progress)
        elif recipe.layout.shared:
            blocks = gpu.halving(in_turn, start, stop, size, least=size)
        else:
            fitting = gpu.block_size(gpu.free_bytes(device), sizing.member_bytes())
            size = slices.once("block size", int, lambda: fitting)
            blocks = gpu.halving(in_turn, start, stop, size)
    return Trained.join(blocks)


def on_device(members: Members, device: str) -> Members:
    given = {name: it for name, it in vars(members).items() if it is not None}
    return Members(**{name: torch.as_tensor(it, device=device) for name, it in given.items()})


@torch.no_grad()
def _read_out(model: Ensemble, params: Params, data: DeviceRows, held_out: Tensor) -> Trained:
    weight = model.input_weight(params)
    batches = data.batches(held_out, model.recipe.batch_size)
    error = sum(model.error(params, weight, batch) * len(batch.inputs) for batch in batches)
    energy = weight.square().sum(dim=1)  # (member, lag, source)
    if (sources := model.members.sources) is not None:
        everywhere = energy.new_zeros(*energy.shape[:2], len(data.ranks))
        energy = everywhere.scatter_(2, sources[:, None].expand_as(energy), energy)
    sample = data.batch(held_out[:: ceil(len(held_out) / model.recipe.batch_size)])
    found = {
        "error": torch.as_tensor(error) / len(held_out),
        "baseline": data.values[held_out].square().mean(dim=0)[model.members.target],
        "scores": energy.sum(dim=1).sqrt(),
        "lag_scores": energy.sum(dim=2).sqrt(),
        "lags": energy.argmax(dim=1).add(1).short(),
    } | model.network.read_out(params, weight, sample.inputs)
    found["lags"] *= found["scores"] > 0
    return Trained(**{key: value.cpu().numpy() for key, value in found.items()})
