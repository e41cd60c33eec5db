"""What the mechanisms say of an edge. benchmarks/mechanisms.py has the coverage, over 200 seeds."""

import numpy as np
import pytest
from scipy import signal, stats

import gccore
from benchmarks.mechanisms import SYSTEMS, measure
from gccore.data.lagged import Standardised
from gccore.evaluation import simulate
from gccore.mechanisms.channels import Channels
from gccore.mechanisms.effects import effect_of
from gccore.mechanisms.mechanism import fit_mechanism
from gccore.mechanisms.regression import REQUIRED, Regression
from gccore.mechanisms.terms import CONSTANT, LEVEL, PULL, SINE, Term


def channels_of(values):
    return Channels.of(Standardised(gccore.read(values)))


def test_each_kind_of_term_is_what_its_fields_say():
    channels = channels_of(np.random.default_rng(0).normal(size=(50, 2)))
    (x, z), rows = channels.values, np.arange(6, 50, 2)
    level, angle = channels.codes[:] = np.arange(50) % 3, np.arange(50) / 7
    expected = {
        Term(0, 0): x[rows],
        Term(1, 2, knot=0.3): np.maximum(z[rows - 2], 0.3),
        Term(0, 1, partner=1, partner_lag=3): x[rows - 1] * z[rows - 3],
        Term(1, 2, span=3): (z[rows - 2] + z[rows - 3] + z[rows - 4]) / 3,
        Term(0, 1, 2, partner=1, partner_lag=2, shape=LEVEL): (level[rows - 1] == 2) * z[rows - 2],
        Term(1, 1, 0.5, shape=SINE, harmonic=2): np.sin(2 * angle[rows - 1] + 0.5),
        Term(1, 2, 0, partner=0, partner_lag=1, shape=PULL): np.sin(
            angle[rows - 2] - level[rows - 1]
        ),
        Term(0, 1, ramp_start=10, ramp_stop=30): x[rows - 1] * ((rows - 10) / 20).clip(0, 1),
        Term(CONSTANT, 0, ramp_start=19, ramp_stop=20): rows >= 20,
    }
    columns, means = channels.columns([*expected], rows)
    np.testing.assert_allclose(columns + means[:, None], [*expected.values()], atol=1e-12)


def test_dropping_terms_is_least_squares_without_them():
    channels, rows = channels_of(simulate.var(300, 3)[0].values), np.arange(3, 300)
    terms = [Term(channel, lag) for channel in range(3) for lag in (1, 2)]
    whole, rest = (
        Regression.of(channels, Term(0, 0), rows, dict.fromkeys(it, REQUIRED))
        for it in (terms, terms[2:])
    )
    exact = np.linalg.lstsq(whole.columns[:-1].T, whole.columns[-1])[0]
    np.testing.assert_allclose(whole.weights, exact, atol=1e-6)
    np.testing.assert_allclose(whole.without([0, 1])[0], [0, 0, *rest.weights], atol=1e-9)


def test_a_mechanism_forecasts_with_its_own_terms_and_takes_no_bend_from_a_line():
    values = np.random.default_rng(0).normal(size=(2000, 3))
    values[2:, 2] = 0.1 * values[2:, 2] + np.abs(values[:-2, 0]) + values[1:-1, 1]
    channels, rows = channels_of(values), np.arange(3, 2000)
    lines = [Term(channel, lag) for channel in range(3) for lag in (1, 2, 3)]
    mechanism = fit_mechanism(channels, Term(2, 0), rows, lines, lines, [], rows > 1600)
    assert {term[:2] for term in mechanism.terms if term != Term(*term[:2])} == {(0, 2)}
    columns, _ = channels.columns(mechanism.terms, rows)
    forecast = mechanism.means[-1] + mechanism.weights @ columns
    error = np.square(channels.values[2, rows] - forecast).mean() * values[:, 2].var()
    assert error == pytest.approx(0.1**2, rel=0.1)


