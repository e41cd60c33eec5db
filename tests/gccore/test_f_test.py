import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.stats.multitest import multipletests

import gccore
from gccore import simulate
from gccore.inference import f_test

QUICK = {"model": "var", "epochs": 5}


@pytest.mark.parametrize("trials", [1, 4])
def test_p_values_equal_statsmodels_single_equation_test(trials, monkeypatch):
    monkeypatch.setattr(f_test, "CHUNK_ROWS", 64)
    data = simulate.var(200, channels=4)[0].values.reshape(trials, -1, 4) * [1, 10, 100, 0.1] + 3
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
    assert result.p_values is None
    assert any("51 coefficients" in note and "35 usable rows" in note for note in result.notes)


def test_channels_that_sum_to_zero_are_not_tested_and_the_others_are(driven):
    result = gccore.fit(driven.assign(w=-driven.z - driven.y), **QUICK)
    assert np.isfinite(result.p_values).all(axis=0).tolist() == [False, True, False, False]
    assert {edge["source"] for edge in result.edges} == {"x"}
