"""The baseline for speed, and the tests' reference: one torch.nn module per target."""

import torch
from torch import Tensor, nn

from gccore.data.lagged import Standardised, split_at_random
from gccore.data.series import Series
from gccore.networks.recipe import TrainingRecipe

ACTIVATIONS = {"silu": nn.SiLU, "relu": nn.ReLU, "sigmoid": nn.Sigmoid, "tanh": nn.Tanh}


class PlainMLP(nn.Module):
    """One target's network. With no layers it is that target's row of a VAR."""

    def __init__(self, recipe: TrainingRecipe, channels: int) -> None:
        super().__init__()
        self.recipe, self.shape = recipe, (-1, recipe.max_lag, channels)
        widths = [recipe.max_lag * channels, *[recipe.hidden_units] * recipe.layers, 1]
        self.layers = nn.ModuleList(map(nn.Linear, widths, widths[1:]))
        self.activation = ACTIVATIONS[recipe.activation]()
        if recipe.gated:
            self.source_gate = nn.Parameter(torch.ones(channels))
            self.lag_gate = nn.Parameter(torch.ones(recipe.max_lag))

    def forward(self, inputs: Tensor) -> Tensor:
        """inputs is (row, lag, source)."""
        first, *later = self.layers
        if self.recipe.gated:
            norms = first.weight.view(self.shape).norm(dim=(0, 1))
            inputs = inputs * (self.lag_gate[:, None] * self.source_gate / norms)
        signal = first(inputs.flatten(1))
        for layer in later:
            weight = layer.weight
            if self.recipe.activation in ("relu", "silu"):
                weight = weight / weight.norm(dim=1, keepdim=True)
            signal = nn.functional.linear(self.activation(signal), weight, layer.bias)
        return signal.squeeze(1)

    def penalty(self) -> Tensor:
        if self.recipe.gated:
            return self.source_gate.abs().sum() + self.lag_gate.abs().sum()
        weight = self.layers[0].weight.view(self.shape)
        by_source = weight.norm(dim=(0, 1)).sum()
        return by_source + weight.norm(dim=(0, 2)).sum() if self.recipe.preset else by_source


class PlainLSTM(nn.Module):
    """One target's LSTM, whose read-out sees every step."""

    def __init__(self, recipe: TrainingRecipe, channels: int) -> None:
        super().__init__()
        self.gated = recipe.gated
        self.lstm = nn.LSTM(channels, recipe.hidden_units, recipe.layers, batch_first=True)
        self.output = nn.Linear(recipe.max_lag * recipe.hidden_units, 1)
        if self.gated:
            self.source_gate = nn.Parameter(torch.ones(channels))
            self.lag_gate = nn.Parameter(torch.ones(recipe.max_lag))

    def forward(self, inputs: Tensor) -> Tensor:
        if self.gated:
            norms = self.lstm.weight_ih_l0.norm(dim=0)
            inputs = inputs * (self.lag_gate[:, None] * self.source_gate / norms)
        return self.output(self.lstm(inputs.flip(1))[0].flatten(1)).squeeze(1)

    def penalty(self) -> Tensor:
        if self.gated:
            return self.source_gate.abs().sum() + self.lag_gate.abs().sum()
        return self.lstm.weight_ih_l0.norm(dim=0).sum()


def train_grid(
    series: Series, recipe: TrainingRecipe, points: list[tuple[float, float]], device: str = "cpu"
) -> list[float]:
    """The paper's protocol, a grid point at a time. Returns each point's held-out error."""
    lagged = Standardised(series).lagged(recipe.max_lag)
    (past, present), (held_past, held_present) = (
        [
            torch.tensor(each, device=device).float()
            for each in (lagged.inputs(rows), lagged.values[rows])
        ]
        for rows in split_at_random(lagged.rows, recipe.seed)
    )
    kind = PlainLSTM if recipe.layout.recurrent else PlainMLP
    channels, errors = len(series.channels), []
    for rate, strength in points:
        networks = nn.ModuleList(kind(recipe, channels) for _ in range(channels)).to(device)
        optimiser = torch.optim.Adam(networks.parameters(), lr=rate)
        milestones = [recipe.epochs // 2, recipe.epochs * 3 // 4]
        schedule = torch.optim.lr_scheduler.MultiStepLR(optimiser, milestones)
        for _ in range(recipe.epochs):
            for batch in torch.randperm(len(past), device=device).tensor_split(
                -(-len(past) // recipe.batch_size)
            ):
                inputs = past[batch]
                forecast = torch.stack([network(inputs) for network in networks], dim=1)
                loss = nn.functional.mse_loss(forecast, present[batch])
                loss = loss + strength * sum(network.penalty() for network in networks)
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
            schedule.step()
        with torch.no_grad():
            forecast = torch.stack([network(held_past) for network in networks], dim=1)
            errors.append(nn.functional.mse_loss(forecast, held_present).item())
    return errors
