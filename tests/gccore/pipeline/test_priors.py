import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import gccore
from tests.gccore.models.quick import quick
from tests.gccore.networks.members import ONE_GRAPH

QUICK = {"epochs": 40, "penalties": 0.03, "max_lag": 2}
FAMILIES = ["auto", "sparse", "var", "lekvar", "cmlp_s", "cmlpwf_s", "clstm_s", "clstmwf_s"]


@pytest.mark.parametrize("model", ONE_GRAPH)
def test_a_forbidden_edge_scores_exactly_zero(driven, model):
    result = gccore.fit(driven, forbid="x->y, z->*", **quick(model, **QUICK | {"epochs": 3}))
    forbidden = np.array([[0, 1, 1], [0, 0, 1], [0, 0, 1]], dtype=bool)
    assert not result.scores[forbidden].any()
    assert result.scores[~forbidden].all() or model == "auto"  # a strength may well be 0
    assert not result.edges


@pytest.mark.parametrize("model", ["var", "cmlp_s"])
def test_an_edge_can_be_freed_from_the_penalty_or_weighed(driven, model):
    def score(**prior):
        return gccore.fit(driven, model=model, penalties=3, max_lag=2, epochs=60, **prior).scores[
            0, 1
        ]

    weighed = score(edge_weights="x->y:0.2")
    assert score() < 0.02 < 0.2 < weighed < score(unpenalised=[("x", "y")])
    assert weighed == score(edge_weights={("x", "y"): 0.2})


@pytest.mark.parametrize("model", FAMILIES)
def test_lags_can_be_limited(driven, model):
    result = gccore.fit(driven, **quick(model, lags=[1, 3], epochs=20, penalties=0.03))
    assert result.settings["max_lag"] == 3
    assert not result.lag_scores[:, 1].any() and 2 not in result.lags
    assert result.metrics["mse"][0] > 0.8


@pytest.fixture
def moved():
    """Head motion reaches x at once, and y at once and a sample later."""
    motion, x, y = np.random.default_rng(0).normal(size=(3, 500))
    return pd.DataFrame(
        {"x": x / 2 + motion, "motion": motion, "y": y / 2 + motion + np.roll(motion, 1)}
    )


@pytest.mark.parametrize("model", FAMILIES)
def test_a_covariate_explains_an_edge_away_and_is_no_node(moved, model):
    settings = quick(model, **QUICK | {"epochs": 80})
    confounded = gccore.fit(moved[["x", "y"]], **settings)
    result = gccore.fit(moved, covariates="motion", truth=np.eye(3), **settings)
    assert result.channels == ["x", "y"]
    assert result.scores[1, 0] < confounded.scores[1, 0] / 3
    assert max(result.metrics["mse"]) < 0.3  # which takes the covariate at lag 0


def test_the_f_test_conditions_on_covariates_and_takes_the_lags_given(moved):
    result = gccore.fit(moved, model="var", covariates="motion", lags=[2], epochs=2)
    columns = [moved[name].shift(lag) for lag in (2, 1) for name in "xy"]
    columns += [moved.motion.shift(lag) for lag in range(3)]
    fitted = sm.OLS(moved.y.values[2:], sm.add_constant(np.column_stack(columns)[2:])).fit()
    np.testing.assert_allclose(result.p_values[1], fitted.pvalues[1:3])
