"""Training the network on a corpus. A run that is stopped goes on from its last checkpoint."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from gccore.base.placement import to_host
from gccore.classifier.known import Known
from gccore.classifier.network import CONDITIONS, LAYERS, PATHS, WIDTH, Weights, forward
from gccore.classifier.training.corpus import Shard
from gccore.classifier.training.muon import Muon
from gccore.classifier.training.revealing import reveal

RATE, DECAY, WARM_UP = 2e-3, 0.1, 200  # the last is in steps
FURTHER_RATE = 6e-4  # for a network that has been trained before
CONDITION_WEIGHT = 0.07  # in the loss, where the edges of one channel have 1
USUAL_WEIGHT = 1.3  # of a recording
DROPPED, NOISE = 0.05, 0.03  # a share of the features; and the spread added to the channels'
STEPS_PER_CHECKPOINT = 1000


def train_network(
    shards: Sequence[Path], epochs: int, number: int, start: Weights | None = None
) -> Weights:
    """One of the networks, on one core. Its number seeds its order of shards, and any new start."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # the gradients of sure pairs would make each step far slower
    checkpoint = shards[0].with_name(f"network-{number}-{len(shards)}-{epochs}.pt")
    for share, loss, network in train(shards, epochs, number, checkpoint, start):  # noqa: B007
        how = "from an earlier run" if np.isnan(loss) else f"with a loss of {loss:.4f}"
        print(f"{share:.0%} of network {number + 1} is trained, {how}.", flush=True)
    return network


def train(
    shards: Sequence[Path], epochs: int, seed: int, checkpoint: Path, start: Weights | None = None
) -> Iterator[tuple[float, float, Weights]]:
    """At each checkpoint, give the share that is done, the recent loss and the weights, NumPy's."""
    first, rate = Shard.load(shards[0]), FURTHER_RATE if start else RATE
    start = start or _random_weights(first.pairs.shape[-1], first.channels.shape[-1], seed)
    done, states = 0, []
    if checkpoint.exists():
        done, start, *states = torch.load(checkpoint, weights_only=True)
    network = {name: torch.as_tensor(it).clone().requires_grad_() for name, it in start.items()}
    optimisers = _optimisers(network)
    rng = np.random.default_rng(seed)
    order = np.concatenate([rng.permutation(len(shards)) for _ in range(epochs)])
    as_arrays = {name: to_host(it) for name, it in network.items()}  # they share their memory
    if done:
        for optimiser, state in zip(optimisers, states, strict=True):
            optimiser.load_state_dict(state)
        yield done / len(order), np.nan, as_arrays
    losses = []
    for step in range(done, len(order)):
        batch = _batch(Shard.load(shards[order[step]]), np.random.default_rng([seed, step]))
        loss = _loss(network, *batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.values(), 2.0)
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate * min((step + 1) / WARM_UP, 1 - step / len(order))
            with _fast_products():
                optimiser.step()
            optimiser.zero_grad()
        losses.append(loss.item())
        if (step + 1) % STEPS_PER_CHECKPOINT == 0 or step + 1 == len(order):
            draft = checkpoint.with_suffix(".draft")
            saved = {name: it.detach() for name, it in network.items()}
            torch.save([step + 1, saved, *(it.state_dict() for it in optimisers)], draft)
            draft.replace(checkpoint)
            yield (step + 1) / len(order), float(np.mean(losses)), as_arrays
            losses.clear()


def _random_weights(pair_features: int, channel_features: int, seed: int) -> Weights:
    """Uniform within 1 / sqrt(inputs), as `torch.nn.Linear` starts."""
    sizes = dict.fromkeys(("exit", "conditions.0"), (WIDTH, WIDTH)) | {
        "pairs": (2 * WIDTH, 2 * pair_features),
        "channels.0": (WIDTH, channel_features),
        "channels.2": (4 * WIDTH, WIDTH),
        "entry": (WIDTH, 2 * WIDTH),
        "odds": (3, WIDTH),
        "known": (WIDTH, len(Known._fields)),
        "conditions.2": (len(CONDITIONS), WIDTH),
    }
    weights: Weights = {}
    for layer in (f"layers.{at}" for at in range(LAYERS)):
        sizes |= {f"{layer}.{name}": (WIDTH, WIDTH) for name in ("pair", "reverse", "out")}
        sizes[f"{layer}.paths"], sizes[f"{layer}.legs"] = (WIDTH, 3 * PATHS), (2 * PATHS, WIDTH)
        sizes[f"{layer}.channel"] = (2 * WIDTH, 5 * WIDTH)
        weights |= {f"{layer}.norm.weight": np.ones(WIDTH), f"{layer}.norm.bias": np.zeros(WIDTH)}
    rng = np.random.default_rng(seed)
    for name, (outputs, inputs) in sizes.items():
        weights[f"{name}.weight"] = rng.uniform(-1, 1, (outputs, inputs)) / inputs**0.5
        # The channels' bias serves these.
        if not name.endswith(("pair", "reverse", "paths", "known")):
            weights[f"{name}.bias"] = rng.uniform(-1, 1, outputs) / inputs**0.5
    return {name: values.astype(np.float32) for name, values in weights.items()}


def _optimisers(network: Weights) -> list[torch.optim.Optimizer]:
    """Muon for the hidden matrices, and Adam with no decay for gains, biases and the outputs."""
    matrices: list[Tensor] = []
    others: list[Tensor] = []
    for values in network.values():
        hidden = values.ndim == 2 and min(values.shape) > 32
        (matrices if hidden else others).append(values)
    return [
        Muon(matrices, DECAY),
        torch.optim.AdamW(others, weight_decay=0.0, fused=True),
    ]


def _batch(shard: Shard, rng: np.random.Generator) -> list[Tensor]:
    """Each recording loses a few features, so that none is learnt by heart or trusted alone."""
    noisy = shard.channels + NOISE * rng.standard_normal(shard.channels.shape, np.float32)
    arrays = shard.pairs, noisy, *reveal(rng, shard.facts), shard.edges, shard.conditions
    pairs, channels, *rest = (torch.from_numpy(it).float() for it in arrays)
    for features in (pairs, channels.unsqueeze(1)):
        kept = rng.random((len(features), 1, 1, features.shape[-1])) > DROPPED
        features *= torch.from_numpy(kept / (1 - DROPPED)).float()
    return [pairs, channels, *rest]


def _loss(
    network: Weights,
    pairs: Tensor,
    channels: Tensor,
    known: Tensor,
    weights: Tensor,
    edges: Tensor,
    conditions: Tensor,
) -> Tensor:
    """Per channel, since a network's edges grow about as its channels do, and not as its pairs."""
    with _fast_products():
        logits = forward(network, pairs, channels, known)
    count, ways = edges.shape[1], (edges + 2 * edges.mT).long()
    by_pair = cross_entropy(logits.ways.movedim(3, 1), ways, reduction="none")
    told = binary_cross_entropy_with_logits(logits.conditions, conditions, reduction="none")
    losses = by_pair.triu(1).sum(dim=(1, 2)) / count + CONDITION_WEIGHT * told.sum(dim=1)
    return (losses * weights).mean() / USUAL_WEIGHT


def _fast_products() -> torch.autocast:
    """In bfloat16, on a CPU that has instructions for it."""
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())
