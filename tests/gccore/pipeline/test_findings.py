"""Predictors and leaders. benchmarks/findings.py has their rates over many more seeds."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.datasets import macrodata

import gccore
from benchmarks import findings, systems
from tests.gccore.report.claims import pairs
from tests.gccore.report.kinds import HERTZ, chain, of_kind

NULLS = [
    "Rhythms: clean",
    "Sources mixed at random",
    "Noise correlated at 0.8",
    "Shared trend and cycle",
    "Rhythms: a common reference",
    "Rhythms: leaks and hum",
    "Rhythms: leaks and a filter",
    "Steady hum, in 600 samples",
    "A monthly season",
    "Beside 20 sure edges",
]


def called(holder, fdr=0.05):
    return [it["channel"] for it in holder if it["net"] > 0 and it["q_value"] <= fdr]


@pytest.mark.parametrize("name", NULLS)
@pytest.mark.slow
def test_false_predictors_and_leaders_are_rare(name):
    for count in findings.false_findings(name, range(6))["counts"]:
        assert stats.binomtest(int(count), 6, 0.05, "greater").pvalue > 0.01


def test_edges_and_predictors_find_what_the_textbooks_test_does():
    true, edges, both, theirs = findings.power("10 × 500, weak effects", range(6))["counts"]
    assert true > both >= 0.95 * theirs and both > edges


@pytest.mark.parametrize("layout", [*findings.LAYOUTS][:2])
def test_a_hub_behind_mixed_sensors_leads(layout):
    assert findings.found_hubs(layout, 3, range(5))["counts"][1] >= 4


def test_predictors_are_corrected_among_themselves_and_called_again_at_another_rate():
    result = of_kind("default")
    (weak,) = result.predictors
    others = ~result.adjacency() & ~np.eye(4, dtype=bool)
    assert [*weak] == [
        *("source", "target", "lag", "sign", "strength", "strength_low", "strength_high"),
        *("p_value", "q_value"),
    ]
    assert (weak["source"], weak["target"], weak["lag"], weak["sign"]) == ("b", "c", 1, 1)
    assert weak["q_value"] == pytest.approx(
        stats.false_discovery_control(result.p_values[others]).min()
    )
    assert pairs(result.at_fdr(1e-9).predictors) == [("a", "b")]


def test_leaders_sum_the_strengths_less_their_bias():
    result = of_kind("default")
    strengths = np.nan_to_num(result.strengths - result.strength_biases) * (1 - np.eye(4))
    nets = [it["net"] for it in result.leaders]
    assert nets == sorted(nets, reverse=True) and called(result.leaders) == ["a"]
    for leader in result.leaders:
        at = result.channels.index(leader["channel"])
        assert leader["outflow"] == pytest.approx(max(strengths[:, at].sum(), 0))
        assert leader["inflow"] == pytest.approx(max(strengths[at].sum(), 0))
        assert (
            leader["low"] < leader["net"] == leader["outflow"] - leader["inflow"] < leader["high"]
        )


@pytest.mark.slow
def test_a_net_flows_interval_covers_the_truth():
    """x adds a quarter to y's variance, so its net flow is log 1.25."""
    covered = 0
    for seed in range(40):
        x, y, z = np.random.default_rng(seed).normal(size=(3, 600))
        values = np.column_stack([x, y + 0.5 * np.roll(x, 1), z])
        first = gccore.fit(values, model="var", max_lag=1).leaders[0]
        covered += first["low"] < np.log(1.25) < first["high"]
    assert stats.binomtest(covered, 40, 0.95, "less").pvalue > 0.01


def test_every_band_window_condition_and_subject_has_its_leaders():
    for kind, key in ("bands", "bands"), ("windows", "windows"), ("population", "subjects"):
        assert {it["leaders"][0]["channel"] for it in getattr(of_kind(kind), key)} == {"a"}
    rest, task = of_kind("conditions").states
    assert not called(rest["leaders"]) and called(task["leaders"]) == ["a"]


@pytest.mark.parametrize("kind", ["conditions", "contrast"])
def test_leaders_are_contrasted(kind):
    rows = {it["channel"]: it for it in of_kind(kind).leader_contrasts}
    assert rows["a"]["direction"] == "higher in task than in rest"
    assert rows["a"]["q_value"] < 0.01 and rows["c"]["q_value"] > 0.05
    assert min(it["q_value"] for it in of_kind("alike conditions").leader_contrasts) > 0.05


