"""The default fit as a whole: one preparation, and one number for each thing."""

from collections import Counter

import numpy as np
import pytest
from statsmodels.api import OLS, add_constant

import gccore
from gccore import InputError
from gccore.analysis import using_cores
from gccore.evaluation import simulate
from gccore.granger.score_test import ScoreTest
from gccore.linear.moments import Moments
from gccore.pipeline import preparing
from gccore.prepare import nuisance, steady
from gccore.runtime import parallel


def test_a_default_fit_prepares_once_and_takes_each_lags_products_once(monkeypatch):
    calls = Counter()

    def count(owner, name, key):
        original = getattr(owner, name)

        def counted(*arguments, **keywords):
            calls[key(*arguments)] += 1
            return original(*arguments, **keywords)

        monkeypatch.setattr(owner, name, counted)

    for step in ("with_holes_filled", "without_outliers", "Moments"):
        count(preparing, step, lambda *_, step=step: step)
    by_level = {0: None, steady.SEASON_LEVEL: "search for hum"}  # at 0 it looks for nothing
    for owner in (steady, nuisance):
        count(owner, "find", lambda *given: by_level.get(given[5], "search"))
    count(Moments, "_products", lambda _, values, lag: lag)
    count(ScoreTest, "_evidence", lambda *_: "score test")
    values = simulate.var(1200, 6)[0].values + np.sin(np.arange(1200) / 7)[:, None]
    with using_cores(1):
        result = gccore.fit(values, read={"sampling_rate": 100})
    assert result.removed and result.spectrum and result.edges
    del calls[None]
    assert set(calls.values()) == {1} and "score test" not in calls
    assert calls.keys() >= {"with_holes_filled", "without_outliers", "search", "Moments", 0, 3}


def test_the_scores_are_the_strengths_and_order_the_edges():
    result = gccore.fit(simulate.rectified(800, 6)[0], forbid="x5->x0")
    others = ~np.eye(6, dtype=bool)
    np.testing.assert_array_equal(result.scores[others], np.nan_to_num(result.strengths)[others])
    assert result.scores[0, 5] == 0 and np.isnan(result.strengths[0, 5])
    # The drivers keep 0.4 of their last value, which is all that their own past gains.
    np.testing.assert_allclose(result.scores.diagonal()[:2], -np.log(1 - 0.4**2), atol=0.06)
    strengths = [edge["strength"] for edge in result.edges]
    assert len(strengths) == 4 and strengths == sorted(strengths, reverse=True)
    assert result.path is None and result.time_reversal is None
    assert result.settings["family_weights"] is result.settings["chosen_penalty"] is None


@pytest.mark.parametrize("model", [{}, {"model": "cmlp_s", "epochs": 1}], ids=str)
def test_the_p_values_are_the_less_sure_of_the_classical_and_the_robust_test(model):
    x, noise = np.random.default_rng(0).normal(size=(2, 500))
    y = noise * (0.3 + np.abs(np.roll(x, 1))) + 0.15 * np.roll(x, 1)
    result = gccore.fit(np.column_stack([x, y]), max_lag=2, clean=False, **model)
    past = add_constant(np.column_stack([x[1:-1], x[:-2], y[1:-1], y[:-2]]))
    tests = [
        OLS(y[2:], past).fit(cov_type=it).f_test(np.eye(5)[1:3]) for it in ("nonrobust", "HC3")
    ]
    assert tests[1].pvalue > 5 * tests[0].pvalue
    assert result.p_values[1, 0] == pytest.approx(tests[1].pvalue, rel=1e-6)


@pytest.mark.parametrize("digits", [15, 3])
def test_an_average_reference_still_has_p_values(digits):
    values = np.random.default_rng(0).normal(size=(3000, 12))
    values[1:, 1] += 0.8 * values[:-1, 0]
    result = gccore.fit((values - values.mean(axis=1, keepdims=True)).round(digits))
    others = ~np.eye(12, dtype=bool)
    assert result.p_values[1, 0] < 1e-20 and (result.p_values[others] < 1e-4).sum() == 1


