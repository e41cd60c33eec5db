"""Missing values and uneven steps. benchmarks/holes.py measures the error rates and the power."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import signal
from scipy.linalg import expm

import gccore
from gccore.evaluation.studies import Coupling, Population
from gccore.prepare.filling import filled
from tests.gccore.models.quick import quick

PAIR = Population(8, [Coupling(0, 1, 1, 0.4)])


def holed(values, share, seed=0):
    return np.where(np.random.default_rng(seed).random(values.shape) < share, np.nan, values)


def pairs(result):
    return {(edge["source"], edge["target"]) for edge in result.edges}


def test_a_filled_value_follows_the_past_of_its_own_channel_alone():
    values = holed(PAIR.record(np.random.default_rng(0), 20_000), 0.1)
    values[100, 0], values[99, 0] = np.nan, 3.0
    changed = values.copy()
    changed[101:110, 0], changed[:, 1] = 3, -changed[:, 1]
    ours, other = (filled(gccore.read(it)).values for it in (values, changed))
    assert np.isfinite(ours).all() and np.array_equal(
        ours[np.isfinite(values)], values[np.isfinite(values)]
    )
    assert ours[100, 0] == pytest.approx(0.4 * 3, abs=0.1) == pytest.approx(other[100, 0], abs=0.1)


@pytest.mark.parametrize("model", ["auto", "var", "cmlp_s", "redcliff"])
def test_every_model_fits_data_that_have_no_whole_row(model):
    values = PAIR.record(np.random.default_rng(0), 300)[:, :4]
    values[np.arange(300), np.tile([0, 1, 2, 3, 2, 3], 50)] = np.nan
    result = gccore.fit(values, **quick(model, epochs=20, call_by="test", n_states=1, restarts=1))
    graph = result.states[0] if result.states else result.to_dict()
    assert [(it["source"], it["target"]) for it in graph["edges"]] == [("x0", "x1")]
    filled = 296 if result.states else 300  # the first samples have no past to give them a state
    assert any(
        re.search(rf"\({filled} in all\).* (9\d|100) rows for 'x3'", it) for it in graph["notes"]
    )
    assert 190 <= graph["target_rows"][2] < 200


def test_holes_in_other_channels_cost_a_pair_nothing():
    values = PAIR.record(np.random.default_rng(1), 1000)
    whole = gccore.fit(values, model="var", max_lag=2)
    values[:, 2:] = holed(values[:, 2:], 0.3)
    result = gccore.fit(values, model="var", max_lag=2)
    assert result.statistics[1, 0] == pytest.approx(whole.statistics[1, 0], rel=0.1)
    assert result.target_rows[1] == 998 and result.target_rows[2] < 750
    with pytest.raises(gccore.InputError, match="Too few rows"):
        gccore.fit(values, model="var", max_lag=2, clean=False)


def test_holes_in_a_common_driver_make_no_edge_and_leave_its_strength():
    fork = Population(3, [Coupling(0, 1, 1, 0.9), Coupling(0, 2, 2, 0.9)])
    values = fork.record(np.random.default_rng(0), 20_000)
    whole, result = (gccore.fit(it, model="var") for it in (values, holed(values, 0.1)))
    assert pairs(result) == {("x0", "x1"), ("x0", "x2")}
    assert result.strengths[1, 0] == pytest.approx(whole.strengths[1, 0], rel=0.2)
    assert result.coefficients[1, 0, 0] == pytest.approx(0.9, abs=0.03)


def test_channels_may_start_and_end_at_different_times():
    values = np.cumsum(PAIR.record(np.random.default_rng(2), 600)[:, :4], axis=0)
    values[:350, 1], values[400:, 2], values[100:300, 3] = np.nan, np.nan, np.nan
    assert pairs(gccore.fit(values, model="var")) == {("x0", "x1")}


def test_rows_that_a_file_lacks_are_holes():
    frame = pd.DataFrame(
        PAIR.record(np.random.default_rng(3), 400)[:, :3], pd.date_range("2020", periods=400)
    )
    result = gccore.fit(
        frame.sample(frac=0.85, random_state=0).sort_index(), model="var", max_lag=4
    )
    assert pairs(result) == {("0", "1")} and result.target_rows[1] > 270


def test_holes_are_no_difference_between_labels():
    values = PAIR.shifted([0.4]).record(np.random.default_rng(4), 10_000)[:, :3]
    values[5000:] = holed(values[5000:], 0.2)
    result = gccore.fit(values, labels=np.arange(10_000) // 5000, by_label=True, model="var")
    assert result.differences == []


def course(coupling, seed, hours=(0, 1, 2, 4, 8, 12, 24)):
    """Ten replicates, all moved by one treatment."""
    rng, drift = np.random.default_rng(seed), -0.2 * np.eye(5)
    drift[1, 0] = coupling
    levels, rows = rng.normal(size=(10, 5)) + 3 * rng.normal(size=5), []
    for tick in range(10 * hours[-1] + 1):
        rows += [[at, tick // 10, *it] for at, it in enumerate(levels) if tick / 10 in hours]
        levels = levels @ expm(0.1 * drift).T + 0.2 * rng.normal(size=levels.shape)
    return pd.DataFrame(sorted(rows), columns=["replicate", "time", *"abcde"])


def test_an_uneven_course_uses_its_real_steps():
    assert gccore.read(course(0, 0)).uneven and not gccore.read(course(0, 0)).gaps
    result = gccore.fit(course(0.8, 0))
    assert (
        pairs(result) == {("a", "b")}
        and result.method["test"] == "step"
        and result.strengths[1, 0] > 0.3
    )
    found = [
        pairs(gccore.fit(course(by, seed), model="var")) for by in (0, 0.8) for seed in range(10)
    ]
    assert sum(map(bool, found[:10])) <= 1 and sum(("a", "b") in it for it in found[10:]) >= 8
    in_days = gccore.fit(course(0.8, 0).eval("time = time / 24"), model="var")
    np.testing.assert_allclose(in_days.p_values, result.p_values)


def test_a_mediator_that_starts_late_makes_no_direct_edge():
    chain = Population(3, [Coupling(0, 1, 1, 0.8), Coupling(1, 2, 1, 0.8)])
    values = chain.record(np.random.default_rng(0), 1000)
    values[:600, 1] = np.nan
    assert pairs(gccore.fit(values)) == {("x0", "x1"), ("x1", "x2")}


def test_smooth_channels_whose_holes_break_every_run_are_fitted_at_a_short_lag_or_refused():
    rng, low_pass = np.random.default_rng(0), signal.butter(4, 0.2, output="sos")
    values = signal.sosfiltfilt(low_pass, rng.normal(size=(600, 6)), axis=0)
    values[rng.random(values.shape) < 0.3] = np.nan
    assert gccore.fit(values).settings["max_lag"] < 10
    with pytest.raises(gccore.InputError, match="too smooth for their missing values"):
        gccore.fit(values, max_lag=20)
