import numpy as np
import pytest

import gccore
from gccore.evaluation import simulate
from gccore.linear import hierarchical
from gccore.models.sparse import model


@pytest.mark.parametrize(
    "made", [simulate.lorenz96(250, channels=8), simulate.var(1000, channels=8)]
)
def test_its_scores_rank_the_true_edges_first(made):
    result = gccore.fit(made[0], model="sparse", truth=made[1])
    assert result.metrics["of_scores"]["aupr"] > 0.9
    assert result.settings["chosen_penalty"] in result.path["penalties"]


def test_screening_keeps_the_sources_that_matter_and_honours_priors(monkeypatch):
    monkeypatch.setattr(model, "MOST_SOURCES", 3)
    values = np.random.default_rng(0).normal(size=(600, 8))
    values[2:, 0] += values[:-2, 5] * values[1:-1, 7]
    values[1:, 1] += values[:-1, 6]
    result = gccore.fit(values, model="sparse", forbid="x6->x1")
    assert set(result.scores[0].argsort()[-2:]) == {5, 7}
    assert result.scores[1, 6] == 0
    assert np.flatnonzero(result.path["scores"][-1][0]).tolist() == [0, 5, 7]


def test_the_regressions_mean_is_the_exact_posteriors(monkeypatch):
    monkeypatch.setattr(hierarchical, "EVIDENCE_ROUNDS", 1)
    monkeypatch.setattr(hierarchical, "SWEEPS_PER_ROUND", 50)
    columns = np.random.default_rng(0).normal(size=(40, 3 * 2 + 3))
    gram, mask = columns.T @ columns, np.ones((3, 3, 2), dtype=bool)
    monkeypatch.setattr(hierarchical, "SOURCES_PER_GROUP", 2)
    order = np.array([[2, 0, 1]])
    (mean,), (noise,), *_ = hierarchical.posterior(gram[None], 40, mask, np.ones((3, 3)), order)
    variance = np.full(6, hierarchical.FIRST_VARIANCE / 3)
    variance[2:4] = hierarchical.FIRST_OWN_VARIANCE
    exact = np.linalg.solve(gram[:6, :6] + np.diag(0.5 / variance), gram[:6, 7])
    np.testing.assert_allclose(mean[1].ravel(), exact)
    error = np.square(columns[:, 7] - columns[:, :6] @ exact).sum()
    assert error / 40 < noise[1] < error / 34  # each of the six weights costs up to a row
