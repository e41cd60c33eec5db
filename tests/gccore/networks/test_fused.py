"""The compiled step against autograd on the equations."""

from dataclasses import replace

import numba
import numpy as np
import pytest
import torch

import gccore
from gccore.data.lagged import Standardised
from gccore.evaluation import simulate
from gccore.models.catalog import resolve
from gccore.networks import penalties
from gccore.networks.batches import DeviceRows
from gccore.networks.engine import on_device
from gccore.networks.ensemble import Ensemble
from gccore.networks.fused import lanes
from gccore.networks.fused.steps import FusedSteps, supports
from gccore.networks.members import MemberRange, block_of
from gccore.networks.pace import Pace
from gccore.networks.training import AutogradSteps

PRIORS = {"forbid": ["x1->x0"], "edge_weights": ["x2->*:3"], "covariates": ["x4"], "lags": [1, 3]}
MODELS = ["sparse", "var", "cmlp_s", "cmlp", "cmlpwf", "clstm_s", "clstm", "clstmwf", "lekvar"]
CASES = [
    *({"model": model, **extra} for model in MODELS for extra in ({}, PRIORS)),
    *({"model": model, "preset": "paper"} for model in MODELS[1:]),
    *({"model": "cmlp", "layers": 3, "activation": name} for name in ("silu", "tanh", "sigmoid")),
    *(
        {"model": model, "penalty": penalty}
        for model in ("cmlp_s", "clstmwf_s", "sparse")
        for penalty in ("sparse_group", "hierarchical", "group")
    ),
    {"model": "lekvar", "activation": "tanh", "hidden_units": 3},
    {"model": "clstm", "layers": 3, "hidden_units": 1, "max_lag": 1},
]


def agree(settings, channels=5, sources=None):
    series = gccore.read(np.random.default_rng(0).normal(size=(120, channels)))
    grid = {"max_lag": 3, "penalties": [0.3, 0.01], "learning_rates": [0.01]}
    recipe = resolve(gccore.Settings.parse(grid | settings), series.outline())
    lagged = Standardised(series, recipe.covariates).lagged(recipe.max_lag)
    design, rows = DeviceRows.on("cpu", lagged), torch.tensor(lagged.rows)
    members = block_of(MemberRange(0, 7, sources=sources), (0, 7), recipe)
    model = Ensemble(recipe, on_device(members, "cpu"))
    assert supports(model)
    generator = torch.Generator().manual_seed(0)
    start = {
        name: 0.4 * torch.randn(value.shape, generator=generator)
        for name, value in model.start(0, design).items()
    }
    # LeKVAR's members have equal copies of its kernel. The mean of random ones is nearly flat.
    start |= {name: it[:1].expand_as(it) for name, it in start.items() if "kernel" in name}
    ours = {name: value.clone() for name, value in start.items()}
    theirs = {name: value.double() for name, value in start.items()}  # so that it is the truth
    precise = replace(design, values=design.values.double(), covariates=design.covariates.double())
    for steps in (
        FusedSteps(model, ours, design, len(rows)),
        AutogradSteps(model, theirs, precise),
    ):
        for step, batch in enumerate([rows, rows[:45], rows[50:], rows[:1]]):
            # A large epsilon keeps a step in proportion to its gradient, which tests its size.
            steps.step(batch, Pace(20.0, 0.3, 1.0 if step % 2 else 0.5))
        steps.finish()
    moves = [
        {name: (side[name] - start[name]).float() for name in start} for side in (ours, theirs)
    ]
    assert moves[0]["input"].abs().max() > 1e-3
    torch.testing.assert_close(*moves, atol=2e-6, rtol=1e-3)


@pytest.mark.parametrize("settings", CASES, ids=str)
def test_compiled_steps_equal_autograds(settings):
    agree(settings)


@pytest.mark.parametrize("settings", [{}, PRIORS])
def test_they_do_for_members_that_see_only_some_sources(settings):
    sources = [np.random.default_rng(seed).permutation(29)[:24].tolist() for seed in range(7)]
    agree({"model": "sparse"} | settings, channels=30, sources=sources)


@pytest.mark.parametrize("settings", [{}, PRIORS, {"preset": "paper"}, {"penalty": "hierarchical"}])
def test_steps_on_the_gram_matrix_equal_those_on_all_the_rows(settings, monkeypatch):
    values = simulate.var(150, channels=5)[0].values
    given = {"model": "var", "max_lag": 3, "epochs": 20, "learning_rates": 0.01} | settings
    ours = gccore.fit(values, batch_size=150, **given)
    monkeypatch.setattr("gccore.networks.recipe.MOST_MOMENT_INPUTS", 0)
    theirs = gccore.fit(values, batch_size=150, **given)
    np.testing.assert_allclose(ours.scores, theirs.scores, atol=2e-4)
    np.testing.assert_allclose(ours.path["mse"], theirs.path["mse"], rtol=1e-4)
    np.testing.assert_array_equal(ours.signs[ours.scores > 0.05], theirs.signs[ours.scores > 0.05])


def test_a_penalty_that_the_kernels_do_not_know_is_trained_by_autograd(driven, monkeypatch):
    class Free(penalties.Group):
        def value(self, energy, root):
            return 0 * super().value(energy, root)

    def strongest():
        return gccore.fit(driven, model="cmlp_s", max_lag=2, penalties=10, epochs=30).scores.max()

    assert strongest() < 0.01
    monkeypatch.setitem(penalties.PENALTIES, "group", lambda alpha: Free())
    assert strongest() > 0.3


def test_the_sigmoid_is_right_everywhere_and_keeps_a_nan():
    @numba.njit
    def sigmoids(values):
        viewed = lanes.as_lanes(values)
        for at in range(len(viewed)):
            viewed[at] = lanes.sigmoid(viewed[at])

    values = np.r_[np.linspace(-100, 100, 32 * 1000 - 3), np.inf, -np.inf, np.nan].astype("f4")
    expected = torch.tensor(values).double().sigmoid()
    sigmoids(values)
    np.testing.assert_allclose(values, expected, atol=2e-7, rtol=0)
