"""One clock: means over a step that was asked for, or that slower channels set."""

import edfio
import numpy as np
import pandas as pd
import pytest

import gccore
from benchmarks.clocks import logged
from benchmarks.kinds.pieces import wandering
from gccore import InputError
from gccore.prepare.steps import prepared
from gccore.report.words import methods
from gccore.settings.preparation import Preparation


def after(data, read=None, **settings):
    return prepared(gccore.read(data, read), Preparation.parse(settings), [])


def log(periods, freq, start="2021-01-04", **how):
    rng = np.random.default_rng(0)
    columns = {"level": rng.normal(size=periods), "cases": rng.poisson(3, periods)}
    columns["pressure"] = 1013 + rng.integers(-5, 5, periods)
    return pd.DataFrame(columns, pd.date_range(start, periods=periods, freq=freq, **how))


@pytest.mark.parametrize(
    ("frame", "step", "rule"),
    [
        (log(600, "10min"), "1h", "1h"),
        (log(1200, "10ms"), "0.1s", "100ms"),
        (log(700, "D"), "1W", "W"),
        (log(1461, "D", "2020-01-01"), "1M", "MS"),
        (log(120, "ME", "2000-01-31"), "1 quarter", "QS"),
        (log(24 * 120 - 1, "h", "2021-02-01", tz="Europe/Berlin"), "1D", "D"),
        (log(24 * 60 + 1, "h", "2021-10-01", tz="America/New_York"), "1D", "D"),
    ],
)
def test_means_and_sums_are_those_of_pandas(frame, step, rule):
    theirs = frame.resample(rule).agg({"level": "mean", "cases": "sum", "pressure": "mean"})
    ours = after(frame, resample=step, clean=False)
    np.testing.assert_allclose(ours.values, theirs, atol=1e-9)
    assert "for the counts in 'cases' the sum" in " ".join(ours.notes) and not ours.gaps


@pytest.mark.parametrize("settings", [{"resample": "1h"}, {}])
def test_nothing_reaches_an_earlier_bin(settings):
    frame = logged(np.random.default_rng(0))
    frame.iloc[::17, 0] = np.nan
    before = after(frame, clean=False, **settings)
    frame.iloc[1803:] += 100
    changed = np.flatnonzero((after(frame, clean=False, **settings).values != before.values)[:, 0])
    assert changed[0] in (300, 301) and len(changed) == len(before.values) - changed[0]


def test_a_bin_with_no_rows_is_not_made_up_and_a_short_sum_is_scaled():
    frame = log(600, "10min").assign(cases=np.tile([0, 4], 300))
    ours = after(frame.drop(frame.index[122:240]), resample="1h")
    assert (len(ours.values), ours.gaps) == (81, (21,)) and (ours.values[:, 1] == 12).all()


def test_weekends_are_no_gaps_in_daily_means():
    frame = log(24 * 70, "h")
    assert not after(frame[frame.index.day_of_week < 5], resample="1D").gaps


def test_trials_labels_angles_and_categories_keep_their_meaning():
    rng, time = np.random.default_rng(0), np.tile(np.arange(200) / 100, 2)
    frame = pd.DataFrame(
        {"time": time, "wind": rng.normal(0, 10, 400) % 360, "a": rng.normal(size=400)}
    )
    frame["label"], frame["gear"] = np.where(time < 0.95, "rest", "go"), rng.choice([1, 5, 9], 400)
    ours = after(frame, resample=0.1, angles="wind", categories="gear")
    assert (ours.trial_starts, ours.sampling_rate) == ((0, 20), 10)
    assert [*ours.labels[8:11]] == ["rest", "", "go"]
    assert np.cos(np.radians(ours.values[:, 0])).min() > 0.95
    levels = np.array(ours.categories["gear"], float)[ours.values[:, 2].astype(int)]
    np.testing.assert_array_equal(levels, frame["gear"][9::10])


@pytest.mark.parametrize(
    ("data", "step", "why"),
    [
        (log(600, "10min"), "1m", "is no step"),
        (log(600, "10min"), "0h", "is no step"),
        (log(600, "10min"), "1min", "shorter than the data's own step of 10 minutes"),
        (log(600, "10min"), "1M", "At a step of 1 month there are at most"),
        (log(600, "10min").to_numpy(), "1h", "clock has no known unit"),
        (log(600, "10min").to_numpy(), "1M", "takes dates"),
    ],
)
def test_a_step_that_cannot_be_had_is_refused(data, step, why):
    with pytest.raises(InputError, match=why):
        gccore.fit(data, resample=step)


@pytest.mark.parametrize("slow", ["source", "target"])
def test_a_slower_channel_sets_the_step_by_default(slow):
    result = gccore.fit(logged(np.random.default_rng(0), slow=slow))
    assert [(it["source"], it["target"], it["lag"]) for it in result.edges] == [
        ("source", "target", 1)
    ]
    assert result.provenance["step"]["size"] == 3600 and f"'{slow}'" in result.notes[0]
    assert "over steps of 1 hour, that of the slowest channel" in methods.paragraph(result)