@pytest.mark.parametrize(
    "name", ["A chain and a fork", "A line at lag 20", "Absolute value at lag 8", "A product"]
)
@pytest.mark.slow
def test_intervals_cover_the_true_strength_and_the_lag_is_right(name):
    found = measure(SYSTEMS[name], 1000, seeds := range(12))
    covered = int(found["covered"] * len(seeds))
    assert stats.binomtest(covered, len(seeds), 0.95, "less").pvalue > 0.01
    assert found["called"] == found["timed"] == 1 and found["ratio"] == pytest.approx(1, abs=0.1)


def test_holes_do_not_shrink_a_strength():
    values, truth = SYSTEMS["Absolute value"](rng := np.random.default_rng(0), 6000)
    values[rng.random(values.shape) < 0.15] = np.nan
    result, strength = gccore.fit(values), truth[4, 0].strength
    assert result.strengths[4, 0] == pytest.approx(strength, rel=0.15) and result.lags[4, 0] == 2


def test_a_forbidden_source_stands_in_for_nothing_and_a_covariate_counts_at_once():
    x, y, copy, motion = np.random.default_rng(0).normal(size=(4, 3000))
    y += np.roll(x, 2) + 3 * motion
    values = np.column_stack([x, y, 0.5 * copy + np.roll(x, 1), motion])
    free, barred = (
        gccore.fit(values, covariates="x3", forbid=forbid).strengths[1, 0]
        for forbid in ([], "x2->x1")
    )
    assert barred == pytest.approx(np.log(2), abs=0.06)
    assert free == pytest.approx(np.log(1.2), abs=0.04)  # the copy tells four fifths of x


def test_each_state_has_its_edges_at_their_lags_and_one_estimator_for_each_pair():
    series, truth = simulate.switching(3000, 5)
    result = gccore.fit(series, by_label=True)
    edges = [edge for state in result.states for edge in state["edges"]]
    assert len(edges) == truth.sum() - 3 * 5
    assert all(edge["lag"] in (1, 2) and edge["strength"] > 0.05 for edge in edges)
    linear = np.array([it["strengths"] == it["linear_strengths"] for it in result.states])
    assert (linear == linear[0]).all() and not linear[0][truth.any(axis=0)].any()


@pytest.mark.parametrize("seed", range(10, 13))
def test_the_products_of_a_short_chaotic_series_are_all_found(seed):
    series, truth = simulate.lorenz96(250, seed=seed)
    result, others = gccore.fit(series), ~np.eye(len(truth), dtype=bool)
    assert np.quantile(result.strengths[truth & others], 0.1) > result.strengths[~truth].max()


@pytest.mark.parametrize("seed", range(5))
def test_a_slow_source_that_acts_by_its_change_has_its_strength(seed):
    steps, noise = np.random.default_rng(seed).normal(size=(2, 500))
    values = np.column_stack([steps.cumsum(), noise + np.roll(steps, 1)])
    result = gccore.fit(values, clean=False, call_by="test")
    assert result.strengths[1, 0] == pytest.approx(np.log(2), abs=0.2)


def test_weights_that_cancel_give_neither_the_lag_nor_the_sign():
    x, y = np.random.default_rng(0).normal(size=(2, 3000))
    x = signal.lfilter([1], [1, -1.8, 0.81], x)  # it is smooth, so its lags are nearly equal
    y += np.roll(x, 1) - 2 * np.roll(x, 2) + 1.2 * np.roll(x, 3)
    channels, rows = channels_of(np.column_stack([x, y])), np.arange(3, 3000)
    fit = Regression.of(channels, Term(1, 0), rows, {Term(0, lag): REQUIRED for lag in (1, 2, 3)})
    effect = effect_of(channels, fit, 0)
    assert effect.sign == 1 and effect.slopes[2] < -effect.slopes[1]


def test_the_responses_of_var_are_at_its_edges_lags():
    result = gccore.fit(simulate.var(1000, 5)[0], model="var")
    drawn = {
        (it["source"], it["target"]): (it["lag"], np.sign(it["y"][-1])) for it in result.responses
    }
    called = {(it["source"], it["target"]): (it["lag"], it["sign"]) for it in result.edges}
    assert called
    assert {pair: drawn[pair] for pair in called} == called
