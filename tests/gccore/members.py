"""A small block of members, for tests of the mathematics."""

import torch

from gccore import Settings
from gccore.models.model import Members, Model, build_network
from gccore.recipe import resolve
from gccore.series import Outline

CHANNELS, LAGS, ROWS = 4, 3, 50
STRENGTHS = torch.tensor([0.3, 0.01, 0.1])
TARGETS = torch.tensor([2, 0, 2])


def block(model, **settings):
    """A model, its members' parameters (all different), inputs and the present."""
    names = [*"abcd"]
    outline = Outline(names, names, [(100, 1)])
    recipe = resolve(Settings(model=model, max_lag=LAGS, **settings), outline)
    members = Members(TARGETS, STRENGTHS / 10, STRENGTHS, torch.ones(3, CHANNELS))
    built = Model(recipe, build_network(recipe), members)
    generator = torch.Generator().manual_seed(0)

    def draw(*shape):
        return torch.randn(shape, generator=generator, dtype=torch.float64)

    start = built.start(0, torch.arange(CHANNELS))
    params = {name: (0.5 * draw(*value.shape)).requires_grad_() for name, value in start.items()}
    return built, params, draw(ROWS, LAGS, CHANNELS), draw(CHANNELS, ROWS)
