import numpy as np
import pytest
from statsmodels.tsa.api import VAR

from gccore import InputError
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


def test_a_family_of_the_prior_can_be_drawn_by_name():
    series, truth = simulate.find_system("prior-genes")(channels=6, seed=1)
    assert truth.shape == (6, 6) and len(series.trial_starts) > 1
    with pytest.raises(InputError, match="It has delays"):
        simulate.find_system("prior-lakes")()
