"""The excerpts of its subjects by which the classifier judges a population."""

import numpy as np
import pytest

import gccore
from gccore.evaluation.studies import Coupling, Population

REST = Population(3, [Coupling(1, 2, 1, 0.3)])
TASK = Population(3, [*REST.couplings, Coupling(0, 1, 1, 0.12)][::-1])


@pytest.fixture(autouse=True)
def little_room(monkeypatch):
    """So that a small study is already too long to be pooled whole."""
    monkeypatch.setattr("gccore.pipeline.study.pooling.POOLED_SAMPLES", 8000)


def test_an_edge_of_the_task_alone_is_found_whatever_the_order_of_the_files():
    rng, subjects = np.random.default_rng(0), np.arange(20) // 2
    files = [each.record(rng, 800) for _ in range(10) for each in (REST, TASK)]
    first, reverse = (
        gccore.fit(files[::step], subjects=subjects[::step], max_lag=1) for step in (1, -1)
    )
    assert first.adjacency()[1, 0]
    np.testing.assert_allclose(first.probabilities, reverse.probabilities, atol=0.01)


def test_an_edge_late_in_each_recording_is_found():
    rng = np.random.default_rng(0)
    files = [np.vstack([REST.record(rng, 800), TASK.record(rng, 800)]) for _ in range(10)]
    assert gccore.fit(files, max_lag=1).adjacency()[1, 0]


def test_a_path_through_filled_holes_is_not_taken_for_a_direct_edge():
    rng, chain = (
        np.random.default_rng(0),
        Population(3, [Coupling(0, 1, 1, 0.8), Coupling(1, 2, 1, 0.8)]),
    )
    files = [chain.record(rng, 800) for _ in range(10)]
    for values in files:
        values[np.arange(800) % 200 >= 110, 1] = np.nan
    result = gccore.fit(files, max_lag=2)
    assert {(it["source"], it["target"]) for it in result.edges} == {("x0", "x1"), ("x1", "x2")}
