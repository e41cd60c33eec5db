from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal

import gccore
from benchmarks import oscillators
from benchmarks.oscillators import RATE, as_recording, band_passed, chain, exact, mixed, run
from benchmarks.spectra import measured, sources
from gccore import InputError
from gccore.evaluation import simulate
from gccore.linear.moments import Moments, lagged_gram
from gccore.linear.spectral import geweke
from gccore.linear.spectral.autoregression import Autoregression
from gccore.linear.spectral.nodes import Nodes
from gccore.results.notes import Note

QUICK = {"model": "var", "epochs": 2}
CYCLES = (np.arange(1000) + 0.5) / 2000
NOISE = np.full((4, 4), 0.2) + np.diag([0.8, 1.3, 0.5, 2])


@pytest.fixture(scope="module")
def long():
    return run(np.random.default_rng(0), chain(), 20_000)


def called(band):
    return [(edge["source"], edge["target"]) for edge in band["edges"]]


def test_the_gram_matrix_is_that_of_the_rows():
    values = np.random.default_rng(0).normal(size=(60, 3))
    rows = np.r_[4:20, 25, 30:32, 40:60]
    lagged = values[rows[:, None] - np.arange(5)]
    lagged -= lagged.mean(axis=0)
    assert_allclose(lagged_gram(values, rows, 4), np.tensordot(lagged, lagged, (0, 0)), atol=1e-12)


@pytest.mark.parametrize("groups", [[[0], [1], [2], [3]], [[0, 3], [2], [1]], [[3, 1], [0, 2]]])
def test_the_spectrum_equals_that_of_the_whole_state_space_and_averages_to_the_strength(groups):
    weights = chain()
    weights[0, 0, 1] = -0.1
    model = Autoregression(weights.swapaxes(0, 1), NOISE)
    members = Nodes([*map(np.array, groups)], np.eye(4))
    (spectra,) = geweke.spectra([model], members, CYCLES)
    (strengths,) = geweke.strengths([model], members)
    for target, source in np.argwhere(~np.eye(len(groups), dtype=bool)):
        strength, spectrum = exact(weights, NOISE, groups[source], groups[target], CYCLES[::40])
        assert strengths[target, source] == pytest.approx(strength, abs=1e-9)
        assert_allclose(spectra[target, source, ::40], spectrum, atol=1e-9)
    assert_allclose(spectra.mean(axis=2), strengths, atol=1e-6)


def test_a_path_through_a_third_channel_has_no_strength_at_any_frequency():
    model = Autoregression(chain().swapaxes(0, 1), NOISE)
    (spectra,) = geweke.spectra([model], Nodes([*np.arange(4)[:, None]], np.eye(4)), CYCLES)
    assert spectra[2, 0].max() < 1e-12 < 0.1 < min(spectra[1, 0].max(), spectra[2, 1].max())


def test_a_fitted_spectrum_peaks_where_and_as_high_as_it_should(long):
    result = gccore.fit(as_recording(long * [1, 1e-6, 1e4, -3]), **QUICK)
    hertz, values = result.spectrum["frequencies"], result.spectrum["values"][1, 0]
    strength, truth = exact(chain(), np.eye(4), [0], [1], hertz / RATE)
    assert hertz[values.argmax()] == hertz[truth.argmax()] == 10
    assert values.max() == pytest.approx(truth.max(), rel=0.15)
    assert result.strengths_low[1, 0] < strength < result.strengths_high[1, 0]
    assert np.trapezoid(values, hertz) / hertz[-1] == pytest.approx(
        result.strengths[1, 0], rel=1e-3
    )
    assert (result.spectrum["low"] <= result.spectrum["high"])[~np.eye(4, dtype=bool)].all()
    assert result.strengths[2, 0] < 1e-3


def test_intervals_cover_the_exact_strength():
    truth, covered = exact(chain(), np.eye(4), [0], [1], CYCLES[:0])[0], 0
    for rng in map(np.random.default_rng, range(60)):
        found = measured(as_recording(run(rng, chain(), 500)), spectrum=False).measures
        covered += found["strengths_low"][1, 0] < truth < found["strengths_high"][1, 0]
    assert 53 <= covered < 60


@pytest.mark.parametrize(("up", "highest"), [(1, 60), (8, 160)])
def test_filtered_or_oversampled_data_show_nothing_outside_their_band(long, up, highest):
    values = band_passed(long) if up == 1 else signal.resample_poly(long[:6000], up, 1)
    series = replace(as_recording(values), sampling_rate=RATE * up)
    found = measured(series, bands="alpha,far:200-300" if up > 1 else "alpha,far:80-100")
    hertz, values = found.spectrum.frequencies, found.spectrum.values[1, 0]
    assert hertz[np.nanargmax(values)] == pytest.approx(10, abs=1)
    assert np.nanmax(values) == pytest.approx(
        exact(chain(), np.eye(4), [0], [1], np.r_[0.04])[1][0], rel=0.25
    )
    assert 35 < hertz[np.isfinite(values)].max() < highest
    alpha, far = found.bands
    assert alpha.called[1, 0] and not alpha.called[0, 1] and not far.called.any()
    assert Note.of("empty bands", bands=["far"]) in found.notes


