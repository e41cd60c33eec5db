from functools import partial

import numpy as np
import pytest
import torch

import gccore
from gccore.evaluation import simulate
from gccore.linear import hierarchical
from gccore.models.auto import model


@pytest.mark.parametrize(
    ("made", "family"),
    [(simulate.lorenz96(250, channels=8), "neural"), (simulate.var(300, channels=8), "bayesian")],
)
def test_the_family_that_forecasts_better_carries_the_weight(made, family):
    result = gccore.fit(made[0], truth=made[1])
    assert result.settings["model"] == "auto"
    assert result.settings["family_weights"][family] > 0.5
    assert result.metrics["aupr"] > 0.9


@pytest.mark.parametrize(("lag", "chosen"), [(1, 3), (7, 7), (10, 10)])
@pytest.mark.parametrize("product", [False, True])
def test_it_finds_its_own_lag(lag, chosen, product):
    x, y, z = np.random.default_rng(0).normal(size=(3, 600))
    y += np.roll(x, lag) * (np.roll(z, 1) if product else 1)
    result = gccore.fit(np.column_stack([x, y, z]), epochs=2)
    assert (result.settings["max_lag"], result.lags[1, 0]) == (chosen, lag)
    assert result.adjacency()[1, 0]
    tested = gccore.fit(np.column_stack([x, y, z]), epochs=2, call_by="test")
    assert any("raise max_lag" in note for note in tested.notes) == (lag == chosen)


def test_the_lag_and_the_graph_do_not_depend_on_the_cores(request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    values = np.random.default_rng(0).normal(size=(600, 6))
    for target, lag in enumerate([2, 5, 8, 4, 6], start=1):
        values[lag:, target] += np.abs(values[:-lag, target - 1])
    results = []
    for cores in (1, 5):
        torch.set_num_threads(cores)
        results.append(gccore.fit(values, epochs=2, device="cpu"))
    one, many = results
    assert one.settings["max_lag"] == many.settings["max_lag"] == 8
    np.testing.assert_array_equal(one.scores, many.scores)
    np.testing.assert_array_equal(one.p_values, many.p_values)


def test_screening_keeps_the_sources_that_matter_and_honours_priors(monkeypatch):
    monkeypatch.setattr(model, "AUTO_SOURCES", 3)
    values = np.random.default_rng(0).normal(size=(600, 8))
    values[2:, 0] += values[:-2, 5] * values[1:-1, 7]
    values[1:, 1] += values[:-1, 6]
    result = gccore.fit(values, forbid="x6->x1")
    assert set(result.scores[0].argsort()[-2:]) == {5, 7}
    assert result.scores[1, 6] == 0
    assert np.flatnonzero(result.path["scores"][-1][0]).tolist() == [0, 5, 7]


def test_trials_and_missing_values(driven):
    values = driven.to_numpy().reshape(20, 20, 3).copy()
    values[::3, 9, 1] = np.nan
    result = gccore.fit(values, epochs=30, fdr=0.01)
    assert [(edge["source"], edge["target"]) for edge in result.edges] == [("x1", "x0")]
    assert result.provenance["n_rows"] == 20 * 17  # the holes cost no rows


@pytest.mark.parametrize("by_rows", [False, True])
def test_the_regressions_mean_is_the_exact_posteriors(monkeypatch, by_rows):
    monkeypatch.setattr(hierarchical, "EVIDENCE_ROUNDS", 1)
    monkeypatch.setattr(hierarchical, "SWEEPS_PER_ROUND", 50)
    columns = np.random.default_rng(0).normal(size=(40, 3 * 2 + 3))
    gram, mask = columns.T @ columns, np.ones((3, 3, 2), dtype=bool)
    monkeypatch.setattr(hierarchical, "SOURCES_PER_GROUP", 2)
    given = hierarchical.FromRows(columns.T, 3) if by_rows else hierarchical.FromGram(gram, 3)
    mean, noise, *_ = hierarchical.posterior(given, 40, mask, np.ones((3, 3)), np.array([2, 0, 1]))
    variance = np.full(6, hierarchical.FIRST_VARIANCE / 3)
    variance[2:4] = hierarchical.FIRST_OWN_VARIANCE
    exact = np.linalg.solve(gram[:6, :6] + np.diag(0.5 / variance), gram[:6, 7])
    np.testing.assert_allclose(mean[1].ravel(), exact)
    error = np.square(columns[:, 7] - columns[:, :6] @ exact).sum()
    assert error / 40 < noise[1] < error / 34  # each of the six weights costs up to a row


@pytest.mark.parametrize("model", ["auto", "cmlp_s"])
@pytest.mark.parametrize("shared", ["trend", "offsets"])
def test_a_shared_trend_or_offset_does_not_outscore_a_weak_edge(model, shared):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(20, 60, 4))
    values[:, 1:, 1] += 0.25 * values[:, :-1, 0]
    trend = np.linspace(0, 12, 1200).reshape(20, 60, 1)
    values[:, :, 2:] += trend if shared == "trend" else 3 * rng.normal(size=(20, 1, 1))
    edge = next(gccore.fit(values, model=model, call_by="test").graph.strongest())
    assert (edge["source"], edge["target"]) == ("x0", "x1")
