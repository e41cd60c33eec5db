"""Whole fits of `lekvar` and `redcliff`, against plain torch.nn loops that take the same steps.

python -m benchmarks.plain_loops

All run on one thread. A plain loop only trains: it has no checks, no edges and no strengths.
"""

from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

import gccore
from benchmarks.cells import print_table
from benchmarks.speed import timed
from gccore.analysis import using_cores
from gccore.evaluation import simulate
from gccore.models.redcliff import objective
from gccore.models.redcliff.compiled import CompiledSteps
from gccore.models.redcliff.factors import STATE_UNITS
from gccore.models.redcliff.protocol import Weights
from gccore.networks.fused.steps import FusedSteps

SEED, SIZES, STATES = 1000, ((1200, 7), (9000, 18)), 2
Step = tuple[int, list[str]]  # its rows, and the parts of the model that it trains


def perceptron(inputs: int, units: int, outputs: int = 1) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, units), nn.ReLU(), nn.Linear(units, outputs))


class PlainLeKVAR(nn.ModuleDict):
    """One layer serves all the targets."""

    def __init__(self, lags: int, channels: int, units: int) -> None:
        linear = nn.Linear(lags * channels, channels)
        super().__init__({"all": nn.ModuleList([perceptron(1, units), linear])})
        self.normal = torch.special.ndtri((torch.arange(64) + 0.5) / 64)[:, None]

    def loss(self, past: Tensor, present: Tensor, trained: list[str]) -> Tensor:
        kernel, linear = self["all"]
        reference = kernel(self.normal)
        seen = (kernel(past[..., None]) - reference.mean()) / reference.std()
        penalty = linear.weight.view(-1, *past.shape[1:]).norm(dim=1).sum()
        return nn.functional.mse_loss(linear(seen.flatten(1)), present) + 0.01 * penalty


class PlainRedcliff(nn.ModuleDict):
    """A perceptron for each factor and target. The past stands in for the state model's inputs."""

    def __init__(self, lags: int, channels: int, units: int) -> None:
        factors = [perceptron(lags * channels, units) for _ in range(STATES * channels)]
        state = perceptron(lags * channels, STATE_UNITS, STATES)
        super().__init__({"input": nn.ModuleList(factors), "hidden": state})

    def loss(self, past: Tensor, present: Tensor, trained: list[str]) -> Tensor:
        weights, flat = Weights(1, 0.003, 0.005, 0.001, 1), past.flatten(1)
        state, labels = self["hidden"](flat).sigmoid().T, (present.T[:STATES] > 0).float()
        if "input" not in trained:
            return objective.of_state(weights, state, labels)
        forecasts = torch.stack([it(flat)[:, 0] for it in self["input"]])
        first = torch.stack([it[0].weight for it in self["input"]])
        graphs = first.norm(dim=1).view(STATES, -1, *past.shape[1:])
        forecasts = forecasts.unflatten(0, (STATES, -1))
        return objective.total(weights, forecasts, graphs, state, present.T, labels)


def steps_of(fit: Callable[[], object]) -> list[Step]:
    steps: list[Step] = []

    def counting(plain: Any) -> Any:
        def step(self: Any, rows: Tensor, *rest: Any) -> None:
            trained = getattr(self, "_trained", ["all"])
            steps.append((len(rows), [it for it in trained if it in ("all", "input", "hidden")]))
            plain(self, rows, *rest)

        return step

    with (
        patch.object(FusedSteps, "step", counting(FusedSteps.step)),
        patch.object(CompiledSteps, "step", counting(CompiledSteps.step)),
    ):
        fit()
    return steps


def train(model: Any, values: Tensor, lags: int, steps: list[Step]) -> None:
    windows = values.unfold(0, lags + 1, 1).mT
    past, present = windows[:, :-1].contiguous(), windows[:, -1]
    optimisers = {name: torch.optim.Adam(it.parameters(), 0.01) for name, it in model.items()}
    for count, trained in steps:
        rows = torch.randint(len(past), (count,))
        model.zero_grad()
        model.loss(past[rows], present[rows], trained).backward()
        for name in trained:
            optimisers[name].step()


def row(name: str, plain: Any, samples: int, channels: int) -> list[str]:
    series, truth = simulate.var(samples, channels, SEED)
    fit = partial(gccore.fit, series, model=name)
    fit = partial(fit, n_states=STATES) if name == "redcliff" else fit
    steps, result = steps_of(fit), fit(truth=truth)
    ours, lags = timed(fit)[0], result.settings["max_lag"]
    values = torch.tensor(series.values / series.values.std(axis=0)).float()
    model = plain(lags, channels, result.settings["hidden_units"])
    theirs = timed(partial(train, model, values, lags, steps))[0]
    aupr = result.metrics.get("of_scores", result.metrics)["aupr"]
    figures = f"{theirs:.1f}", f"{ours:.1f}", f"{theirs / ours:.1f}", f"{aupr:.2f}"
    return [f"`{name}`", f"{channels} × {samples:,}", *figures]


def main() -> None:
    models = {"lekvar": PlainLeKVAR, "redcliff": PlainRedcliff}
    header = ["Model", "VAR(3)", "Plain loop (s)", "gclab (s)", "Times faster", "AUPR"]
    with using_cores(1), threadpool_limits(1):
        torch.set_num_threads(1)
        rows = (row(*model, *size) for model in models.items() for size in SIZES)
        print_table("Against a plain loop", header, rows)


if __name__ == "__main__":
    main()