def test_the_users_own_filters_bound_the_spectrum(long):
    hum = 20 * np.sin(2 * np.pi * 50 * np.arange(len(long))[:, None] / RATE + np.arange(4))
    result = gccore.fit(as_recording(long + hum), band_pass="2-60", notch=50, **QUICK)
    hertz, values = result.spectrum["frequencies"], result.spectrum["values"][1, 0]
    assert np.isnan(values[(hertz < 2) | (hertz == 50) | (hertz > 60)]).all()
    assert (
        hertz[np.nanargmax(values)] == 10 and np.isfinite(values[(hertz > 2) & (hertz < 45)]).all()
    )


def test_mixing_calls_nothing_in_a_band_and_an_effect_behind_it_is_called():
    alone, driven = (
        gccore.fit(as_recording(mixed(sources(np.random.default_rng(1), it))), bands="eeg", **QUICK)
        for it in (0, 0.05)
    )
    assert alone.edges and not any(band["edges"] for band in alone.bands)
    alpha = driven.bands[2]
    assert (alpha["name"], alpha["low"], alpha["high"]) == ("alpha", 8, 13)
    assert ("x1", "x4") in called(alpha) and ("x4", "x1") not in called(alpha)
    assert alpha["net_strengths"][4, 1] == -alpha["net_strengths"][1, 4] > 0


def test_a_loop_without_mixing_is_called_both_ways():
    weights = oscillators.resonators([10, 10], 0.8)
    weights[0, 0, 1], weights[0, 1, 0] = 0.05, -0.05
    result = gccore.fit(
        as_recording(run(np.random.default_rng(1), weights, 4000)), bands="8-13", **QUICK
    )
    assert sorted(called(result.bands[0])) == [("x0", "x1"), ("x1", "x0")]


def test_windows_and_labels_have_spectra_and_labels_differ_by_band(long):
    apart = chain()
    apart[1, 1, 0] = 0
    values = np.vstack([long[:4000], run(np.random.default_rng(1), apart, 4000)])
    series = replace(as_recording(values), labels=np.repeat(["on", "off"], 4000))
    windows = gccore.fit(series, window=2000, **QUICK).windows
    peaks = [np.nanmax(window["spectrum"]["values"][1, 0]) for window in windows]
    assert min(peaks[:2]) > 10 * max(peaks[2:])
    result = gccore.fit(series, by_label=True, bands="alpha,high:80-120", **QUICK)
    found = {(it["band"], it["source"], it["target"]): it for it in result.differences}
    strengths = found["alpha", "x0", "x1"]["strengths"]
    assert strengths["on"] > 10 * strengths["off"] and (None, "x0", "x1") in found
    assert not any(band == "high" for band, *_ in found)
    off, on = result.states
    assert ("x0", "x1") in {*called(on["bands"][0])} - {*called(off["bands"][0])}


@pytest.mark.parametrize("model", ["var", "auto"])
def test_blocks_are_the_nodes_and_other_channels_are_conditioned_on(long, model):
    series = as_recording(long[:3000])
    blocks = {"end": ["x2", "x3"], "start": "x0"}
    through = gccore.fit(series, model=model, blocks=blocks)
    assert through.channels == ["end", "start"] and through.edges == []
    blocks, truth = "end:x2+x3,start:x0+x1", [("start", "end")]
    result = gccore.fit(series, model=model, blocks=blocks, bands="beta", truth=truth)
    assert (
        [(edge["source"], edge["target"]) for edge in result.edges]
        == truth
        == called(result.bands[0])
    )
    strength = exact(chain(), np.eye(4), [0, 1], [2, 3], CYCLES[:0])[0]
    assert result.strengths_low[0, 1] < strength < result.strengths_high[0, 1]
    assert result.spectrum["values"].shape[:2] == (2, 2) and result.metrics["f1"] == 1


