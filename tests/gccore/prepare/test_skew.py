"""Sensors that an amplifier read in turn."""

from dataclasses import replace

import numpy as np
import pytest

import gccore
from benchmarks import heads
from gccore.prepare.skew import without_skew
from gccore.report.words import methods


@pytest.fixture(scope="module")
def together():
    return heads.simulate(np.random.default_rng(0), 19, coupled=False, samples=6000).series


def in_turn(series, samples):
    phases = np.fft.rfftfreq(len(series.values))[:, None] * samples * (np.arange(19) / 19 - 0.5)
    later = np.fft.rfft(series.values, axis=0) * np.exp(2j * np.pi * phases)
    return replace(series, values=np.fft.irfft(later, axis=0))


@pytest.mark.parametrize("samples", [1, -0.5])
def test_the_channels_are_shifted_to_the_same_moments(together, samples):
    skewed = in_turn(together, samples)
    skewed.values[100:110, 3] = np.nan
    mended = without_skew(replace(skewed, trial_starts=(0, 3000)))
    errors = [np.nanstd(it.values - together.values) for it in (mended, skewed)]
    assert errors[0] < 0.15 * errors[1]
    np.testing.assert_array_equal(np.isnan(mended.values), np.isnan(skewed.values))


def test_true_delays_among_sources_are_no_skew():
    series = heads.simulate(np.random.default_rng(0), 19, samples=6000).series
    assert without_skew(series) is series


def test_a_skew_makes_no_finding_and_the_methods_say_that_it_was_undone(together):
    result = gccore.fit(in_turn(together, 1), components="auto")
    assert not result.edges and not result.predictors
    assert "to undo a sampling skew" in methods.paragraph(result)