def test_a_slow_channel_that_only_moves_with_another_does_not_lead_it():
    runs = [logged(np.random.default_rng(seed), weight=0, shared=1) for seed in range(4)]
    assert not any(gccore.fit(frame).edges for frame in runs)


def test_readings_in_pairs_and_at_two_paces_get_the_step_that_they_keep():
    frame = log(3000, "10min")
    kept = frame.index.minute.isin([10, 20]) | (frame.index.minute >= 40) & (frame.index.day < 12)
    ours = after(frame.assign(level=frame["level"].where(kept)))
    assert 1 / ours.sampling_rate == pytest.approx(3600) and np.isfinite(ours.values[1:-1]).all()
    quick = after(frame.assign(level=frame["level"].where(kept)), channels="cases,pressure")
    assert len(quick.values) == 3000


def test_holes_that_keep_no_time_set_no_step():
    frame, rng = log(2000, "D"), np.random.default_rng(1)
    for seen in (rng.random(2000) < 0.5, frame.index.day_of_week < 5, np.arange(2000) % 100 < 50):
        assert not gccore.read(frame.assign(level=frame["level"].where(seen))).slower


def test_files_of_trading_days_months_and_quarters_are_joined():
    days, months = log(3900, "B", "2000-01-01"), log(180, "MS", "2000-01-01")
    quarters = pd.DataFrame(
        {"gdp": np.arange(60) ** 1.5 % 7}, pd.date_range("2000", periods=60, freq="QE")
    )
    pieces = [days[["level"]], months[["pressure"]], quarters]
    ours = after(pieces, clean=False)
    np.testing.assert_allclose(ours.values[:, 0], days["level"].resample("QS").mean())
    np.testing.assert_allclose(ours.values[:, 2], quarters["gdp"])
    assert not gccore.read(pieces[:2]).gaps


def test_a_few_far_slower_channels_are_left_out_until_resample_takes_them(tmp_path):
    rng = np.random.default_rng(0)
    rates = {"a": 100, "b": 100, "c": 100, "breath": 1, "warmth": 1}
    signals = [
        edfio.EdfSignal(rng.normal(size=60 * it), it, label=name) for name, it in rates.items()
    ]
    edfio.Edf(signals).write(path := tmp_path / "sleep.edf")
    ours = after(path)
    assert (ours.channels, ours.sampling_rate) == (("a", "b", "c"), 100)
    assert np.isfinite(ours.values).all() and "set resample=1s" in ours.notes[-1]
    ours = after(path, resample="1s")
    assert ours.channels == (*rates,)
    np.testing.assert_allclose(ours.values[:, 3], signals[3].data)
    np.testing.assert_allclose(ours.values[:, 0], signals[0].data.reshape(60, 100).mean(axis=1))


def test_a_studys_subjects_share_the_step():
    each = [logged(np.random.default_rng(seed))[:1200] for seed in range(5)]
    result = gccore.fit(each, subjects=[*"abcde"], model="var")
    assert result.is_of_a_population and result.provenance["step"]["size"] == 3600
    assert ("source", "target") in [(it["source"], it["target"]) for it in result.edges]


def test_the_service_shares_the_step_too(service):
    frame = logged(np.random.default_rng(0))
    assert service.client.fit(frame).answer == gccore.fit(frame).answer
    assert service.client.fit(frame, resample="2h").provenance["step"]["size"] == 7200


@pytest.mark.parametrize("settings", [{}, {"resample": "1Q"}])
@pytest.mark.parametrize(("month", "repeated"), [(0, False), (1, False), (0, True)])
def test_a_reading_of_one_moment_drives_nothing_that_it_moves_with(settings, month, repeated):
    rng, dates = np.random.default_rng(0), pd.date_range("1960", periods=720, freq="MS")
    noisy = wandering(rng, (720, 2), 0.9)[:, [0, 0, 1]] + 0.2 * rng.normal(size=(720, 3))
    frame = pd.DataFrame(noisy, dates, ["output", "debt", "other"])
    frame.loc[dates.month % 3 != month, "debt"] = np.nan
    result = gccore.fit(frame.ffill() if repeated else frame, **settings)
    assert not result.edges and not result.predictors
    assert "read at the moments" in methods.paragraph(result)


def test_a_quarters_mean_is_set_beside_the_means_of_its_months():
    rng, dates = np.random.default_rng(0), pd.date_range("1960", periods=720, freq="MS")
    frame = pd.DataFrame(wandering(rng, (720, 2), 0.9), dates, ["output", "other"])
    means = frame.resample("QS").mean()
    frame["product"] = means["output"] + 0.2 * rng.normal(size=240)
    np.testing.assert_allclose(after(frame).values[:, :2], means)


def test_a_rate_that_changes_when_it_will_and_a_design_have_no_step_of_their_own():
    frame = log(600, "MS", "1960")
    frame["rate"] = 0.25 * np.cumsum(np.random.default_rng(0).random(600) < 0.3)
    frame["dose"] = np.arange(600) // 5 % 2
    assert not gccore.read(frame).slower
