import json

import numpy as np
import pytest

import gccore
from gccore import FitError, InputError, Result
from gccore.evaluation import simulate
from gccore.report.exports import tables
from gccore.results.graph import Graph
from tests.gccore.models.quick import quick
from tests.gccore.networks.members import ONE_GRAPH


@pytest.mark.parametrize("model", ["var", "cmlp"])
def test_the_papers_var_is_recovered(model):
    series, truth = simulate.var(1000, seed=11)
    assert gccore.fit(series, model=model, truth=truth).metrics["aupr"] >= 0.99


@pytest.mark.parametrize("model", ONE_GRAPH)
def test_every_model_points_from_source_to_target(driven, model):
    result = gccore.fit(
        driven, **quick(model, max_lag=3, epochs=60, penalties=[0.3, 0.1]), truth=[("x", "y")]
    )
    strongest = next(result.ranked())
    assert (strongest["source"], strongest["target"], strongest["lag"]) == ("x", "y", 2)
    assert result.scores[0, 1] > 5 * result.scores[1, 0]
    assert result.lag_scores[0].argmax() == 1
    assert result.metrics["auroc"] == result.metrics["f1"] == 1
    (edge,) = result.edges
    assert edge["sign"] == -1 and edge["p_value"] < 1e-9
    assert edge["passes_time_reversal"] is (True if model == "var" else None)
    assert result.metrics["mse"][0] < 0.7 * result.metrics["own_past_mse"][0]


@pytest.mark.parametrize("model", ["auto", "sparse", "var", "cmlpwf_s"])
def test_results_ignore_units_and_the_order_of_channels(driven, model):
    plain = gccore.fit(driven, **quick(model, epochs=10))
    moved = (driven * [1e-13, 1e12, 1] + [0, 0, 1e6])[["z", "y", "x"]]
    moved, order = gccore.fit(moved, **quick(model, epochs=10)), np.ix_([2, 0, 1], [2, 0, 1])
    np.testing.assert_allclose(moved.scores, plain.scores[order], atol=2e-3)
    np.testing.assert_allclose(moved.p_values, plain.p_values[order], rtol=1e-4)


def test_the_seed_decides_the_result(driven):
    first, again, other = (
        gccore.fit(driven, model="sparse", epochs=5, seed=seed).scores for seed in (1, 1, 2)
    )
    assert (first == again).all() and (first != other).any()


def test_diverged_members_are_left_out(driven):
    result = gccore.fit(driven, model="cmlp_s", epochs=20, learning_rates=[1e30, 0.03])
    assert result.settings["chosen_learning_rate"] == 0.03
    assert np.isfinite(result.scores).all()
    assert any("diverged" in note for note in result.notes)
    with pytest.raises(FitError, match="diverged"):
        gccore.fit(driven, model="cmlp_s", epochs=5, learning_rates=[1e30])


def test_noise_gets_a_note():
    result = gccore.fit(np.random.default_rng(0).normal(size=(500, 3)), model="var", epochs=30)
    assert result.edges == []
    assert any("would probably have been called" in note for note in result.notes)


def test_short_trials_shorten_the_default_lag():
    result = gccore.fit(np.random.default_rng(0).normal(size=(30, 5, 2)))
    assert result.settings["max_lag"] == 2
    assert any("no lag past 2 samples" in note for note in result.notes)


def test_progress_rises_to_one(driven):
    seen = []
    gccore.fit(driven, progress=seen.append)
    assert seen == sorted(seen) and seen[-1] == pytest.approx(1)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"maxlag": 2}, "Unknown setting 'maxlag'. Did you mean 'max_lag'"),
        ({"model": "gpt"}, "Unknown model 'gpt'"),
        ({"fdr": float("nan")}, "fdr"),
        ({"max_lag": 0}, "max_lag"),
        ({"max_lag": 201}, "limit of 200"),
        ({"max_lag": 90}, "Too few rows: 10 are usable at max_lag=90"),
        ({"model": "var", "hidden_units": 3}, "has no 'hidden_units'"),
        ({"model": "clstm", "penalty": "hierarchical"}, "shares its weights over the lags"),
        ({"model": "sparse", "alpha": 0.3}, "sparse_group"),
        ({"preset": "paper"}, "'auto' has no 'preset'"),
        ({"forbid": "x-"}, "source->target"),
        ({"forbid": "x->q"}, "names 'q'"),
        ({"model": "sparse", "forbid": "x->y", "unpenalised": "x->y"}, "forbidden and unpenalised"),
        ({"lags": "1,4", "max_lag": 3}, "past max_lag=3"),
        ({"covariates": "q"}, "names 'q'"),
        ({"covariates": "x,y"}, "2 channels besides"),
    ],
)
def test_settings_that_cannot_work_are_refused(driven, settings, cause):
    with pytest.raises(InputError, match=cause):
        gccore.fit(driven[:100], **settings)


def test_a_result_survives_json_with_null_for_what_does_not_exist(driven):
    result = gccore.fit(driven, model="var", epochs=20)
    text = "".join(result.json_pieces())
    assert json.loads(text)["q_values"][0][0] is None
    assert Result.from_dict(json.loads(text)).to_dict() == result.to_dict()


def test_a_name_is_not_a_formula_in_a_spreadsheet():
    scores = np.array([[0, 2.0], [1, 0]])
    result = Result(Graph(["=1+1", "@b"], {"scores": scores}, called=scores > 0))
    assert list(tables.edges(result))[1].startswith("'@b,'=1+1,2.0")
    assert list(tables.scores(result))[:2] == [
        "target \\ source,'=1+1,'@b\r\n",
        "'=1+1,0.0,2.0\r\n",
    ]


def test_the_path_holds_each_penaltys_error_and_scores(driven):
    result = gccore.fit(driven, model="var", penalties="0.01,5,0.1", epochs=100, restarts=2)
    path = result.path
    assert path["penalties"] == [5, 0.1, 0.01]
    assert result.settings["chosen_penalty"] == path["penalties"][np.argmin(path["mse"])]
    x_to_y = np.array(path["scores"])[:, 0, 1]
    assert x_to_y[0] < 0.01 < x_to_y[1] < x_to_y[2]


def test_the_min_max_rule(driven):
    result = gccore.fit(driven, model="cmlp_s", epochs=20, threshold=0.5)
    scaled = (result.scores.T - result.scores.min(axis=1)) / np.ptp(result.scores, axis=1)
    names = result.channels
    expected = {(names[s], names[t]) for s, t in np.argwhere(scaled >= 0.5) if s != t}
    assert {(edge["source"], edge["target"]) for edge in result.edges} == expected >= {("x", "y")}


def test_lekvar_returns_the_kernel_that_made_the_data():
    values = np.random.default_rng(0).normal(size=(600, 3))
    for now in range(1, 600):
        values[now] += np.tanh(3 * np.roll(values[now - 1], 1))
    kernel = gccore.fit(values, model="lekvar", max_lag=1, penalties=0.01).kernel
    truth = np.tanh(3 * values.std() * np.array(kernel["x"]))
    assert abs(np.corrcoef(kernel["y"], truth)[0, 1]) > 0.98 > np.corrcoef(kernel["x"], truth)[0, 1]
