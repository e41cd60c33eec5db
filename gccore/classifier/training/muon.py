"""Muon (Jordan et al. 2024): momentum whose every direction is given the same length.

torch's own always works in bfloat16, which on many CPUs takes longer than all the rest of a step.
"""

from typing import Any

import torch
from torch import Tensor

MOMENTUM, ROWS_AT_ONCE = 0.95, 96
NEWTON_SCHULZ, ITERATIONS = (3.4445, -4.775, 2.0315), 5
ADAMS_SIZE = 0.2  # the root mean square of a step of Adam's, so that one rate serves both


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: list[Tensor], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for matrix in group["params"]:
                momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
                momentum.lerp_(matrix.grad, 1 - MOMENTUM)
                blocks = matrix.grad.lerp(momentum, MOMENTUM).unflatten(0, (-1, ROWS_AT_ONCE))
                step = _orthogonal(blocks) * ADAMS_SIZE * max(blocks.shape[1:]) ** 0.5
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.sub_(step.flatten(0, 1), alpha=group["lr"])


def _orthogonal(blocks: Tensor) -> Tensor:
    """Each matrix, with its singular values brought near to 1."""
    first, third, fifth = NEWTON_SCHULZ
    blocks = blocks / (blocks.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(ITERATIONS):
        gram = blocks @ blocks.mT
        blocks = torch.baddbmm(blocks, third * gram + fifth * gram @ gram, blocks, beta=first)
    return blocks
