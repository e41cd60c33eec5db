"""Train a part's members, block by block, and read off what each has learned."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from gccore.design import Design
from gccore.lagged import Lagged
from gccore.models.model import Members, Model, build_network
from gccore.models.network import Params
from gccore.parts import Output, Part, block_size, cut
from gccore.recipe import Recipe
from gccore.series import Array
from gccore.training import train

Progress = Callable[[float], None]

GPU_BLOCKS = 32  # CPU blocks that a GPU trains as one


def train_part(
    part: Part,
    recipe: Recipe,
    lagged: Lagged,
    split: tuple[Array, Array],
    device: torch.device,
    progress: Progress,
) -> Output:
    design = Design.on(device, lagged)
    training, held_out = (torch.as_tensor(rows, device=device) for rows in split)
    if part.task == "final":
        training = torch.as_tensor(lagged.rows, device=device)
    seed = int(np.random.SeedSequence([recipe.seed, part.restart]).generate_state(1)[0])
    size = block_size(recipe, len(design.ranks), len(lagged.rows))
    blocks = cut(part.start, part.stop, size if device.type == "cpu" else size * GPU_BLOCKS)
    done, lock, abandoned = 0.0, threading.Lock(), threading.Event()

    def tick(share: float) -> None:
        nonlocal done
        if abandoned.is_set():
            raise CancelledError
        with lock:
            done += share / len(blocks)
            progress(min(done, 1.0))

    def train_block(block: tuple[int, int]) -> Output:
        model = Model(recipe, build_network(recipe), _members(part, block, recipe, design))
        params = model.start(seed, design.ranks)
        train(model, params, design, training, seed, tick)
        return _read_out(model, params, design, held_out)

    # A thread to a block, not threads within each product: the products are small, and the
    # result does not depend on the number of cores.
    threads = torch.get_num_threads()
    pool = ThreadPoolExecutor(threads if device.type == "cpu" else 1, initializer=_set_up_thread)
    try:
        outputs = list(pool.map(train_block, blocks))
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
    return {key: np.concatenate([output[key] for output in outputs]) for key in outputs[0]}


def _set_up_thread() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # saturated units make denormals, which are slow


def _members(part: Part, block: tuple[int, int], recipe: Recipe, design: Design) -> Members:
    channels, device = len(design.ranks), design.values.device
    member = torch.arange(*block, device=device)
    target = member % channels
    rate, penalty = torch.tensor(recipe.grid, device=device)[part.point + member // channels].T
    if recipe.paper:  # it averages the error over the targets, but sums the penalty
        penalty = penalty * channels
    prior = torch.ones(len(member), channels, device=device)
    allowed = None
    if part.task == "own_past":
        allowed = (target[:, None] == torch.arange(channels, device=device))[:, None].float()
    return Members(target, rate, penalty, prior, allowed)


@torch.no_grad()
def _read_out(model: Model, params: Params, design: Design, held_out: Tensor) -> Output:
    weight = model.input_weight(params)
    batches = design.batches(held_out, model.recipe.batch_size)
    errors = [model.error(params, weight, *batch) * len(batch[0]) for batch in batches]
    energy = weight.square().sum(dim=1)  # (member, lag, source)
    found = {
        "error": torch.stack(errors).sum(dim=0) / len(held_out),
        "baseline": design.values[held_out[:, None], model.members.target].square().mean(dim=0),
        "scores": energy.sum(dim=1).sqrt(),
        "lag_scores": energy.sum(dim=2).sqrt(),
        "lags": energy.argmax(dim=1).add(1).short(),
    }
    if model.recipe.spec.network == "linear":
        strongest = energy.argmax(dim=1, keepdim=True)
        found["signs"] = weight[:, 0].gather(1, strongest).squeeze(1).sign().to(torch.int8)
    return {key: value.cpu().numpy() for key, value in found.items()}
