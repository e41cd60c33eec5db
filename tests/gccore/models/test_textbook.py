import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from statsmodels.tsa.api import VAR

import gccore
from gccore import InputError

QUICK = {"model": "var", "epochs": 2}
TEXTBOOK = QUICK | {"errors": "classical", "clean": False}
NAMES = ["realgdp", "realcons", "realinv", "cpi", "m1"]


@pytest.fixture(scope="module")
def levels():
    frame = sm.datasets.macrodata.load_pandas().data[NAMES]
    return frame.set_axis(pd.date_range("1959-01-01", periods=len(frame), freq="QS"))


@pytest.fixture(scope="module", params=["growth", "levels"])
def fitted(request, levels):
    data = np.log(levels).diff().dropna() if request.param == "growth" else levels
    return data, gccore.fit(data, max_lag=3, horizon=8, **TEXTBOOK), VAR(data).fit(3)


def test_coefficients_and_their_errors_equal_statsmodels(fitted):
    _, ours, theirs = fitted
    assert_allclose(ours.coefficients, theirs.coefs.transpose(1, 2, 0), rtol=1e-7)
    errors = theirs.stderr.to_numpy()
    assert_allclose(ours.standard_errors, errors[1:].reshape(3, 5, 5).T, rtol=1e-7)
    assert_allclose(ours.intercepts, theirs.intercept, rtol=1e-7)
    assert_allclose(ours.intercept_errors, errors[0], rtol=1e-7)
    assert ours.removed == []


def test_statistics_of_pairs_and_of_blocks_equal_statsmodels(fitted):
    data, ours, theirs = fitted
    expected = [[theirs.test_causality(t, s).test_statistic for s in NAMES] for t in NAMES]
    assert_allclose(ours.statistics, expected, rtol=1e-7)
    assert ours.degrees_of_freedom[0, 1].tolist() == [3, theirs.df_resid]
    blocks = {"nominal": ["cpi", "m1"], "real": ["realgdp", "realinv"]}
    ours = gccore.fit(data, max_lag=3, blocks="nominal:CPI+m1,real:realgdp+realinv", **TEXTBOOK)
    assert ours.channels == [*blocks]
    for pair, (target, source) in {(0, 1): blocks, (1, 0): reversed(blocks)}.items():
        test = theirs.test_causality(blocks[target], blocks[source])
        assert ours.statistics[pair] == pytest.approx(test.test_statistic, rel=1e-7)
        assert ours.degrees_of_freedom[pair][0] == test.df[0]


def test_criteria_and_checks_equal_statsmodels(fitted):
    data, ours, theirs = fitted
    for result, longest in ((ours, 3), (chosen := gccore.fit(data, **TEXTBOOK), 10)):
        table, expected = pd.DataFrame(result.lag_criteria), VAR(data).select_order(longest)
        for key, name in (("aic", "aic"), ("bic", "bic"), ("hq", "hqic")):
            assert_allclose(table[key], expected.ics[name], atol=1e-6)
    assert chosen.settings["max_lag"] == expected.bic
    white = theirs.test_whiteness(10)
    assert ours.whiteness["statistic"] == pytest.approx(white.test_statistic)
    assert ours.whiteness["p_value"] == pytest.approx(white.pvalue)
    assert ours.stability["largest_root"] == pytest.approx(1 / np.abs(theirs.roots).min())
    assert ours.stability["stable"] == theirs.is_stable()


def test_impulse_responses_and_variance_shares_equal_statsmodels(fitted):
    data, ours, theirs = fitted
    assert_allclose(ours.impulse_responses, theirs.irf(8).orth_irfs.transpose(1, 2, 0), rtol=1e-6)
    assert_allclose(ours.variance_shares, theirs.fevd(9).decomp.swapaxes(1, 2), rtol=1e-6)
    width = (ours.impulse_responses_high - ours.impulse_responses_low)[:, :, 1]
    assert_allclose(width, 3.92 * theirs.irf(8).stderr(orth=True)[1], rtol=0.2)
    order = [4, 2, 0, 1, 3]
    ours = gccore.fit(data, max_lag=3, horizon=4, shock_order="m1,realinv", **TEXTBOOK)
    expected = VAR(data.iloc[:, order]).fit(3).irf(4).orth_irfs.transpose(1, 2, 0)
    assert_allclose(ours.impulse_responses[np.ix_(order, order)], expected, rtol=1e-6)
    assert any("Cholesky" in note and "'m1', 'realinv'" in note for note in ours.notes)


@pytest.mark.parametrize("errors", ["HC3", "HAC"])
def test_robust_errors_equal_statsmodels(levels, errors):
    values = np.log(levels).diff().dropna().to_numpy()[:, :3]
    ours = gccore.fit(values, max_lag=2, **TEXTBOOK | {"errors": errors})
    model = sm.OLS(values[2:, 0], sm.add_constant(np.hstack([values[1:-1], values[:-2]])))
    theirs = model.fit(cov_type=errors, cov_kwds={"maxlags": 4} if errors == "HAC" else None)
    assert_allclose(ours.standard_errors[0], theirs.bse[1:].reshape(2, 3).T, rtol=1e-7)
    assert ours.intercept_errors[0] == pytest.approx(theirs.bse[0])
    test = theirs.f_test(np.eye(7)[[2, 5]])
    assert [ours.statistics[0, 1], ours.p_values[0, 1]] == pytest.approx([test.fvalue, test.pvalue])


def test_what_was_removed_is_listed_with_its_dates():
    values = np.random.default_rng(0).normal(size=(360, 4))
    values += 3 * np.tile(np.random.default_rng(1).normal(size=12), 30)[:, None]
    values[100] += 60
    dates = pd.date_range("1990-01-01", periods=360, freq="MS")
    frame = pd.DataFrame(values, dates, [*"abcd"]).assign(flat=1.0)
    removed = gccore.fit(frame, **QUICK).removed
    assert {"kind": "channel", "channel": "flat"} in removed
    assert {"kind": "outlier", "trial": 0, "sample": 100, "time": "1998-05-01"} in removed
    assert {"kind": "season", "period": 12} in removed
    for model in ("var", "auto"):
        kept = gccore.fit(frame[[*"abcd"]], model=model, clean=False)
        assert kept.removed == [] and kept.method["nuisances"] == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"shock_order": "cpi"}, "Set horizon too"),
        ({"horizon": 4, "shock_order": "gdp"}, "shock_order names 'gdp'"),
        ({"horizon": 4, "blocks": "a:cpi,b:m1"}, "Leave out horizon, or blocks"),
        ({"blocks": "a:cpi+m1,b:m1"}, "'m1' more than once"),
        ({"blocks": "a:cpi+m1"}, "2 blocks or more"),
        ({"blocks": "a:cpi,b:m2"}, "blocks names 'm2'"),
        ({"model": "auto", "errors": "hac"}, "has no 'errors'"),
    ],
)
def test_a_table_that_cannot_be_made_is_refused(levels, settings, message):
    with pytest.raises(InputError, match=message):
        gccore.fit(levels, **QUICK | settings)
