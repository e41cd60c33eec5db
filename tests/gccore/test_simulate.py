import numpy as np
import pytest
from statsmodels.tsa.api import VAR

from gccore.evaluation import simulate


def test_var_has_its_truth_and_its_spectral_radius():
    series, truth = simulate.var(20_000, channels=4, seed=1)
    fitted = VAR(series.values).fit(3)
    assert truth.sum(axis=1).tolist() == [2] * 4
    for coefficients in fitted.coefs:
        np.testing.assert_array_equal(coefficients > 0.08, truth)
    assert 1 / np.abs(fitted.roots).min() == pytest.approx(0.97, abs=0.005)


def test_lorenz96_follows_its_equation(monkeypatch):
    monkeypatch.setattr(simulate, "NOISE", 0)
    series, truth = simulate.lorenz96(200, channels=6, step=0.004)
    x = series.values
    slope = (x[:, 3] - x[:, 0]) * x[:, 1] - x[:, 2] + 20
    np.testing.assert_allclose((x[2:, 2] - x[:-2, 2]) / 0.008, slope[1:-1], atol=0.02 * slope.std())
    assert np.flatnonzero(truth[2]).tolist() == [0, 1, 2, 3]