@pytest.mark.parametrize("call_by", ["probability", "test"])
@pytest.mark.parametrize(("lag", "chosen"), [(1, 3), (7, 7), (10, 10)])
@pytest.mark.parametrize("shape", ["line", "curve", "product"])
def test_it_finds_its_own_lag(lag, chosen, shape, call_by):
    x, y, z = np.random.default_rng(0).normal(size=(3, 600))
    late = np.roll(x, lag)
    y += {"line": late, "curve": 1.5 * np.abs(late), "product": late * np.roll(z, 1)}[shape]
    result = gccore.fit(np.column_stack([x, y, z]), call_by=call_by)
    assert (result.settings["max_lag"], result.lags[1, 0]) == (chosen, lag)
    assert result.adjacency()[1, 0]
    advised = any("raise max_lag" in note for note in result.notes)
    assert advised == (lag == chosen and call_by == "test")


@pytest.mark.parametrize("call_by", ["probability", "test"])
def test_the_lag_and_the_graph_do_not_depend_on_the_cores(monkeypatch, call_by):
    values = np.random.default_rng(0).normal(size=(600, 6))
    for target, lag in enumerate([2, 5, 8, 4, 6], start=1):
        values[lag:, target] += np.abs(values[:-lag, target - 1])
    monkeypatch.setattr("gccore.pipeline.admission.SMALL_VALUES", 0)
    results = []
    for cores in (1, 5):
        monkeypatch.setattr(parallel, "count_cores", lambda cores=cores: cores)
        results.append(gccore.fit(values, call_by=call_by, device="cpu"))
    one, many = results
    assert one.settings["max_lag"] == many.settings["max_lag"] >= 8
    np.testing.assert_array_equal(one.scores, many.scores)
    np.testing.assert_array_equal(one.p_values, many.p_values)


@pytest.mark.parametrize(
    "setting",
    [{"epochs": 5}, {"edge_weights": "x->y:0.5"}, {"unpenalised": "x->y"}, {"neural_weight": 1}],
    ids=str,
)
def test_a_networks_setting_is_refused_with_the_way_out(driven, setting):
    with pytest.raises(InputError, match=f"'{next(iter(setting))}'.*model=sparse"):
        gccore.fit(driven, **setting)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", ["schedule", "copy"])
def test_a_channel_with_no_noise_of_its_own_gets_no_absurd_interval(kind, seed):
    values = np.random.default_rng(seed).normal(size=(300, 3))
    values[:, 0] = np.sin(np.arange(300) / 3) if kind == "schedule" else np.roll(values[:, 1], 1)
    result = gccore.fit(values, clean=False, spectrum=True)
    assert np.nanmax(result.strengths_high[1:]) < 1
    assert np.nanmax(np.array(result.to_dict()["spectrum"]["high"], float)[1:]) < 1


def test_an_effect_late_in_short_trials_is_found():
    values = np.random.default_rng(0).normal(size=(60, 40, 3))
    values[:, 10:, 1] += values[:, :-10, 0]
    (edge,) = gccore.fit(values).edges
    assert (edge["source"], edge["target"], edge["lag"]) == ("x0", "x1", 10)


def test_trials_and_missing_values(driven):
    values = driven.to_numpy().reshape(20, 20, 3).copy()
    values[::3, 9, 1] = np.nan
    result = gccore.fit(values)
    assert [(edge["source"], edge["target"]) for edge in result.edges] == [("x1", "x0")]
    assert result.provenance["n_rows"] == 20 * 17  # the holes cost no rows


@pytest.mark.parametrize("model", ["auto", "sparse", "cmlp_s"])
@pytest.mark.parametrize("shared", ["trend", "offsets"])
def test_a_shared_trend_or_offset_does_not_outscore_a_weak_edge(model, shared):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(20, 60, 4))
    values[:, 1:, 1] += 0.25 * values[:, :-1, 0]
    trend = np.linspace(0, 12, 1200).reshape(20, 60, 1)
    values[:, :, 2:] += trend if shared == "trend" else 3 * rng.normal(size=(20, 1, 1))
    scores = gccore.fit(values, model=model).scores * (1 - np.eye(4))
    assert scores.max() == scores[1, 0]
