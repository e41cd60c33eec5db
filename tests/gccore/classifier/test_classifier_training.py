"""The classifier's prior, and the command that rebuilds its weights."""

import subprocess
import sys

import numpy as np
import pytest
import torch

from gccore.classifier import weights
from gccore.classifier.known import Known
from gccore.classifier.prior.catalog import CONDITIONS, FAMILIES
from gccore.classifier.prior.drawing import draw_system
from gccore.classifier.prior.system import System
from gccore.classifier.training import corpus, descent, revealing


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_is_seeded_and_gives_a_finite_recording(family):
    (first, _), (again, _) = (draw_system(np.random.default_rng(3), 4, family) for _ in range(2))
    np.testing.assert_array_equal(first.values, again.values)
    assert np.isfinite(first.values).all() and first.values.shape[1] == 4
    assert first.edges.shape == (4, 4) and not first.edges.diagonal().any()


@pytest.mark.parametrize("name", CONDITIONS)
def test_a_condition_changes_the_values_and_keeps_them_finite(name):
    rng = np.random.default_rng(0)
    before = System(rng.normal(size=(1200, 6)), np.eye(6, k=-1, dtype=bool), trials=10)
    after = CONDITIONS[name].apply(rng, before)
    assert np.isfinite(after.values).all() and not np.array_equal(after.values, before.values)
    assert after.edges.shape == (6, 6) and len(after.values) % 10 == 0


@pytest.mark.parametrize("family", ["components", "rivers"])
def test_no_assumption_is_a_fact_where_the_family_breaks_it(family):
    facts = [draw_system(np.random.default_rng(seed), 4, family)[1] for seed in range(3)]
    assert not any(it.complete for it in facts)
    assert any(it.separate_sensors for it in facts) == (family == "rivers")


def test_silence_says_nothing_of_an_assumption():
    rng, at = np.random.default_rng(0), Known._fields.index("separate_sensors")
    facts = rng.random((100_000, len(Known._fields))) < 0.6
    told, weights = revealing.reveal(rng, facts)
    silent = ~told[:, at]
    assert told[:, at].any() and not (told & ~facts).any()
    assert np.average(facts[silent, at], weights=weights[silent]) == pytest.approx(0.6, abs=0.01)


def test_each_input_of_the_weights_has_a_name_of_its_own():
    names = corpus.feature_names()
    shipped, *_ = weights.load(names)
    inputs = shipped["pairs.weight"].shape[1] // 2 + shipped["channels.0.weight"].shape[1]
    assert len(set(names)) == len(names) == inputs


def test_weights_are_refused_for_features_in_another_order():
    first, second, *rest = corpus.feature_names()
    with pytest.raises(RuntimeError, match="trained on other features"):
        weights.load((second, first, *rest))


@pytest.mark.slow
def test_training_that_is_stopped_ends_as_if_it_were_not(tmp_path, monkeypatch):
    monkeypatch.setattr(corpus, "CHANNELS_PER_SHARD", 40)
    monkeypatch.setattr(corpus, "SIZES", {5: 1})
    monkeypatch.setattr(descent, "STEPS_PER_CHECKPOINT", 4)
    corpus.write_shard(corpus.make_shard, tmp_path, 0, 0)
    shards = [corpus.shard_path(tmp_path, 0)]
    (_, early, _), *_, (_, late, whole) = descent.train(shards, 24, 0, tmp_path / "whole.pt")
    next(descent.train(shards, 24, 0, tmp_path / "stopped.pt"))
    *_, (_, _, resumed) = descent.train(shards, 24, 0, tmp_path / "stopped.pt")
    assert late < early
    torch.testing.assert_close(resumed, whole)


@pytest.mark.slow
def test_the_command_makes_weights_like_those_that_are_shipped(tmp_path):
    command = ["-m", "gccore.classifier.training", tmp_path, "--shards=2", "--epochs=1"]
    said = subprocess.run([sys.executable, *command], check=True, capture_output=True, text=True)
    assert "| Range | Nothing known |" in said.stdout
    for path in (weights.SHIPPED, weights.FOR_SOURCES):
        with np.load(tmp_path / path.name) as made, np.load(path) as shipped:
            assert {k: v.shape for k, v in made.items()} == {k: v.shape for k, v in shipped.items()}
