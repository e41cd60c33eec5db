"""The edge test. Its error rates are measured on many seeds in benchmarks/edges.py."""

import numpy as np
import pytest
from scipy import signal, stats

import gccore
from benchmarks import systems
from benchmarks.edges import call_edges, one_run
from gccore.base.splines import curves
from gccore.data.slicing import reversed_in_time
from gccore.evaluation import simulate

QUICK = {"call_by": "test"}


def has_note(result, words):
    return any(words in note for note in result.notes)


# A test that declines calls no false edge either, so these two are held to declining, and the rest
# to testing every pair.
DECLINED = ["Band-passed as fMRI", "Twice-integrated"]
# These are too short for the test to have power, and docs/benchmarks.md says how little it has.
SHORT = ["VAR(3), T=200", "VAR(3), T=100", "Lorenz-96, T=250"]


def runs(system, seeds, **settings):
    """Each run's false share, power, share of the pairs tested, and count of edges called."""
    return np.array([one_run(system, seed, **settings)[:4] for seed in range(seeds)]).T


@pytest.mark.parametrize("model", ["auto", "var"])
@pytest.mark.parametrize("name", systems.EDGELESS)
@pytest.mark.slow
def test_a_nuisance_makes_no_false_edges(name, model):
    *_, tested, called = runs(systems.EDGELESS[name], 3, model=model, max_lag=3)
    assert np.median(called) == 0 and max(called) <= 2
    assert tested.mean() < 0.5 if name in DECLINED else tested.min() == 1


@pytest.mark.parametrize("name", systems.WITH_EDGES)
@pytest.mark.slow
def test_edges_are_found_at_the_rate(name):
    rate, power, tested, called = runs(systems.WITH_EDGES[name], 8 if name in SHORT else 2)
    false, total = round(rate @ called), round(called.sum())
    assert total and stats.binomtest(false, total, 0.05, "greater").pvalue > 0.01
    assert tested.min() == 1 and (name in SHORT or power.mean() >= 0.9)


def test_p_values_of_absent_edges_are_not_too_small():
    series = systems.as_series(
        systems.remembering(rng := np.random.default_rng(0), systems.white(rng, 30))
    )
    p_values = call_edges(series, max_lag=3)["p_values"][~np.eye(30, dtype=bool)]
    for level in (0.01, 0.05):
        assert stats.binomtest((p_values < level).sum(), 870, level, "greater").pvalue > 0.001


def test_an_edge_has_a_sign_only_where_its_effect_is_monotone():
    x, w, *noise = np.random.default_rng(0).normal(size=(6, 800))
    effects = [np.tanh(2 * x), -(x**3) / 3, np.abs(x), x * w]
    followers = [np.roll(effect, 2) + own / 2 for effect, own in zip(effects, noise, strict=True)]
    result = gccore.fit(np.column_stack([x, w, *followers]), **QUICK)
    np.testing.assert_array_equal(result.signs[2:, 0], [1, -1, np.nan, np.nan])
    assert result.lags[2:, 0].tolist() == [2] * 4


def test_mixing_is_flagged():
    sources = signal.lfilter([1], [1, -0.95], np.random.default_rng(0).normal(size=(5, 6000)))
    sources[:3] = np.random.default_rng(1).normal(size=(3, 6000)) * 3
    result = gccore.fit(sources.T @ np.random.default_rng(2).normal(size=(5, 5)), **QUICK)
    assert has_note(result, "Nearly every pair") and has_note(result, "reversed time")
    assert np.mean([edge["passes_time_reversal"] for edge in result.edges]) < 0.25


@pytest.mark.parametrize("model", ["auto", "var"])
def test_narrowly_filtered_data_get_no_edges_and_the_reason(model):
    noise = np.random.default_rng(0).normal(size=(300, 6))
    values = signal.sosfiltfilt(signal.butter(4, [0.04, 0.4], "band", output="sos"), noise, axis=0)
    result = gccore.fit(values, model=model, **QUICK)
    assert (result.edges, result.p_values) == ([], None)
    assert has_note(result, "narrowly filtered")


def test_too_few_rows_are_said_to_be_too_few_and_still_ranked():
    result = gccore.fit(simulate.var(50)[0], call_by="test")
    assert has_note(result, "too few to tell")
    assert len({edge["score"] for edge in result.ranked()}) == 90


def test_a_stricter_rate_calls_a_subset():
    series = simulate.var(200)[0]
    loose, strict = (gccore.fit(series, fdr=rate, **QUICK).edges for rate in (0.2, 0.001))
    assert strict == [edge for edge in loose if edge["q_value"] <= 0.001] != loose


def test_reversing_twice_restores_a_series():
    series = gccore.Series(np.arange(20.0).reshape(10, 2), ("a", "b"), (0, 3), (7,))
    once = reversed_in_time(series)
    assert (once.trial_starts, once.gaps) == ((0, 7), (3,))
    assert reversed_in_time(once).digest() == series.digest()


def test_spline_curves_are_orthonormal_and_vanish_on_two_levels():
    values = np.random.default_rng(0).exponential(size=500)
    basis = np.vstack([np.ones(500), stats.zscore(values), curves(values, 5)])
    np.testing.assert_allclose(basis @ basis.T / 500, np.eye(5), atol=1e-8)
    assert not curves((values > 1) * 1.0, 5).any()


@pytest.mark.parametrize("model", ["auto", "var"])
def test_a_total_is_named_with_its_parts(driven, model):
    result = gccore.fit(driven.assign(total=driven.sum(axis=1)), model=model, **QUICK)
    assert has_note(result, "'total' is the total of 'y', 'x', 'z'")
    assert not has_note(result, "would probably")


def test_very_short_trials_keep_their_power(driven):
    assert call_edges(gccore.read(driven.to_numpy().reshape(50, 8, 3)))["called"][0, 1]


def test_a_lag_that_leaves_no_room_for_the_test_is_said_to(driven):
    assert has_note(gccore.fit(driven, max_lag=150), "too few for the test")


def test_no_edges_is_said_only_of_the_lags_that_were_tried():
    values = np.random.default_rng(0).normal(size=(2000, 2))
    values[2:, 1] += values[:-2, 0]
    assert "at the lags that were asked for" in gccore.fit(values, model="var", lags=[1, 3]).answer
