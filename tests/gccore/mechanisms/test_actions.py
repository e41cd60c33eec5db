"""How an edge acts: on the mean or the variance, over time, by level, or through an angle.

The mechanisms are given the true edges, so that nothing here rests on the classifier.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import gccore
from benchmarks.mechanisms import SYSTEMS, fit_given, measure
from gccore.evaluation import simulate

NAMES = [*SYSTEMS]
EDGE = [(1, 0)]


def fitted(name, samples=1500, **settings):
    return fit_given(*SYSTEMS[name](np.random.default_rng(0), samples), **settings)


def noise(count, samples=2000):
    return np.random.default_rng(0).normal(size=(count, samples))


@pytest.mark.parametrize("name", NAMES[NAMES.index("A line, with heavy tails") :])
def test_the_way_the_lag_and_the_strength_are_right(name):
    found = measure(SYSTEMS[name], 2000, range(4), given=True)
    assert found["told"] >= 0.75 and found["timed"] >= 0.75
    assert found.get("ratio", 1) == pytest.approx(1, abs=0.2)


def test_a_flaw_in_a_mechanism_is_no_other_way_of_acting():
    series, truth = simulate.lorenz96(3000, channels=6, seed=3)
    edges = [*map(tuple, np.argwhere(truth & ~np.eye(6, dtype=bool)))]
    assert {edge["acts_on"] for edge in fit_given(series, edges).edges} == {"mean"}


def test_a_slight_drift_in_a_long_series_is_not_material():
    x, y = noise(2, 40_000)
    y += np.linspace(0.45, 0.6, len(x)) * np.roll(x, 1)
    assert fit_given(np.column_stack([x, y]), EDGE).edges[0]["acts_on"] == "mean"


def test_a_change_in_the_targets_own_memory_or_noise_is_not_the_edges():
    x, y = noise(2)
    x, late = signal.lfilter([1], [1, -0.8], x), np.arange(len(x)) > 1000
    y = y * (1 + late) + 0.3 * np.roll(x, 1)
    for now in range(1, len(y)):
        y[now] += (0.7 if late[now] else 0.1) * y[now - 1]
    assert fit_given(np.column_stack([x, y]), EDGE).edges[0]["acts_on"] == "mean"


@pytest.mark.parametrize(
    ("spread", "follows", "sign"),
    [
        (lambda x: np.exp(-0.4 * x), "value", -1),
        (lambda x: 0.4 + np.abs(x), "size", 1),
        (lambda x: 1 / (0.4 + np.abs(x)), "size", -1),
    ],
)
def test_a_variance_edges_sign_is_that_of_the_variance(spread, follows, sign):
    x, y = noise(2)
    result = fit_given(np.column_stack([x, y * spread(np.roll(x, 7))]), EDGE)
    (edge,), (response,) = result.edges, result.responses
    assert (edge["acts_on"], edge["variance_follows"], edge["lag"]) == ("variance", follows, 7)
    assert edge["sign"] == edge["variance_sign"] == sign
    assert (response["of"], response["lag"]) == ("variance", 7)
    if response["along"] == "value":
        assert np.corrcoef(response["y"], spread(np.array(response["x"])))[0, 1] > 0.9


def test_a_slow_phase_sets_the_size_of_a_fast_rhythm():
    steps, y = noise(2, 3000)
    phase = np.cumsum(0.3 + 0.3 * steps)
    y = signal.lfilter([1], [1, 0.8, 0.6], y * np.exp(0.5 * np.cos(np.roll(phase, 1))))
    series = replace(gccore.read(np.column_stack([phase, y])), angles={"x0": 2 * np.pi})
    result = fit_given(series, EDGE)
    (edge,), (response,) = result.edges, result.responses
    assert (edge["acts_on"], edge["sign"], response["along"]) == ("variance", None, "angle")
    assert np.corrcoef(response["y"], np.cos(response["x"]))[0, 1] > 0.8


def test_each_of_a_targets_sources_has_its_own_way_and_the_users_lags_hold():
    x, z, w, y = noise(4, 3000)
    flips = np.where(np.arange(3000) < 1000, -0.6, 0.6)
    y = y * np.exp(0.4 * np.roll(x, 4)) + 0.5 * np.roll(z, 1) + flips * np.roll(w, 2)
    values, edges = np.column_stack([x, z, w, y]), [(3, 0), (3, 1), (3, 2)]
    ways = {it["source"]: it["acts_on"] for it in fit_given(values, edges).edges}
    assert ways == {"x0": "variance", "x1": "mean", "x2": "changing mean"}
    assert fit_given(values, edges, max_lag=2).lags[3, 0] <= 2


def test_a_flip_has_its_date_and_its_signs_at_any_rate_and_once_saved(tmp_path):
    x, y = noise(2, 900)
    y += np.where(np.arange(900) < 300, 0.8, -0.8) * np.roll(x, 1)
    dates = pd.date_range("2001-01-01", periods=900)
    first = fit_given(pd.DataFrame({"x": x, "y": 10 * y, "date": dates}), EDGE)
    first.save(tmp_path / "result.npz")
    for result in (first, gccore.Result.load(tmp_path / "result.npz").at_fdr(0.01)):
        (edge,), (change,) = result.edges, result.changes
        assert (edge["acts_on"], edge["sign"], edge["lag"]) == ("changing mean", None, 1)
        assert (change["sign_before"], change["sign_after"]) == (1, -1)
        assert change["weight_before"] == pytest.approx(8, rel=0.2)
        assert abs(change["sample"] - 300) < 15
        assert change["time"] == str(dates[change["sample"]].date())
        assert f"x → y turns from positive to negative near {change['time']}." in result.answer
        assert result.to_pandas("changes")["sample"].item() == change["sample"]


def test_a_curve_that_switches_off_weakens_and_has_no_sign():
    x, y = noise(2, 3000)
    y += 1.5 * (np.arange(3000) < 1500) * (np.abs(np.roll(x, 1)) - 0.8)
    result = fit_given(np.column_stack([x, y]), EDGE)
    assert "x0 → x1 weakens near" in result.answer and result.changes[0]["sign_before"] is None


def test_a_change_within_a_window_is_placed_in_the_whole_series():
    x, y = noise(2, 2000)
    y += np.where(np.arange(2000) < 1500, 0.8, -0.8) * np.roll(x, 1)
    result = fit_given(np.column_stack([x, y]), EDGE, window=1000, read={"sampling_rate": 10})
    early, late = result.windows
    assert not early["changes"] and late["changes"][0]["time"] == pytest.approx(150, abs=2)


def test_a_category_has_no_sign_and_a_response_by_its_levels():
    source, target = fitted("From a category"), fitted("Into a category")
    assert source.edges[0]["sign"] is target.edges[0]["sign"] is None
    (response,) = source.responses
    effects = dict(zip(response["levels"], response["y"], strict=True))
    steps = np.diff([effects[name] for name in "abcdef"])
    np.testing.assert_allclose(steps, [-1.6, 1.2, -0.4, -0.6, 1.2], atol=0.25)
    rises = {name: y[-1] - y[0] for name, y in target.responses[0]["curves"].items()}
    assert rises == pytest.approx({"a": -0.25, "b": 0.25, "c": 0.25, "d": -0.25}, abs=0.06)
    assert source.plot("responses").axes and target.plot("responses").axes


def test_a_categorys_strength_does_not_depend_on_its_codes():
    series, edges = SYSTEMS["Into a category"](np.random.default_rng(0), 1500)
    values = series.values.copy()
    values[:, 1] = np.array([2, 0, 3, 1])[values[:, 1].astype(int)]
    one, other = (fit_given(it, edges) for it in (series, replace(series, values=values)))
    assert one.strengths[1, 0] == pytest.approx(other.strengths[1, 0], rel=0.02)


def test_sparse_counts_keep_their_sign():
    assert fitted("Into sparse counts").edges[0]["sign"] == 1


def test_a_phases_response_is_its_pull():
    result = fitted("Phases that slip")
    (response,) = result.responses
    assert (response["of"], response["along"]) == ("step", "angle difference")
    np.testing.assert_allclose(response["y"], 0.25 * np.sin(response["x"]), atol=0.04)
    assert result.strengths[1, 0] > 0.2 and result.edges[0]["sign"] is None


def test_bursts_of_rare_spikes_act_on_the_mean():
    rng = np.random.default_rng(0)
    x = rng.poisson(0.002 + 1.0 * (np.convolve(rng.random(30_000) < 5e-4, np.ones(5), "same") > 0))
    y = rng.poisson(0.003 + 0.2 * np.roll(x, 1))
    assert "variance" not in fit_given(np.column_stack([x, y]), EDGE).edges[0]["acts_on"]


def test_a_noiseless_map_has_no_variance_to_act_on():
    values = np.full((1000, 2), [0.4, 0.2])
    for now, (x, y) in enumerate(values[:-1], 1):
        values[now] = x * 3.8 * (1 - x), y * (3.5 - 3.5 * y - 0.1 * x)
    assert fit_given(values, EDGE).edges[0]["acts_on"] == "mean"
