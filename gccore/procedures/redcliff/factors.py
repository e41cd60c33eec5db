"""REDCLIFF-S: factors that forecast, and a state model that weighs them.

The factors are members of the batched engine: one perceptron for each factor and target. They
forecast what is left after one autoregression per channel, which all states share, and their
weights are in units of each channel's innovation, so slow, large channels cost no more.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from gccore.data.labels import Labels
from gccore.data.lagged import Lagged
from gccore.data.series import Array
from gccore.networks.batches import Design
from gccore.networks.families.network import Params, uniform
from gccore.networks.model import Members, Model
from gccore.networks.optimiser import Adam, Pace, decay, warmth
from gccore.networks.penalties import safe_sqrt
from gccore.networks.training import shuffled
from gccore.procedures.redcliff import history, objective
from gccore.runtime import devices as gpu
from gccore.runtime.parts import Output, Progress
from gccore.settings.recipe import Recipe

MOST_GAIN = 30.0  # of an input's scale over its innovation's, so that a smooth channel stays tame
# ρ: enough to sort an edge that leaks between blended states, too little to split a shared one.
SIMILARITY = 0.005
STATE_UNITS = 32
CHECKS, PATIENCE = 20, 5  # of the held-out error in a stage; how many may pass without a gain
SAMPLE_ROWS = 4096  # held out, for each check


@dataclass(frozen=True, eq=False)
class Rows:
    """What the model is given for every row of a Lagged, on the device."""

    samples: Tensor
    history: Tensor  # (row, feature), for the state model
    innovation: Tensor  # (row, channel): what the factors forecast
    labels: Tensor  # (row, label), NaN where missing


class Redcliff:
    def __init__(
        self,
        recipe: Recipe,
        design: Design,
        rows: Rows,
        factors: int,
        own: Array,
        noise: Array,
        seed: int,
    ) -> None:
        self.recipe, self.design, self.rows, self.factors = recipe, design, rows, factors
        channels, device = len(recipe.channels), design.values.device
        targets = np.tile(np.arange(channels), factors)

        def tensor(values: Array) -> Tensor:
            return torch.as_tensor(values, dtype=torch.float32, device=device)

        lags = np.isin(np.arange(1, recipe.max_lag + 1), recipe.lags)[:, None]
        ones, prior = tensor(np.ones(len(targets))), tensor(recipe.priors.penalty_weights(targets))
        allowed = tensor(recipe.priors.allowed(targets)[:, None] * lags)
        self.model = Model(recipe, Members(tensor(targets).long(), ones, ones, prior, allowed))
        self.allowed = allowed[:channels]
        self.own, self.scale = tensor(own), tensor(np.minimum(1 / noise, MOST_GAIN))
        self.generator = generator = torch.Generator().manual_seed(seed)
        self.params = self.model.start(seed, design)
        apart = 0.02 * torch.randn(self.params["input"].shape, generator=generator).to(device)
        self.params["input"] = (self.params["input"] + apart) / (2 * self.scale)
        width = rows.history.shape[1]
        state = {
            "hidden": uniform(generator, 1, STATE_UNITS, width, fan_in=width),
            "hidden_bias": torch.zeros(1, STATE_UNITS, 1),
            "out": torch.zeros(1, factors, STATE_UNITS + width),
            "out_bias": torch.full((1, factors, 1), -math.log(max(factors - 1, 0.05))),
        }
        self.state_params = {name: value.to(device) for name, value in state.items()}

    def state(self, at: Tensor) -> Tensor:
        """Each factor's weight, (factor, row), from 0 to 1."""
        params, history = self.state_params, self.rows.history[at].T
        hidden = torch.relu(params["hidden"][0] @ history + params["hidden_bias"][0])
        return torch.sigmoid(
            params["out"][0] @ torch.cat([hidden, history]) + params["out_bias"][0]
        )

    def forecasts(self, at: Tensor) -> tuple[Tensor, Tensor]:
        """The forecasts (factor, target, row), and the graphs (factor, target, lag, source)."""
        batch = self.design.batch(self.rows.samples[at])
        weight = self.model.input_weight(self.params)
        forecasts = self.model.forecast(
            self.params, weight, replace(batch, inputs=batch.inputs * self.scale)
        )
        graphs = safe_sqrt((weight * weight).sum(dim=1))
        return forecasts.unflatten(0, (self.factors, -1)), graphs.unflatten(0, (self.factors, -1))

    def loss(self, at: Tensor, weights: objective.Weights) -> Tensor:
        state, labels = self.state(at), self.rows.labels[at].T
        if not weights.forecast:
            return objective.of_state(weights, state, labels)
        forecasts, graphs = self.forecasts(at)
        graphs = graphs * self.model.members.prior.unflatten(0, (self.factors, -1))[:, :, None]
        return objective.total(
            weights, forecasts, graphs, state, self.rows.innovation[at].T, labels
        )

    def train(
        self,
        params: Params,
        weights: objective.Weights,
        split: tuple[Tensor, Tensor],
        rate: float,
        warm: bool,
        progress: Progress,
    ) -> None:
        """One stage. It stops early, and ends on its best check, by the loss on held-out rows."""
        recipe, (fitted, held_out) = self.recipe, split
        held_out = held_out[:: 1 + len(held_out) // SAMPLE_ROWS]
        leaves = [param.requires_grad_() for param in params.values()]
        optimiser = Adam(params, torch.tensor([rate], device=fitted.device))
        batches = math.ceil(len(fitted) / recipe.batch_size)
        steps, best, kept, waited = recipe.epochs * batches, math.inf, leaves, 0
        replay = gpu.Replay(fitted.device)

        def take(at: Tensor, size: Tensor, epsilon: Tensor, warmed: Tensor) -> None:
            loss = self.loss(at, replace(weights, lags=warmed * weights.lags))
            optimiser.step(torch.autograd.grad(loss, leaves), size, epsilon)

        for step, at in enumerate(
            shuffled(fitted, recipe.epochs, batches, self.generator), start=1
        ):
            warmed = warmth(step / steps, recipe.paper or not warm)
            replay(
                take,
                at,
                *Pace.at(step, 1.0 if recipe.paper else decay((step - 1) / steps, False), warmed),
            )
            progress(step / steps)
            if (step % math.ceil(steps / CHECKS) == 0 or step == steps) and warmed == 1:
                with torch.no_grad():
                    error = float(self.loss(held_out, weights))
                waited += 1
                if error < best:
                    best, kept, waited = error, [leaf.detach().clone() for leaf in leaves], 0
                if waited >= PATIENCE:
                    break
        for leaf, value in zip(leaves, kept, strict=True):
            leaf.requires_grad_(False).copy_(value)


def fit(
    lagged: Lagged,
    split: tuple[Array, Array],
    labels: Labels | None,
    recipe: Recipe,
    restart: int,
    device: torch.device,
    progress: Progress,
) -> Output:
    trained = np.isin(lagged.rows, split[0])
    seen = history.prepare(lagged, trained, labels, recipe)
    with gpu.using(device):
        found = _train(lagged, seen, trained, recipe, restart, device, progress)
    return found | {"rows": lagged.rows, "held_out": ~trained}


def _train(
    lagged: Lagged,
    seen: history.Prepared,
    trained: Array,
    recipe: Recipe,
    restart: int,
    device: torch.device,
    progress: Progress,
) -> Output:
    factors, noise = recipe.n_states or seen.shares.shape[1], seen.noise
    given = (
        torch.as_tensor(each, dtype=torch.float32, device=device)
        for each in (seen.features, seen.innovation, seen.shares)
    )
    rows = Rows(torch.as_tensor(lagged.rows, device=device), *given)
    model = Redcliff(
        recipe, Design.on(device, lagged), rows, factors, seen.own, noise, recipe.seed_of(restart)
    )

    fitted, held_out = (
        torch.as_tensor(np.flatnonzero(side), device=device) for side in (trained, ~trained)
    )
    weights, (rate,) = weights_of(recipe, factors), recipe.learning_rates

    def stage(
        params: Params, weights: objective.Weights, rate: float, begin: float, end: float
    ) -> None:
        def report(done: float) -> None:
            progress(begin + (end - begin) * done)

        model.train(params, weights, (fitted, held_out), rate, params is model.params, report)

    stage(model.state_params, replace(weights, forecast=0), rate, 0.0, 0.1)
    stage(model.params, weights, rate, 0.1, 0.55)
    stage(model.params | model.state_params, weights, rate if recipe.paper else rate / 3, 0.55, 1.0)
    return _read_out(model, held_out, noise)


def weights_of(recipe: Recipe, factors: int) -> objective.Weights:
    channels, pairs = len(recipe.channels), max(1, factors * (factors - 1) // 2)
    if recipe.paper:
        (lags,) = recipe.penalties or (0.1 / (factors * math.sqrt(channels**2 - 1)),)
        return objective.Weights(10, lags, 1 / pairs, 0.001, 100)
    return objective.Weights(
        1, recipe.penalties[0] / channels / factors, SIMILARITY / pairs, 0.001, 1
    )


@torch.no_grad()
def _read_out(model: Redcliff, held_out: Tensor, noise: Array) -> Output:
    everywhere = torch.arange(len(model.rows.samples), device=held_out.device)
    state = torch.cat([model.state(at) for at in everywhere.split(SAMPLE_ROWS)], dim=1)
    left = [
        (model.forecasts(at)[0] * state[:, None, at]).sum(dim=0) - model.rows.innovation[at].T
        for at in held_out.split(SAMPLE_ROWS)
    ]
    weight = model.model.input_weight(model.params)
    sample = model.design.batch(model.rows.samples[held_out[:: 1 + len(held_out) // SAMPLE_ROWS]])
    energy = model.model.network.slopes(model.params, weight, sample.inputs * model.scale)
    own = model.own.T.square()[:, :, None] * torch.eye(len(noise)).to(energy)[:, None]
    # (factor, target, lag, source)
    energy = energy.unflatten(0, (model.factors, -1)) + own * model.allowed
    found = {
        "scores": energy.sum(dim=2).sqrt(),
        "lag_scores": energy.sum(dim=3).sqrt(),
        "lags": energy.argmax(dim=2) + 1,
        "weights": state,
        "mse": torch.cat(left, dim=1).square().mean(dim=1),
        "own_past_mse": model.rows.innovation[held_out].square().mean(dim=0),
    }
    output = {key: value.cpu().numpy().astype(float) for key, value in found.items()}
    return output | {key: output[key] * noise**2 for key in ("mse", "own_past_mse")}
