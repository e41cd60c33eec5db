"""Edges that are called by probability. benchmarks/classifier.py has the rates, over many seeds."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import gccore
from benchmarks import recordings, systems
from benchmarks.classifier import probabilities
from gccore import InputError, Result
from gccore.classifier import judgement, screening, weights
from gccore.classifier.recording import Recording
from gccore.data.lagged import Standardised
from gccore.pipeline.explaining import LIKELY_PROBABILITY
from gccore.report.words.methods import paragraph
from gccore.results import calling
from gccore.results.graph import Graph
from gccore.results.measures import false_shares

QUICK = {"model": "var", "call_by": "probability"}  # the probabilities do not depend on the model


def pairs(graph):
    return {(edge["source"], edge["target"]) for edge in graph["edges"]}


def fit(data, **settings):
    return gccore.fit(data, **QUICK | settings).to_dict()


def delayed(lag, samples=1000, channels=3, seed=0):
    values = np.random.default_rng(seed).normal(size=(samples, channels))
    source = signal.lfilter([1], [1, -0.5], values[:, 0])
    values[lag:, 1] -= 0.6 * source[:-lag]
    return signal.lfilter([1], [1, -0.5], values, axis=0)


@pytest.mark.parametrize(
    ("name", "sign"),
    [
        ("Hum with a wandering phase", "a steady cycle that the channels share"),
        ("A common reference", "one signal that is in every channel"),
        ("Band-passed to 1-40 Hz", "a filter"),
    ],
)
def test_a_troubled_recording_gives_its_graph_and_names_the_trouble(name, sign):
    series, truth = recordings.RECORDINGS[name](np.random.default_rng(0))
    result = gccore.fit(series, **QUICK)
    called = result.adjacency()
    assert (called & truth).sum() >= 8 and (called & ~truth).sum() <= 1
    assert sign in " ".join(result.notes)


def test_the_default_calls_by_probability_and_the_test_is_a_setting_away():
    values, truth = delayed(2, 300), [("x0", "x1")]
    usual = gccore.fit(values, truth=truth)
    plain = gccore.fit(values, truth=truth, call_by="test")
    assert pairs(usual.to_dict()) == pairs(plain.to_dict()) == {("x0", "x1")}
    assert usual.edges[0]["probability"] > 0.95 and plain.probabilities is None
    assert (usual.settings["edge_test"], plain.settings["edge_test"]) == ("F", "score")
    assert usual.scores[1, 0] == pytest.approx(plain.scores[1, 0], rel=0.05)
    chances = [edge["probability"] for edge in usual.ranked()]
    assert chances == sorted(chances, reverse=True)
    assert usual.metrics["of_scores"]["auroc"] == plain.metrics["auroc"]
    assert "classifier" in paragraph(usual) and "Edges were called" not in paragraph(usual)
    assert Result.from_dict(usual.to_dict()).to_dict() == usual.to_dict()
    assert gccore.fit(values, model="var").probabilities is None


def test_order_units_and_signs_change_nothing():
    rng = np.random.default_rng(1)
    series, _ = recordings.recorded(recordings.hum, 800)(rng)
    order, scales = rng.permutation(10), rng.choice([-1, 1], 10) * 10 ** rng.uniform(-6, 6, 10)
    moved = probabilities(systems.as_series((series.values * scales + 3 * scales)[:, order]))
    np.testing.assert_allclose(moved, probabilities(series)[np.ix_(order, order)], atol=0.005)


@pytest.mark.slow
def test_it_looks_far_enough_by_itself():
    (edge,) = (found := fit(delayed(25)))["edges"]
    assert (edge["source"], edge["target"], edge["lag"], edge["sign"]) == ("x0", "x1", 25, -1)
    assert "set max_lag=25" in " ".join(found["notes"])
    fast = {"read": {"sampling_rate": 2000}}
    assert [edge["lag"] for edge in fit(delayed(100, 4000), **fast)["edges"]] == [100]
    assert [edge["lag"] for edge in fit(delayed(150, 4000), max_delay=0.08, **fast)["edges"]] == [
        150
    ]


@pytest.mark.parametrize(
    ("lag", "settings"),
    [
        (12, {"max_lag": 5}),
        (2, {"lags": [1, 3]}),
        (2, {"forbid": "x0->x1"}),
        (12, {"max_delay": 0.05, "read": {"sampling_rate": 100}}),
    ],
)
def test_what_the_user_rules_out_is_not_called(lag, settings):
    found = fit(delayed(lag), **settings)
    assert found["edges"] == found["links"] == []
    assert pairs(fit(delayed(lag), lags=[lag])) == {("x0", "x1")}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"max_delay": 0.1}, "needs the read option sampling_rate"),
        ({"max_delay": 3, "read": {"sampling_rate": 100}}, "300 samples, and must be 1 to 200"),
        ({"max_delay": 0.1, "max_lag": 3, "read": {"sampling_rate": 100}}, "not both"),
    ],
)
def test_a_max_delay_that_cannot_be_met_is_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        fit(delayed(1), **settings)


def test_a_covariate_explains_the_pair_that_it_drives():
    driver, first, second = np.random.default_rng(0).normal(size=(3, 1500))
    frame = pd.DataFrame(
        {"u": driver, "a": 0.3 * first + np.roll(driver, 1), "b": second + np.roll(driver, 3)}
    )
    assert pairs(fit(frame[["a", "b"]])) == {("a", "b")}
    found = fit(frame, covariates="u")
    assert found["edges"] == [] and np.shape(found["probabilities"]) == (2, 2)


@pytest.mark.parametrize("name", ["A block design", "Responses to eight pulses"])
def test_a_stimulus_drives_its_responses(name):
    series, truth = recordings.WITH_EDGES[name](np.random.default_rng(0))
    np.testing.assert_array_equal(gccore.fit(series, **QUICK).adjacency(), truth)


def test_windows_and_states_have_their_own_probabilities():
    values = np.vstack([delayed(1, 500), delayed(1, 500, seed=1)[:, [1, 0, 2]]])
    each_way = [{("x0", "x1")}, {("x1", "x0")}]
    assert [*map(pairs, fit(values, window=500)["windows"])] == each_way
    states = fit(values, by_label=True, labels=np.repeat(["a", "b"], 500))["states"]
    assert [*map(pairs, states)] == each_way and states[0]["probabilities"][1][0] > 0.95


def test_too_many_channels_are_judged_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr(screening, "MOST_CHANNELS", 18)
    values = delayed(3, 600, channels=30)[:, np.r_[2:20, 1, 20:30, 0]]
    assert pairs(fit(values)) == {("x29", "x18")}


def test_the_called_set_keeps_to_the_rate_and_takes_no_unlikely_pair():
    chances = np.array([[np.nan, 1.0, 0.9], [0.9, np.nan, 0.5], [0.6, 0.1, np.nan]])
    expected = [[np.nan, 0, 0.2 / 3], [0.2 / 3, np.nan, 1], [0.15, 1, np.nan]]
    np.testing.assert_allclose(false_shares(chances), expected)


def test_a_link_is_a_sure_pair_with_no_edge_either_way():
    chances = np.array([[np.nan, 0.5, 0.0], [0.5, np.nan, 0.0], [0.999, 0.0, np.nan]])
    measures = {"scores": np.ones((3, 3)), "link_probabilities": (chances + chances.T) * 0.99}
    graph = Graph(["a", "b", "c"], measures | {"q_values": false_shares(chances)})
    assert [link["channels"] for link in calling.at_rate(graph, 0.05).links] == [["a", "b"]]
    assert calling.at_rate(graph, 0.001).links == []


def test_calling_nothing_is_explained():
    found = fit(np.random.default_rng(0).normal(size=(100, 4)), model="auto")
    assert "No direct edge" in found["answer"] and "More may show" in found["notes"][0]


def test_runs_too_short_for_the_classifier_fall_back_on_the_test():
    found = fit(delayed(1, 900).reshape(300, 3, 3), read={"axes": "trials,time,channels"})
    assert ("x0", "x1") in pairs(found) and found["probabilities"] is None
    assert "too short for the classifier" in " ".join(found["notes"])


@pytest.mark.parametrize(
    ("trials", "term"), [(1, {"kind": "season", "period": 12}), (50, {"kind": "evoked response"})]
)
def test_what_the_clock_explains_is_removed_and_listed_unless_cleaning_is_off(trials, term):
    values = delayed(1, 1200) + 2 * np.random.default_rng(1).normal(size=(12, 3))[np.r_[:1200] % 12]
    series = systems.as_series(values.reshape(trials, -1, 3))
    cleaned, left = (
        judgement.judge([Recording.of(Standardised(series, clean=it))], 42, 3)[0]
        for it in (True, False)
    )
    assert cleaned.removed == [term] and left.removed == []
    assert not np.allclose(cleaned.probabilities, left.probabilities, atol=1e-3)


def test_judging_on_a_cpu_loads_no_torch():
    code = (
        "import sys, numpy, gccore; values = numpy.random.default_rng(0).normal(size=(99, 3));"
        f"assert gccore.fit(values, **{QUICK}).probabilities is not None;"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_weights_are_small():
    assert weights.SHIPPED.stat().st_size < 5e6


def test_a_delay_is_counted_through_missing_values():
    values = delayed(15, 3000, channels=10)
    values[np.random.default_rng(0).random(values.shape) < 0.01] = np.nan
    assert [(edge["target"], edge["lag"]) for edge in fit(values)["edges"]] == [("x1", 15)]


def test_a_lag_that_the_user_asks_for_is_reached():
    assert pairs(fit(delayed(10, 2000).reshape(-1, 20, 3), max_lag=12)) == {("x0", "x1")}
    curved = np.random.default_rng(0).normal(size=(2000, 3))
    curved[14:, 1] += curved[:-14, 0] ** 2
    assert pairs(fit(curved, lags=[14])) == {("x0", "x1")}
    tested = fit(delayed(20), call_by="test", max_delay=0.25, read={"sampling_rate": 100})
    assert [edge["lag"] for edge in tested["edges"]] == [20]


def test_an_early_effect_counts_beside_a_stronger_late_one():
    values = delayed(20, 2000)
    values[1:, 1] += 0.3 * values[:-1, 0]
    assert pairs(fit(values, max_lag=3)) == {("x0", "x1")}


@pytest.mark.parametrize("seed", range(5))
def test_an_effect_within_a_sample_does_not_take_the_sign_of_its_trace(seed):
    """Its direction rests on skew alone, so it is only likely, which is enough to get a sign."""
    rng = np.random.default_rng(seed)
    values = systems.remembering(rng, rng.normal(size=(2000, 3)))
    values[:, 0] = rng.exponential(size=2000)
    values[:, 1] += values[:, 0]
    result = gccore.fit(values)
    assert result.p_values[1, 0] < 1e-6, "the trace is plain to see"
    assert result.probabilities[1, 0] > LIKELY_PROBABILITY and result.signs[1, 0] != -1
