"""Trends, unit roots, cointegration and the historical decomposition, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from statsmodels.tsa.api import VAR
from statsmodels.tsa.stattools import adfuller
from statsmodels.tsa.vector_ar import vecm

import gccore
from gccore import InputError
from gccore.linear.cointegration import cointegration
from gccore.linear.unit_roots import dickey_fuller

TEXTBOOK = {"model": "var", "epochs": 2, "errors": "classical", "clean": False, "max_lag": 3}
NAMES = ["realgdp", "realcons", "realinv"]


@pytest.fixture(scope="module")
def levels():
    frame = np.log(sm.datasets.macrodata.load_pandas().data[NAMES]) * [1, 100, 0.1]
    return frame.set_axis(pd.date_range("1959-01-01", periods=len(frame), freq="QS"))


@pytest.mark.parametrize(("trend", "theirs"), [("none", "n"), ("constant", "c"), ("linear", "ct")])
def test_each_trend_gives_statsmodels_tables(levels, trend, theirs):
    ours, model = (
        gccore.fit(levels, trend=trend, horizon=5, **TEXTBOOK),
        VAR(levels).fit(3, trend=theirs),
    )
    assert_allclose(ours.coefficients, model.coefs.transpose(1, 2, 0), rtol=1e-5)
    assert_allclose(
        ours.standard_errors, model.stderr.to_numpy()[-9:].reshape(3, 3, 3).T, rtol=1e-5
    )
    terms = {
        "const": (ours.intercepts, ours.intercept_errors),
        "trend": (ours.trend_slopes, ours.trend_errors),
    }
    for name, found in terms.items():
        if name in model.params.index:
            assert_allclose(found, [model.params.loc[name], model.stderr.loc[name]], rtol=1e-5)
        else:
            assert found == (None, None)
    assert ours.statistics[0, 1] == pytest.approx(model.test_causality(*NAMES[:2]).test_statistic)
    assert_allclose(ours.impulse_responses, model.irf(5).orth_irfs.transpose(1, 2, 0), 1e-5, 1e-10)


@pytest.mark.parametrize(
    ("trend", "order", "terms"), [("none", -1, "n"), (None, 0, "co"), ("linear", 1, "colo")]
)
def test_johansens_test_and_the_relations_equal_statsmodels(levels, trend, order, terms):
    result = gccore.fit(levels, cointegration=2, trend=trend, **TEXTBOOK)
    ours, test = result.cointegration, vecm.coint_johansen(levels, order, 2)
    table = pd.DataFrame(ours["tests"])
    assert_allclose(table[["trace", "max_eigenvalue"]].T, [test.lr1.real, test.lr2.real], rtol=1e-6)
    assert_allclose(table.trace_critical, test.cvt[:, 1])
    assert ours["tested_rank"] == vecm.select_coint_rank(levels, order, 2).rank
    model = vecm.VECM(levels, k_ar_diff=2, coint_rank=2, deterministic=terms).fit()
    theirs = model.beta, model.stderr_beta, model.alpha, model.stderr_alpha
    for key, expected in zip(
        ("relations", "relation_errors", "adjustments", "adjustment_errors"), theirs, strict=True
    ):
        assert_allclose(ours[key], expected.T, rtol=1e-5, atol=1e-10)
    assert_allclose(result.to_pandas("relations").adjustment, model.alpha.T.ravel(), rtol=1e-5)


def test_the_errors_of_several_relations_match_their_scatter():
    def listing(seed):
        noise = np.random.default_rng(seed).normal(size=(300, 5)) * [0.2, 3, 1, 10, 0.5]
        walks = noise[:, 2:].cumsum(axis=0)
        tied = walks @ [[1, 0], [0, 0.1], [1, -1]] + noise[:, :2]
        return cointegration(np.hstack([tied, walks]), 2, "constant", 2)

    every = [*map(listing, range(100))]
    weights, errors = (
        np.array([it[key] for it in every])[..., 2:] for key in ("relations", "relation_errors")
    )
    z = (weights + np.array([[1, 0, 1], [0, 0.1, -1]])) / errors
    assert_allclose(z.std(axis=0), 1, atol=0.3)


def test_the_rank_is_found_and_the_report_has_the_relation(tmp_path):
    walk, noise, other = np.random.default_rng(0).normal(size=(3, 500))
    data = pd.DataFrame(
        {"price": 2 * walk.cumsum() + noise, "cost": walk.cumsum(), "idle": other.cumsum()}
    )
    result = gccore.fit(data, model="var", epochs=2, cointegration="Auto")
    assert result.cointegration["rank"] == 1
    assert_allclose(result.cointegration["relations"], [[1, -2, 0]], atol=0.05)
    result.save(tmp_path / "report.html")
    assert (
        "Long-run relation 1" in (page := (tmp_path / "report.html").read_text())
        and "trace test at 5%" in page
    )


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"cointegration": 3}, "at most 2"),
        ({"cointegration": "some"}, "Give auto"),
        ({"cointegration": 1, "covariates": "realinv"}, "channels alone"),
    ],
)
def test_what_johansens_test_cannot_take_is_refused(levels, settings, why):
    with pytest.raises(InputError, match=why):
        gccore.fit(levels, model="var", **settings)


def test_the_history_is_the_responses_to_each_past_shock(levels):
    growth = levels.diff().dropna()
    result, model = gccore.fit(growth, horizon=4, **TEXTBOOK), VAR(growth).fit(3)
    shocks = np.linalg.solve(np.linalg.cholesky(model.sigma_u), model.resid.T)
    responses, parts = (
        model.orth_ma_rep(shocks.shape[1] - 1),
        np.array(result.history["contributions"]),
    )
    assert_allclose(parts[..., -1], np.einsum("lts,sl->ts", responses, shocks[:, ::-1]), rtol=1e-6)
    assert_allclose(parts.sum(axis=1) + result.history["baselines"], growth[3:].T, atol=1e-10)
    assert_allclose(np.array(result.history["baselines"])[:, -1], model.mean(), rtol=1e-6)
    assert result.to_pandas("history").time.iloc[-1] == "2009-07-01"


@pytest.mark.filterwarnings("ignore:adfuller currently returns")
def test_the_dickey_fuller_statistics_equal_statsmodels(levels):
    ours = dickey_fuller(levels.to_numpy().T, np.arange(5, len(levels)), 4)
    theirs = [
        [adfuller(levels[name], 4, terms, None)[0] for name in NAMES] for terms in ("c", "ct")
    ]
    assert_allclose(ours, theirs, rtol=1e-5)


def test_a_default_fit_gives_each_channels_order_and_names_those_that_wander():
    values = np.random.default_rng(0).normal(size=(600, 4))
    values[:, 1] += 0.1 * np.arange(600)
    values[:, 2:] = values[:, 2:].cumsum(axis=0)
    values[:, 3] = values[:, 3].cumsum()
    result = gccore.fit(values)
    assert result.integration_orders.tolist() == [0, 0, 1, 2]
    assert any("unit root cannot be ruled out in 'x2', 'x3'" in it for it in result.notes)
