import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.stats.multitest import multipletests
from statsmodels.tsa.api import VAR

import gccore
from benchmarks.kinds.pieces import wandering
from gccore.evaluation import simulate

QUICK = {"model": "var", "epochs": 5}


@pytest.mark.parametrize("trials", [1, 4])
def test_p_values_equal_statsmodels_single_equation_test(trials):
    data = simulate.var(1000, channels=4)[0].values.reshape(trials, -1, 4) * [1, 10, 100, 0.1] + 3
    result = gccore.fit(data, max_lag=3, **QUICK)
    past = np.concatenate([data[:, 3 - lag : -lag] for lag in (1, 2, 3)], axis=2).reshape(-1, 12)
    for target in range(4):
        fitted = sm.OLS(data[:, 3:, target].ravel(), sm.add_constant(past)).fit()
        expected = [float(fitted.f_test(np.eye(13)[1 + source :: 4]).pvalue) for source in range(4)]
        np.testing.assert_allclose(result.p_values[target], expected, rtol=1e-6)
    others = ~np.eye(4, dtype=bool)
    called, q_values, *_ = multipletests(result.p_values[others], method="fdr_bh")
    np.testing.assert_allclose(result.q_values[others], q_values)
    assert len(result.edges) == called.sum() > 0


def test_too_few_rows_give_no_p_values_and_the_reason():
    result = gccore.fit(simulate.var(40)[0], max_lag=5, **QUICK)
    assert result.p_values is None and result.edges == []
    assert any("51 coefficients" in note and "35 usable rows" in note for note in result.notes)


def test_without_cleaning_a_total_and_its_parts_are_not_tested_and_the_others_are(driven):
    result = gccore.fit(driven.assign(w=driven.z + driven.y), clean=False, **QUICK)
    assert np.isfinite(result.p_values).all(axis=0).tolist() == [False, True, False, False]
    assert {edge["source"] for edge in result.edges} == {"x"}


def test_a_unit_root_adds_a_lag_that_is_not_tested():
    walks = np.random.default_rng(0).normal(size=(300, 2)).cumsum(axis=0)
    result = gccore.fit(walks, max_lag=1, **QUICK)
    fitted = sm.OLS(walks[2:, 0], sm.add_constant(np.hstack([walks[1:-1], walks[:-2]]))).fit()
    np.testing.assert_allclose(result.p_values[0], fitted.pvalues[1:3], rtol=1e-6)
    assert any("Toda-Yamamoto" in note for note in result.notes)


def test_heavy_tails_get_the_robust_test():
    values = np.random.default_rng(0).standard_t(3, size=(800, 2))
    result = gccore.fit(values, max_lag=2, **QUICK)
    model = sm.OLS(values[2:, 0], sm.add_constant(np.hstack([values[1:-1], values[:-2]])))
    both = [
        model.fit(cov_type=kind).f_test(np.eye(5)[[2, 4]]).pvalue for kind in ("HC3", "nonrobust")
    ]
    assert result.p_values[0, 1] == pytest.approx(max(both))
    assert any("HC3" in note for note in result.notes)


def test_the_lag_is_that_of_the_bic():
    values = simulate.var(2000, channels=3, lags=(1, 4))[0].values
    assert gccore.fit(values, **QUICK).settings["max_lag"] == VAR(values).select_order(10).bic == 4


def test_an_average_reference_does_not_hide_the_lag():
    values = np.random.default_rng(0).normal(size=(4000, 12))
    values[3:, 1] += 0.5 * values[:-3, 0]
    result = gccore.fit(values - values.mean(axis=1, keepdims=True), **QUICK)
    assert [(it["source"], it["target"], it["lag"]) for it in result.edges] == [("x0", "x1", 3)]


def test_a_switch_that_is_on_for_one_sample_is_fitted():
    """Its sandwich covariance is singular."""
    switches = wandering(np.random.default_rng(1018), (1050, 6), 0.95)[:300] > 1
    assert switches.sum(axis=0).min() == 1
    assert gccore.fit(1.0 * switches).edges == []
