"""A small block of members, for tests of the mathematics."""

import torch

from gccore import Settings
from gccore.data.outline import Outline
from gccore.models.catalog import MODELS, resolve
from gccore.networks.batches import Batch, DeviceRows
from gccore.networks.ensemble import Ensemble
from gccore.networks.members import Members

ONE_GRAPH = [name for name in MODELS if name != "redcliff"]
CHANNELS, LAGS, ROWS = 4, 3, 50
STRENGTHS = torch.tensor([0.3, 0.01, 0.1])
TARGETS = torch.tensor([2, 0, 2])


def block(model, **settings):
    """A model, its members' parameters (all different), and a batch."""
    names = [*"abcd"]
    outline = Outline(names, names, [(100, 1)])
    recipe = resolve(Settings(model=model, max_lag=LAGS, **settings), outline)
    members = Members(TARGETS, STRENGTHS / 10, STRENGTHS, torch.ones(3, CHANNELS))
    built = Ensemble(recipe, members)
    generator = torch.Generator().manual_seed(0)

    def draw(*shape):
        return torch.randn(shape, generator=generator, dtype=torch.float64)

    design = DeviceRows(
        draw(ROWS, CHANNELS), draw(ROWS, 0), torch.arange(LAGS + 1), torch.arange(CHANNELS)
    )
    start = built.start(0, design)
    params = {name: (0.5 * draw(*value.shape)).requires_grad_() for name, value in start.items()}
    return built, params, Batch(draw(ROWS, LAGS, CHANNELS), draw(CHANNELS, ROWS), draw(ROWS, 0))


def forecast(model, params, batch):
    return model.forecast(params, model.input_weight(params), batch)
