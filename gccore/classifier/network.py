"""The network: from the evidence to each pair's odds, whatever the channels' number and order."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, max_pool2d, silu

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
)
WIDTH, LAYERS, PATHS = 96, 5, 8
USUAL_ODDS = -2.0  # as a logit; the outputs start from here


class Logits(NamedTuple):
    edges: Tensor  # (recording, target, source): that the source acts directly on the target
    links: Tensor  # the same and symmetric: that either acts directly on the other
    conditions: Tensor  # (recording, condition)
    summaries: Tensor  # (recording, unit): no logits, but the mean state that those are told from


def _pooled(state: Tensor, window: tuple[int, int]) -> Tensor:
    """(recording, channel, 2 × unit): the mean and the largest over each row, or each column.

    Pooling it as an image gives the same as `mean` and `amax`, and trains a third faster.
    """
    image = state.permute(0, 3, 1, 2)
    return torch.cat([pool(image, window) for pool in (avg_pool2d, max_pool2d)], 1).flatten(2).mT


class Layer(nn.Module):
    """Each pair looks at its reverse, its row and column, and its paths through a third channel."""

    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.pair = nn.Linear(WIDTH, WIDTH, bias=False)
        self.reverse = nn.Linear(WIDTH, WIDTH, bias=False)
        self.paths = nn.Linear(3 * PATHS, WIDTH, bias=False)
        self.channel = nn.Linear(5 * WIDTH, 2 * WIDTH)
        self.legs = nn.Linear(WIDTH, 2 * PATHS)
        self.out = nn.Linear(WIDTH, WIDTH)

    def forward(self, state: Tensor, others: Tensor) -> Tensor:
        """state is (recording, target, source, unit). others is 0 on the diagonal, and else 1."""
        seen = self.norm(state) * others
        inward, outward = _pooled(seen, (1, len(others))), _pooled(seen, (len(others), 1))
        everywhere = inward[..., :WIDTH].mean(dim=1, keepdim=True).expand(-1, len(others), -1)
        summary = torch.cat([inward, outward, everywhere], dim=-1)
        as_target, as_source = self.channel(summary).chunk(2, dim=-1)
        legs = (torch.sigmoid(self.legs(seen) + USUAL_ODDS) * others).permute(0, 3, 1, 2)
        first, second = legs.contiguous().chunk(2, dim=1)
        # A chain through a third channel, a shared source, and a shared target.
        paths = torch.cat([first @ second, first @ second.mT, first.mT @ second], dim=1)
        paths = torch.log1p(4 * paths).permute(0, 2, 3, 1)
        hidden = self.pair(seen) + self.reverse(seen).transpose(1, 2) + self.paths(paths)
        change: Tensor = self.out(silu(hidden + as_target[:, :, None] + as_source[:, None]))
        return state + change


class Classifier(nn.Module):
    """No layer normalises the state before the last, which would cap every probability."""

    def __init__(self, pair_features: int, channel_features: int) -> None:
        super().__init__()
        self.pairs = nn.Linear(2 * pair_features, 2 * WIDTH)
        self.channels = nn.Sequential(
            nn.Linear(channel_features, WIDTH), nn.SiLU(), nn.Linear(WIDTH, 4 * WIDTH)
        )
        self.entry = nn.Linear(2 * WIDTH, WIDTH)
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.exit = nn.Linear(WIDTH, WIDTH)
        self.odds = nn.Linear(WIDTH, 2)
        self.conditions = nn.Sequential(
            nn.Linear(WIDTH, WIDTH), nn.SiLU(), nn.Linear(WIDTH, len(CONDITIONS))
        )

    def forward(self, pairs: Tensor, channels: Tensor) -> Logits:
        """The arguments are those of `Features`, with a first axis for the recording."""
        as_target, as_source = self.channels(channels).chunk(2, dim=-1)
        hidden = self.pairs(torch.cat([pairs, pairs.abs()], dim=-1))
        state = self.entry(silu(hidden + as_target[:, :, None] + as_source[:, None]))
        others = 1 - torch.eye(pairs.shape[1], dtype=state.dtype, device=state.device)[:, :, None]
        for layer in self.layers:
            state = layer(state, others)
        edges, links = self.odds(silu(self.exit(state))).float().unbind(dim=-1)
        summaries = (state * others).mean(dim=(1, 2))
        conditions = self.conditions(summaries).float() + USUAL_ODDS
        return Logits(edges + USUAL_ODDS, links + links.mT + USUAL_ODDS, conditions, summaries)