def test_a_curved_effect_has_a_strength_and_a_shape_but_no_linear_part():
    values = np.random.default_rng(0).normal(size=(2000, 3))
    values[2:, 1] += 1.5 * np.abs(values[:-2, 0])
    values[1:, 2] -= 0.5 * values[:-1, 0]
    result = gccore.fit(values * [10, 1, 4] + 5)
    assert (
        result.strengths_low[1, 0]
        < np.log(1 + 1.5**2 * (1 - 2 / np.pi))
        < result.strengths_high[1, 0]
    )
    assert result.linear_strengths[1, 0] < 0.01
    for strengths in (result.strengths, result.linear_strengths):
        assert strengths[2, 0] == pytest.approx(np.log(1.25), abs=0.05)
    curved, straight = sorted(result.responses, key=lambda it: it["target"])
    assert curved["lag"] == 2 and abs(curved["x"][np.argmin(curved["y"])] - 5) < 3
    assert np.ptp(curved["y"]) == pytest.approx(3, rel=0.15)
    assert_allclose(straight["weights"][:2], [-0.2, 0], atol=0.02)


def test_a_covariate_and_a_forbidden_pair_are_honoured():
    values = np.random.default_rng(0).normal(size=(3000, 3))
    values[:, 0] += 2 * values[:, 2]
    values[1:, 1] += values[:-1, 2]
    assert gccore.fit(values[:, :2], **QUICK).strengths[1, 0] > 0.3
    result = gccore.fit(values, covariates="x2", forbid="x1->x0", spectrum=True, **QUICK)
    assert result.strengths[1, 0] < 0.005 and np.isnan(result.spectrum["values"][0, 1]).all()
    assert result.spectrum["unit"] == "cycles per sample"


def test_after_an_average_reference_the_driver_still_leads_whatever_the_channels_order():
    values = np.random.default_rng(0).normal(size=(4000, 10))
    values[2:, 3] += 0.6 * values[:-2, 7]
    values[:, 5] *= 5
    values -= values.mean(axis=1, keepdims=True)
    ours, turned = (measured(as_recording(it.round(4))) for it in (values, values[:, ::-1]))
    strengths = np.sort(ours.measures["strengths"][~np.eye(10, dtype=bool)])
    assert ours.measures["strengths"][3, 7] == strengths[-1] > 0.2 > 0.02 > strengths[-2]
    assert_allclose(ours.spectrum.values, turned.spectrum.values[::-1, ::-1], atol=1e-4)
    assert "dependent sources" in [note.kind for note in ours.notes]


def test_short_trials_of_a_rhythm_have_no_drift_removed(long):
    result = gccore.fit(long[:8000].reshape(-1, 20, 4), max_lag=3, fdr=1e-3, **QUICK)
    assert not any("trial" in it["kind"] for it in result.removed)
    assert np.argwhere(result.adjacency()).tolist() == [[1, 0], [2, 1]]


def test_a_filter_over_broken_runs_gives_no_spectrum_and_says_why(long):
    holes = np.where(np.random.default_rng(0).random((4000, 4)) < 0.02, np.nan, long[:4000])
    result = gccore.fit(as_recording(holes), band_pass="1-40", **QUICK)
    assert result.spectrum is None and "Leave the filter out" in " ".join(result.notes)


@pytest.mark.parametrize(
    ("rate", "settings", "message"),
    [
        (None, {"bands": "alpha"}, "give the read option sampling_rate"),
        (10, {"bands": "alpha"}, "No band lies below 5 Hz"),
        (100, {"bands": "a:13-8"}, "must run upwards"),
        (100, {"bands": "a:1-2,a:3-4"}, "Two bands are named 'a'"),
        (100, {"bands": "alfa"}, "as alpha:8-13"),
        (None, {"notch": 50}, "needs the read option sampling_rate"),
        (100, {"band_pass": "1-60"}, "below 50 Hz"),
        (100, {"band_pass": [40, 1]}, "the lower frequency and then the higher"),
    ],
)
def test_frequencies_that_make_no_sense_are_refused(long, rate, settings, message):
    with pytest.raises(InputError, match=message):
        gccore.fit(replace(as_recording(long[:500]), sampling_rate=rate), **QUICK | settings)


@pytest.mark.parametrize(
    "values",
    [simulate.lorenz96(400, 8, forcing=40)[0].values, np.exp(6 * simulate.var(1500, 8)[0].values)],
)
def test_a_strength_lies_in_a_sane_interval_where_stand_ins_outdo_its_source(values):
    found = gccore.fit(values, max_lag=3, call_by="test")
    assert not (found.strengths_low > found.strengths).any()
    assert np.nanmax(found.strengths_high) < 3
    assert found.strengths[found.adjacency()].min() > 1e-5


def test_the_moments_of_any_order_follow_from_one_pass_for_each_lag():
    values = np.random.default_rng(0).normal(size=(300, 3))
    values[[40, 41, 170]] = np.nan
    for starts in ((0, 100, 107), tuple(range(0, 300, 10))):
        history = gccore.Series(values, tuple("abc"), starts).history()
        moments = Moments(np.nan_to_num(values), history)
        for order in (2, 8, 1, 5):
            exact = lagged_gram(moments.values, moments.rows(order), order)
            assert_allclose(moments.gram(order), exact, atol=1e-10)
