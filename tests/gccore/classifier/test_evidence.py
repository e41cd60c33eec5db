"""Each piece of evidence speaks where its kind of effect is, and is quiet elsewhere."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from benchmarks import systems
from benchmarks.kinds import KINDS
from gccore.classifier.evidence.gathering import gather
from gccore.classifier.evidence.readying import readied
from gccore.classifier.known import Known
from gccore.classifier.recording import Recording
from gccore.data.lagged import Standardised

CLEAR = np.arcsinh(4.5 / 2)  # a z of 4.5, as the features have it


def features_of(series):
    found = gather([Recording.of(Standardised(series))])
    return replace(
        found, pairs=found.pairs[0], channels=found.channels[0], removed=found.removed[0]
    )


def feature(series, name):
    found = features_of(series)
    return np.abs(found.pairs[..., found.names.index(name)])


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("Volatility spillover", "variance: sparse: z of what is kept"),
        ("A slow rhythm sizes a fast one", "variance: z: value at lag 3"),
        ("An effect that changes sign", "changes: slowly"),
        ("Categories as the source", "coded: z at lag 1"),
        ("Categories as the target", "coded: z at lag 1"),
        ("Artefacts that scale every channel", "evened: Wald"),
    ],
)
def test_a_feature_stands_out_at_the_edge_alone(kind, name):
    series, truth = KINDS[kind](np.random.default_rng(0))
    found = feature(series, name)
    assert found[truth == 1].min() > CLEAR > found[truth == 0].max()


def test_a_pull_between_angles_shows_in_their_difference():
    series, truth = KINDS["Wrapped phases"](np.random.default_rng(0))
    angles = dict.fromkeys(series.channels, 360.0)
    series = replace(series, values=np.degrees(np.unwrap(series.values, axis=0)), angles=angles)
    found = feature(series, "coded: z of the phase difference")
    assert found[truth == 1].min() > CLEAR > found[truth == 0].max()


def test_one_pair_of_wild_samples_counts_for_little_once_self_normalised():
    values = np.random.default_rng(0).normal(size=(300, 2))
    values[[100, 102], [0, 1]] = 30
    series = systems.as_series(values)
    assert feature(series, "correlation of surprises: z at lag 2")[1, 0] > CLEAR
    assert feature(series, "self-normalised: z at lag 2")[1, 0] < np.arcsinh(1.5 / 2)


@pytest.mark.parametrize("seed", range(3))
def test_smooth_channels_that_move_together_have_no_season(seed):
    rng = np.random.default_rng(seed)
    shocks = rng.standard_t(2, (3000, 1)) + 0.2 * rng.standard_t(2, (3000, 8))
    smooth = signal.lfilter([1], np.poly([0.99, 0.9]), shocks, axis=0)
    assert features_of(systems.as_series(smooth)).removed == []


def test_a_rhythm_that_many_long_channels_have_is_no_season():
    shocks = np.random.default_rng(0).normal(size=(30_000, 40))
    values = signal.lfilter([1], [1, 0, 0, -0.6], shocks, axis=0)  # it rings at a period of 3
    assert readied([Recording.of(Standardised(systems.as_series(values)))], "cpu").removed == [[]]


def test_a_season_is_found_on_a_steep_trend():
    rng, time = np.random.default_rng(0), np.arange(360)[:, None]
    values = rng.normal(size=(360, 3)) + 2 * rng.normal(size=(12, 3))[time[:, 0] % 12] + time
    assert features_of(systems.as_series(values)).removed == [{"kind": "season", "period": 12}]


@pytest.mark.parametrize(
    ("changes", "assumed", "expected"),
    [
        ({}, (), Known()),
        ({"sampling_rate": 0.5}, ["complete"], Known(middling=True, complete=True)),
        ({"sampling_rate": 1 / 300}, ["separate_sensors"], Known(slow=True, separate_sensors=True)),
        ({"sampling_rate": 250, "channels": ("Fz", "Cz")}, (), Known(fast=True, electrodes=True)),
    ],
)
def test_what_is_known_comes_from_the_file_and_the_user(changes, assumed, expected):
    assert Known.of(replace(systems.as_series(np.eye(2)), **changes), assumed) == expected
