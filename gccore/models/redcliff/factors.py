"""REDCLIFF-S: factors that forecast, and a state model that weighs them.

The factors are members of the batched engine: one perceptron for each factor and target. They
forecast what is left after one autoregression per channel, which all states share, and their
weights are in units of each channel's innovation, so slow, large channels cost no more.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np
import torch
from torch import Tensor

from gccore.base.arrays import Array
from gccore.data.lagged import Lagged
from gccore.models.redcliff import objective
from gccore.models.redcliff.history import Prepared
from gccore.models.redcliff.protocol import FactorProtocol, Weights
from gccore.networks.batches import DeviceRows, Shuffled
from gccore.networks.checkpoint import Checkpoint
from gccore.networks.ensemble import Ensemble
from gccore.networks.families.network import Params, uniform
from gccore.networks.members import Members
from gccore.networks.optimiser import Adam
from gccore.networks.pace import Pace
from gccore.networks.penalties import safe_sqrt
from gccore.networks.recipe import TrainingRecipe
from gccore.runtime import gpu, slices
from gccore.runtime.parts import Progress

MOST_GAIN = 30.0  # of an input's scale over its innovation's, so that a smooth channel stays tame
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


@dataclass(frozen=True, eq=False)
class Factors:
    """What one training found."""

    scores: Array  # (factor, target, source)
    lag_scores: Array  # (factor, target, lag)
    lags: Array  # (factor, target, source)
    weights: Array  # (factor, row)
    mse: Array  # (target,), on the held-out rows
    own_past_mse: Array
    rows: Array  # the sample of each row
    held_out: Array  # (row,): true for those held out

    @classmethod
    def mean_of(cls, restarts: Sequence["Factors"]) -> "Factors":
        """All restarts learn the same labels or segments, so their factors are in one order."""
        means = {
            name: np.mean([getattr(restart, name) for restart in restarts], axis=0)
            for name in ("scores", "lag_scores", "weights", "mse")
        }
        return replace(restarts[0], **means)


class FactorModel:
    def __init__(
        self, recipe: TrainingRecipe, data: DeviceRows, rows: Rows, seen: Prepared, seed: int
    ) -> None:
        factors = recipe.n_states or seen.shares.shape[1]
        self.recipe, self.data, self.rows, self.factors = recipe, data, rows, factors
        channels, device = len(recipe.nodes), data.values.device
        targets = np.tile(np.arange(channels), factors)

        def tensor(values: Array) -> Tensor:
            return torch.as_tensor(values, dtype=torch.float32, device=device)

        lags = np.isin(np.arange(1, recipe.max_lag + 1), recipe.lags)[:, None]
        ones, prior = tensor(np.ones(len(targets))), tensor(recipe.priors.penalty_weights(targets))
        allowed = tensor(recipe.priors.allowed(targets)[:, None] * lags)
        self.model = Ensemble(recipe, Members(tensor(targets).long(), ones, ones, prior, allowed))
        self.allowed = allowed[:channels]
        self.own, self.scale = tensor(seen.own), tensor(np.minimum(1 / seen.noise, MOST_GAIN))
        self.generator = generator = torch.Generator().manual_seed(seed)
        self.params = self.model.start(seed, data)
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
        drive = params["out"][0] @ torch.cat([hidden, history]) + params["out_bias"][0]
        return torch.sigmoid(drive)

    def forecasts(self, at: Tensor) -> tuple[Tensor, Tensor]:
        """The forecasts (factor, target, row), and the graphs (factor, target, lag, source)."""
        batch = self.data.batch(self.rows.samples[at])
        weight = self.model.input_weight(self.params)
        scaled = replace(batch, inputs=batch.inputs * self.scale)
        forecasts = self.model.forecast(self.params, weight, scaled)
        graphs = safe_sqrt((weight * weight).sum(dim=1))
        return forecasts.unflatten(0, (self.factors, -1)), graphs.unflatten(0, (self.factors, -1))

    def loss(self, at: Tensor, weights: Weights) -> Tensor:
        state, labels = self.state(at), self.rows.labels[at].T
        if not weights.forecast:
            return objective.of_state(weights, state, labels)
        forecasts, graphs = self.forecasts(at)
        graphs = graphs * self.model.members.prior.unflatten(0, (self.factors, -1))[:, :, None]
        present = self.rows.innovation[at].T
        return objective.total(weights, forecasts, graphs, state, present, labels)

    def terms(self) -> dict[str, Tensor]:
        """All that `loss` reads, by name."""
        members, data = self.model.members, self.data
        fixed = {"values": data.values * self.scale, "covariates": data.covariates}
        fixed |= {"allowed": cast(Tensor, members.allowed), "prior": members.prior}
        return self.params | self.state_params | vars(self.rows) | fixed

    def train(
        self,
        params: Params,
        weights: Weights,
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
        steps, kept = recipe.epochs * batches, [leaf.detach().clone() for leaf in leaves]
        best, waited = torch.tensor(math.inf, dtype=torch.float64), torch.tensor(0)
        shuffled = Shuffled(fitted, recipe.epochs, batches, self.generator)
        checkpoint = Checkpoint([*optimiser.state(), *kept, best, waited, shuffled.state])

        def descend(at: Tensor, size: Tensor, epsilon: Tensor, warmed: Tensor) -> None:
            loss = self.loss(at, replace(weights, lags=warmed * weights.lags))
            optimiser.step(torch.autograd.grad(loss, leaves), size, epsilon)

        step_on: Callable[..., None] = partial(gpu.Replay(fitted.device), descend)
        if takes_compiled_steps(fitted):
            from gccore.models.redcliff.compiled import CompiledSteps  # a GPU does without numba

            most_rows = math.ceil(len(fitted) / batches)
            step_on = CompiledSteps(
                self.terms(), self.model.network, [*params], optimiser, weights, most_rows
            ).step
        for step, at in enumerate(shuffled.starting_at(checkpoint.first), checkpoint.first + 1):
            checkpoint.before(step - 1)
            warmed = recipe.protocol.warmth(step / steps) if warm else 1.0
            pace = Pace.at(step, recipe.protocol.decay((step - 1) / steps), warmed)
            step_on(at, *pace)
            progress(step / steps)
            if (step % math.ceil(steps / CHECKS) == 0 or step == steps) and warmed == 1:
                with torch.no_grad():
                    error = float(self.loss(held_out, weights).cpu())
                waited += 1
                if error < best:
                    best.fill_(error)
                    waited.zero_()
                    for value, leaf in zip(kept, leaves, strict=True):
                        value.copy_(leaf.detach())
                if waited >= PATIENCE:
                    break
        for leaf, value in zip(leaves, kept if best < math.inf else leaves, strict=True):
            leaf.requires_grad_(False).copy_(value)


def takes_compiled_steps(rows: Tensor) -> bool:
    """Any other device takes its steps by autograd."""
    return rows.is_cpu


def train(
    lagged: Lagged, seen: Prepared, recipe: TrainingRecipe, seed: int, device: str, told: Progress
) -> Factors:
    """Train the state model, then the factors, then both together. Call it within `gpu.using`."""
    protocol, trained = FactorProtocol.of(recipe), seen.trained
    given = (
        torch.as_tensor(array, dtype=torch.float32, device=device)
        for array in (seen.features, seen.innovation, seen.shares)
    )
    rows = Rows(torch.as_tensor(lagged.rows, device=device), *given)
    model = FactorModel(recipe, DeviceRows.on(device, lagged), rows, seen, seed)

    fitted = torch.as_tensor(np.flatnonzero(trained), device=device)
    held_out = torch.as_tensor(np.flatnonzero(~trained), device=device)
    weights, (rate,) = protocol.weights(recipe, model.factors), recipe.learning_rates

    def stage(params: Params, weights: Weights, rate: float, begin: float, end: float) -> None:
        def report(done: float) -> None:
            told(begin + (end - begin) * done)

        def learn() -> list[Array]:
            model.train(params, weights, (fitted, held_out), rate, params is model.params, report)
            learnt = [each.cpu().numpy().copy() for each in params.values()]
            return [*learnt, model.generator.get_state().numpy()]

        *values, shuffling = slices.once(f"stage at {begin}", list[Array], learn)
        for param, value in zip(params.values(), values, strict=True):
            param.copy_(torch.from_numpy(value))
        model.generator.set_state(torch.from_numpy(shuffling))

    stage(model.state_params, replace(weights, forecast=0), rate, 0.0, 0.1)
    stage(model.params, weights, rate, 0.1, 0.55)
    stage(model.params | model.state_params, weights, rate / protocol.joint_slowdown, 0.55, 1.0)
    return _read_out(model, lagged.rows, seen, held_out)


@torch.no_grad()
def _read_out(model: FactorModel, rows: Array, seen: Prepared, held_out: Tensor) -> Factors:
    noise = seen.noise
    everywhere = torch.arange(len(model.rows.samples), device=held_out.device)
    state = torch.cat([model.state(at) for at in everywhere.split(SAMPLE_ROWS)], dim=1)
    left = [
        (model.forecasts(at)[0] * state[:, None, at]).sum(dim=0) - model.rows.innovation[at].T
        for at in held_out.split(SAMPLE_ROWS)
    ]
    weight = model.model.input_weight(model.params)
    sample = model.data.batch(model.rows.samples[held_out[:: 1 + len(held_out) // SAMPLE_ROWS]])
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
    output |= {key: output[key] * noise**2 for key in ("mse", "own_past_mse")}
    return Factors(**output, rows=rows, held_out=~seen.trained)