def test_filtered_data_have_predictors_within_their_band():
    result = gccore.fit(chain(4000), read=HERTZ, band_pass="2-20")
    found = pairs(result.edges + result.predictors)
    assert ("a", "b") in found and not {("b", "a"), ("d", "a")} & {*found}
    assert np.isfinite(result.predictor_p_values[1, 0]) and "a" in called(result.leaders)


def test_the_findings_are_stored(tmp_path):
    result = of_kind("conditions in bands")
    for name in ("result.json", "result.npz"):
        result.save(tmp_path / name)
        assert gccore.Result.load(tmp_path / name).to_dict() == result.to_dict()


def test_a_season_on_a_steep_trend_is_removed_without_hiding_an_effect():
    frame, months = chain(600), np.arange(600)
    frame["b"] += 0.5 * months + 6 * np.sin(2 * np.pi * months / 12)
    result = gccore.fit(
        frame.assign(b=frame.b + np.random.default_rng(1).normal(size=600).cumsum())
    )
    assert result.settings["spectrum_order"] < 12
    assert ("a", "b") in pairs(result.edges + result.predictors)


@pytest.mark.parametrize("seed", [3, 4, 70])
def test_no_season_is_taken_off_a_filtered_series_to_make_it_seem_testable(seed):
    """Each of these seeds shows a season to a search with few lags."""
    series = systems.band_passed(np.random.default_rng(seed))
    assert not gccore.fit(series, model="var", max_lag=3).edges


def test_consumption_predicts_investment_in_the_growth_rates():
    levels = macrodata.load_pandas().data[["realgdp", "realcons", "realinv"]]
    growth = np.log(levels).diff().dropna()
    result = gccore.fit(growth.assign(date=pd.date_range("1959-04", periods=202, freq="QS")))
    assert "realcons → realinv" in result.answer and "quarters" in result.answer
    assert result.reversal_p_values is None  # an economy's figures are not mixed sensors


def test_t3_leads_the_seizure(shared):
    result = gccore.fit(shared / "eeg" / "seizure.csv", start_time=340, stop_time=420)
    assert called(result.leaders)[0] == "T3" and "T3 sends" in result.answer


@pytest.mark.parametrize("rat", "GD")
def test_the_known_driver_is_among_a_rats_first_two_leaders(shared, rat):
    known = np.load(shared / "known" / f"rat_{rat}.npz")
    read, start = {"sampling_rate": 2000, "axes": "trials,time,channels"}, known["stimulus"] / 2000
    result = gccore.fit(known["X"], read=read, start_time=start + 0.005, stop_time=start + 0.025)
    assert f"x{known['driver']}" in [it["channel"] for it in result.leaders[:2]]


def test_el_nino_leads_temperature_and_carbon_dioxide(shared):
    result = gccore.fit(shared / "known" / "climate_anomalies.csv")
    assert {("nino", "temp"), ("nino", "dco2")} <= {*pairs(result.edges + result.predictors)}
    assert called(result.leaders) == ["nino"]


def test_a_populations_overall_leaders_are_tested_over_its_subjects():
    result = of_kind("contrast")
    nets = [
        np.mean(
            [
                it["net"]
                for state in ours["states"]
                for it in state["leaders"]
                if it["channel"] == "a"
            ]
        )
        for ours in result.subjects
    ]
    first = result.leaders[0]
    assert first["channel"] == "a" and first["net"] == pytest.approx(np.mean(nets), rel=0.02)
    assert first["q_value"] >= stats.ttest_1samp(nets, 0, alternative="greater").pvalue / 2


def test_vars_signs_are_those_of_its_coefficients():
    """The penalty leaves nothing of GDP's effect on investment, which is negative."""
    growth = np.log(macrodata.load_pandas().data[["realgdp", "realcons", "realinv"]]).diff()
    result = gccore.fit(growth.dropna(), model="var", max_lag=1)
    assert result.signs[2, 0] == -1
    np.testing.assert_array_equal(result.signs, np.sign(result.coefficients[..., 0]))


def test_one_wild_window_makes_no_leader_on_average():
    frame = chain(3000, size=0)
    frame.loc[2700:, "b"] += 2 * frame.a.shift(1)
    result = gccore.fit(frame, window=300, model="var", max_lag=1)
    assert result.leaders[0]["channel"] == "a" and not called(result.leaders)
    assert "a leads in 1 of 10 windows, at samples 2700 to 3000" in result.answer
