from dataclasses import replace

import numpy as np
import pytest
import torch

import gccore
from benchmarks.states import difference_p_values, differing_in_power
from gccore import Result
from gccore.evaluation import simulate
from gccore.evaluation.metrics import scored
from gccore.models.redcliff import factors, objective
from gccore.networks.pace import Pace
from gccore.results.graph import Graph
from tests.gccore.runtime.test_meta_device import parts_of

QUICK = {"model": "redcliff", "max_lag": 2, "epochs": 40, "restarts": 1}
SERIES, TRUTH = simulate.switching(4000, channels=5, states=2)


def test_with_labels_each_state_gets_its_graph_and_its_weight():
    labels = np.where(np.arange(4000) % 500 < 100, "", SERIES.labels)
    result = gccore.fit(replace(SERIES, labels=labels), truth=TRUTH, **QUICK)
    assert [state["name"] for state in result.states] == ["0", "1"]
    assert result.metrics["mean_over_states"]["best_f1"] == 1
    assert result.metrics["mean_over_states"]["f1"] > 0.85
    assert result.metrics["label_accuracy"] > 0.85
    assert np.corrcoef(result.states[1]["weights"][2:], SERIES.labels[2:] == "1")[0, 1] > 0.8
    differing = {
        (f"x{source}", f"x{target}") for target, source in np.argwhere(TRUTH[0] != TRUTH[1])
    }
    assert differing <= {(edge["source"], edge["target"]) for edge in result.differences}


def test_without_labels_the_states_are_counted_and_matched():
    result = gccore.fit(replace(SERIES, labels=None), truth=TRUTH[::-1], **QUICK)
    assert result.settings["n_states"] == 2
    assert result.metrics["mean_over_states"]["best_f1"] > 0.9


def test_a_graph_that_never_changes_is_one_state(driven):
    result = gccore.fit(driven, **QUICK)
    (state,) = result.states
    assert (state["edges"][0]["source"], state["edges"][0]["target"]) == ("x", "y")


def test_a_continuous_score_and_a_spare_factor():
    score = SERIES.labels.astype(float) + np.random.default_rng(0).normal(0, 0.05, 4000)
    result = gccore.fit(replace(SERIES, labels=score.astype(str)), n_states=3, truth=TRUTH, **QUICK)
    assert [state["name"] for state in result.states] == ["low", "high", "hidden 3"]
    assert result.metrics["label_r2"] > 0.5 and result.metrics["mean_over_states"]["best_f1"] > 0.9


def test_a_shared_graph_shows_in_each_state_and_power_is_no_difference():
    series, truth = differing_in_power(0, samples=4000, channels=5)
    result = gccore.fit(series, truth=truth, forbid="x0->x0", **QUICK)
    assert [state["metrics"]["best_f1"] for state in result.states] == [1, 1]
    assert result.differences == [] and result.scores[0, 0] == 0


def test_p_values_of_differences_are_not_too_small():
    made = (differing_in_power(seed, samples=3000, channels=6)[0] for seed in range(4))
    found = [difference_p_values(series, max_lag=2)[~np.eye(6, dtype=bool)] for series in made]
    assert np.mean(np.array(found) < 0.05) < 0.1


def step(term):
    """One step down the objective with only that term: what there was before, and after."""
    generator = torch.Generator().manual_seed(0)
    forecasts, graphs, state, present = (
        torch.rand(shape, generator=generator)
        for shape in [(2, 3, 9), (2, 3, 4, 3), (2, 9), (3, 9)]
    )
    labels = torch.tensor([[1.0] * 4 + [0.0] * 4 + [torch.nan]])
    weights = replace(objective.Weights(0, 0, 0, 0, 0), **{term: 1})
    leaves = [each.requires_grad_() for each in (forecasts, graphs, state)]
    gradients = torch.autograd.grad(objective.total(weights, *leaves, present, labels), leaves)
    before = [leaf.detach() for leaf in leaves]
    return (
        before,
        [leaf - 0.01 * gradient for leaf, gradient in zip(before, gradients, strict=True)],
        present,
    )


def test_the_forecast_term_moves_each_factor_towards_what_is_missing():
    (forecasts, _, state), (moved, _, _), present = step("forecast")
    missing = present - (forecasts * state[:, None]).sum(dim=0)
    assert ((moved - forecasts).sign() == missing.sign()).all()


def test_the_lag_term_shrinks_long_lags_most():
    (_, graphs, _), (_, moved, _), _ = step("lags")
    shrinkage = (graphs - moved).mean(dim=(0, 1, 3))
    torch.testing.assert_close(shrinkage, 0.01 * torch.tensor([2.0, 3, 4, 5]).log())


def test_the_similarity_term_parts_the_graphs_and_spares_self_edges():
    (_, graphs, _), (_, moved, _), _ = step("similarity")
    assert objective.similarity(moved) < objective.similarity(graphs)
    assert not (moved - graphs).diagonal(dim1=1, dim2=3).any()


def test_the_sparsity_term_lowers_the_factors_weights():
    (*_, state), (*_, moved), _ = step("sparsity")
    assert (moved < state).all()


def test_the_label_term_moves_only_supervised_weights_where_the_label_is_known():
    (*_, state), (*_, moved), _ = step("labels")
    assert (moved - state).sign().tolist() == [[1] * 4 + [-1] * 4 + [0], [0] * 9]


@pytest.mark.parametrize(
    ("edges", "shd", "acyclic"),
    [(["ab", "bc"], 0, True), (["ba", "bc"], 1, True), (["ab", "ba"], 2, False)],
)
def test_distances_between_graphs(edges, shd, acyclic):
    called = np.array([[source + target in edges for source in "abc"] for target in "abc"])
    state = Graph([*"abc"], {"scores": np.ones((3, 3))}, called)
    result = Result(replace(state, states=[state]), settings={"fdr": 0.05})
    (state,) = scored(result, np.eye(3, k=-1) > 0).states
    assert "metrics" not in result.states[0]  # a result never changes
    assert state["metrics"]["shd"] == shd
    assert (
        (state["metrics"]["parent_aid"] > 0) == (shd > 0)
        if acyclic
        else state["metrics"]["parent_aid"] is None
    )


def test_the_mixed_system_is_labelled_by_its_strongest_state():
    series, truth = simulate.mixed(20_000, channels=4)
    result = gccore.fit(series, truth=truth, **QUICK | {"epochs": 15})
    assert len(series.trial_starts) == 200
    assert result.metrics["mean_over_states"]["auroc"] > 0.8


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"preset": "paper", "activation": "tanh", "n_states": 3},
        {"forbid": ["x1->x0"], "edge_weights": ["x2->*:3"], "covariates": ["x4"], "lags": [1, 3]},
    ],
    ids=str,
)
def test_compiled_steps_equal_autograds(settings, monkeypatch):
    # A large epsilon keeps a step in proportion to its gradient, which tests its size.
    monkeypatch.setattr(Pace, "at", lambda step, decay, warmth: Pace(3.0, 0.3, warmth))
    labels = np.where(np.arange(4000) % 500 < 100, "", SERIES.labels)
    given = {"model": "redcliff", "max_lag": 3, "epochs": 2, "learning_rates": 0.03} | settings
    work = parts_of(replace(SERIES, labels=labels), "TrainFactors", **given)
    ours = work("cpu")
    monkeypatch.setattr(factors, "takes_compiled_steps", lambda rows: False)
    theirs = work("cpu")
    assert ours.weights[:2].std(axis=1).min() > 0.01
    for name in ("scores", "lag_scores", "weights", "mse"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-4)
