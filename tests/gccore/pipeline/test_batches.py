"""Short graphs go through the classifier together, and each must come out as it would alone."""

import numpy as np
import pytest

import gccore
from gccore.evaluation import simulate
from gccore.pipeline import classifying

LENGTH = 160


def unlike_windows():
    """Plain ones, and some with a season, a hole, levels, a late curve or a constant channel."""
    values = simulate.var(8 * LENGTH, 5, seed=4)[0].values.reshape(8, LENGTH, 5) * 10
    values[1] += 6 * np.sin(np.arange(LENGTH) * np.pi / 3)[:, None]
    values[2, 70:100] = np.nan
    values[3, :, 0] = values[3, :, 0].round().clip(-2, 2)
    values[4, 5:, 1] += 2 * np.abs(values[4, :-5, 2])
    values[5, :, 3] = 0
    return values.reshape(-1, 5)


def evoked_trials():
    """Only the middle window has a response."""
    values = simulate.var(12 * 90, 4, seed=5)[0].values.reshape(12, 90, 4)
    values[:, 30:60] += np.sin(np.arange(30) / 2)[:, None]
    return values


@pytest.mark.parametrize(
    ("values", "settings"),
    [(unlike_windows(), {"window": LENGTH}), (evoked_trials(), {"window": 30, "max_lag": 5})],
    ids=["unlike", "evoked"],
)
def test_windows_in_a_batch_are_as_they_are_one_at_a_time(values, settings, monkeypatch):
    sizes, judge = [], classifying.judge
    monkeypatch.setattr(classifying, "judge", lambda *it: sizes.append(len(it[0])) or judge(*it))
    together = gccore.fit(values, **settings).graph.windows
    assert max(sizes) >= 3
    monkeypatch.setattr("gccore.pipeline.views.views_in_a_batch", lambda *_: 0)
    sizes.clear()
    apart = gccore.fit(values, **settings).graph.windows
    assert max(sizes) == 1 and any(it.edges for it in apart)
    for ours, theirs in zip(together, apart, strict=True):
        assert (ours.notes, ours.listings["removed"]) == (theirs.notes, theirs.listings["removed"])
        for name, measure in theirs.measures.items():  # the features are in half precision
            np.testing.assert_allclose(ours.measures[name], measure, atol=2e-3, err_msg=name)
