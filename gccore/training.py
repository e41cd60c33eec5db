"""Mini-batch Adam with the penalty in the loss (section 8), for a block of members at once."""

import math

import torch
from torch import Tensor

from gccore.design import Design
from gccore.models.model import Model
from gccore.models.network import Params
from gccore.parts import Progress

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
WARM_UP = 0.3  # share of the steps; tuned on |x| edges and Lorenz-96 at T=250


def per_member(value: Tensor, like: Tensor) -> Tensor:
    """(member,) shaped to broadcast against a parameter."""
    return value.view(-1, *[1] * (like.dim() - 1))


class Adam:
    """torch.optim.Adam, but with a learning rate for each member."""

    def __init__(self, params: Params, learning_rate: Tensor) -> None:
        self.params = list(params.values())
        self.rates = [per_member(learning_rate, param) for param in self.params]
        self.means = [torch.zeros_like(param) for param in self.params]
        self.squares = [torch.zeros_like(param) for param in self.params]
        self.steps = 0

    @torch.no_grad()
    def step(self, gradients: tuple[Tensor, ...], decay: float) -> None:
        self.steps += 1
        correction = math.sqrt(1 - BETA2**self.steps)
        scale = decay * correction / (1 - BETA1**self.steps)
        state = zip(self.params, gradients, self.means, self.squares, self.rates, strict=True)
        for param, gradient, mean, square, rate in state:
            mean.lerp_(gradient, 1 - BETA1)
            square.mul_(BETA2).addcmul_(gradient, gradient, value=1 - BETA2)
            param.addcdiv_(mean, square.sqrt().add_(EPSILON * correction).div_(rate), value=-scale)


def decay(done: float, paper: bool) -> float:
    """The learning rate's factor once a share of the training is done."""
    if paper:
        return 0.1 ** ((done >= 0.5) + (done >= 0.75))
    # Ending at zero stills the weights that the penalty would leave jittering around zero.
    return (1 + math.cos(math.pi * done)) / 2


def warmth(done: float, paper: bool) -> float:
    """The penalty's factor. At full strength from the start, it would close a source before the
    network had found a use for it that is not linear."""
    return 1.0 if paper else min(1.0, done / WARM_UP) ** 2


def train(
    model: Model, params: Params, design: Design, rows: Tensor, seed: int, progress: Progress
) -> None:
    """Fit `params` in place."""
    recipe = model.recipe
    leaves = [param.requires_grad_() for param in params.values()]
    optimiser = Adam(params, model.members.learning_rate)
    generator = torch.Generator().manual_seed(seed)
    steps = recipe.epochs * math.ceil(len(rows) / recipe.batch_size)
    for _ in range(recipe.epochs):
        order = torch.randperm(len(rows), generator=generator).to(rows.device)
        for batch in design.batches(rows[order], recipe.batch_size):
            done = optimiser.steps / steps
            loss = model.loss(params, batch, warmth(done, recipe.paper))
            optimiser.step(torch.autograd.grad(loss.sum(), leaves), decay(done, recipe.paper))
            progress(optimiser.steps / steps)
