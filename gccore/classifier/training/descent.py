"""Training the network on a corpus. A run that is stopped goes on from its last checkpoint."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from gccore.classifier.network import Classifier
from gccore.classifier.training.corpus import Shard

BATCHES_PER_SHARD = 2
RATE, DECAY, WARM_UP = 2e-3, 0.1, 200  # the last is in steps
POLISHING_RATE = 1.5e-4
LINK_WEIGHT, CONDITION_WEIGHT = 0.2, 0.1  # in the loss, where the edges of one channel have 1
STEPS_PER_CHECKPOINT = 1000


def train(
    shards: Sequence[Path],
    epochs: int,
    seed: int,
    checkpoint: Path,
    start: Classifier | None = None,
) -> Iterator[tuple[float, float, Classifier]]:
    """At each checkpoint, give the share that is done, the recent loss and the network.

    A network that is given as the start is only polished, at a lower rate.
    """
    torch.manual_seed(seed)
    first = Shard.load(shards[0])
    rate = RATE if start is None else POLISHING_RATE
    network = start or Classifier(first.pairs.shape[-1], first.channels.shape[-1])
    optimisers = _optimisers(network)
    holders: list[Classifier | torch.optim.Optimizer] = [network, *optimisers]
    rng, batches = np.random.default_rng(seed), len(shards) * BATCHES_PER_SHARD
    order, done = np.concatenate([rng.permutation(batches) for _ in range(epochs)]), 0
    if checkpoint.exists():
        done, *states = torch.load(checkpoint, weights_only=True)
        for holder, state in zip(holders, states, strict=True):
            holder.load_state_dict(state)
        yield done / len(order), np.nan, network
    losses = []
    for step in range(done, len(order)):
        shard, part = divmod(order[step], BATCHES_PER_SHARD)
        batch = _batch(Shard.load(shards[shard]), part, np.random.default_rng([seed, step]))
        loss = _loss(network, *batch)
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate * min((step + 1) / WARM_UP, 1 - step / len(order))
            optimiser.step()
        losses.append(loss.item())
        if (step + 1) % STEPS_PER_CHECKPOINT == 0 or step + 1 == len(order):
            draft = checkpoint.with_suffix(".draft")
            torch.save([step + 1, *(holder.state_dict() for holder in holders)], draft)
            draft.replace(checkpoint)
            yield (step + 1) / len(order), float(np.mean(losses)), network
            losses.clear()


def _optimisers(network: Classifier) -> list[torch.optim.Optimizer]:
    """Muon for the hidden matrices, and Adam with no decay for gains, biases and the outputs."""
    matrices: list[Tensor] = []
    others: list[Tensor] = []
    for values in network.parameters():
        hidden = values.ndim == 2 and min(values.shape) > 32
        (matrices if hidden else others).append(values)
    return [
        torch.optim.Muon(matrices, weight_decay=DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, weight_decay=0.0, fused=True),
    ]


def _batch(shard: Shard, part: int, rng: np.random.Generator) -> list[Tensor]:
    """Every other recording of a shard, with a little noise so that none is learnt by heart."""
    pairs, channels, edges, conditions = (
        torch.from_numpy(values[part::BATCHES_PER_SHARD]).float() for values in vars(shard).values()
    )
    noise = torch.from_numpy(rng.standard_normal(channels.shape, np.float32))
    return [pairs, channels + 0.03 * noise, edges, conditions]


def _loss(
    network: Classifier, pairs: Tensor, channels: Tensor, edges: Tensor, conditions: Tensor
) -> Tensor:
    """Per channel, since a network's edges grow about as its channels do, and not as its pairs."""
    with torch.autocast("cpu", torch.bfloat16, enabled=_has_fast_bfloat16()):
        logits = network(pairs, channels)
    recordings, count = edges.shape[:2]
    by_pair = cross_entropy(logits.edges, edges, reduction="none") + LINK_WEIGHT * cross_entropy(
        logits.links, torch.maximum(edges, edges.mT), reduction="none"
    )
    told = cross_entropy(logits.conditions, conditions, reduction="sum")
    return ((by_pair * (1 - torch.eye(count))).sum() / count + CONDITION_WEIGHT * told) / recordings


def _has_fast_bfloat16() -> bool:
    return bool(torch.cpu._is_avx512_bf16_supported())
