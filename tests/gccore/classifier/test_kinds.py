"""Kinds of data that mislead a test of edges. benchmarks/classifier.py has the rates."""

import numpy as np
import pytest

import gccore
from benchmarks.kinds import KINDS
from benchmarks.known_graphs import counts

SEEDS = range(4)


def over_seeds(kind, coupled):
    runs = [counts(*KINDS[kind](np.random.default_rng(seed), coupled=coupled)) for seed in SEEDS]
    return {key: np.array([run[key] for run in runs]) for key in ("edges", "true", "false")}


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_a_kind_gives_its_edges_and_few_others(kind):
    found, empty = over_seeds(kind, coupled=True), over_seeds(kind, coupled=False)
    assert found["true"].sum() >= found["edges"].sum() / 2
    assert found["false"].sum() <= max(1, found["true"].sum() / 10)
    assert (empty["false"] > 0).sum() <= 1


@pytest.mark.parametrize(
    ("kind", "acts_on"),
    [
        ("Volatility spillover", "variance"),
        ("An effect that changes sign", "changing mean"),
        ("Wrapped phases", "mean"),
        ("Categories as the source", "mean"),
    ],
)
def test_a_default_fit_calls_the_edge_and_says_how_it_acts(kind, acts_on):
    (edge,) = gccore.fit(KINDS[kind](np.random.default_rng(0))[0]).edges
    assert (edge["source"], edge["target"], edge["acts_on"]) == ("x0", "x1", acts_on)
    assert edge["strength_low"] > 0


def test_separate_sensors_make_a_relation_within_a_sample_likelier_to_be_direct():
    values = np.random.default_rng(0).normal(size=(1000, 5))
    values[:, 1] += values[:, 0]
    assumptions = [], ["separate_sensors"], ["separate_sensors", "complete"]
    chances = [gccore.fit(values, assume=it).link_probabilities[1, 0] for it in assumptions]
    assert chances[0] < chances[1] < chances[2]
