import numpy as np
import pandas as pd
import pytest

import gccore
from gccore import InputError, Series, Settings
from gccore.analysis import check
from tests.gccore.prepare.preparing import prepared

NOISE = np.random.default_rng(0).normal(size=(1000, 3))
EVENTS = ((2, "go"), (100, "go"), (300, "stop"), (500, "go"), (700, "other"))
RECORDING = Series(NOISE, ("a", "b", "c"), sampling_rate=100.0, events=EVENTS)


def prepare(series=RECORDING, **settings):
    return prepared(series, Settings.parse(settings))


def pairs(result):
    return [(edge["source"], edge["target"]) for edge in result.edges]


def test_channels_and_a_range_of_seconds():
    series = prepare(channels="C,a", start_time="1.1", stop_time=4)
    assert series.channels == ("c", "a")
    np.testing.assert_array_equal(series.values, NOISE[110:400, [2, 0]])
    assert series.events == ((190, "stop"),)


def test_a_range_of_dates_or_of_samples():
    dated = gccore.read(pd.DataFrame(NOISE, pd.date_range("2019-12-01", periods=1000)))
    np.testing.assert_array_equal(
        prepare(dated, start_time=2020, stop_time="2020-03").values, NOISE[31:91]
    )
    trials = prepare(gccore.read(NOISE.reshape(10, 100, 3)), stop_time=40)
    assert trials.trial_starts == tuple(range(0, 400, 40))


def test_differences_of_logs_do_not_cross_a_trials_edge():
    series = prepare(
        gccore.read(np.exp(NOISE.reshape(2, 500, 3).cumsum(axis=1))), log="true", difference=True
    )
    expected = NOISE.copy()
    expected[[0, 500]] = np.nan
    np.testing.assert_allclose(series.values, expected, atol=1e-9)


def test_each_trial_loses_its_own_line():
    trials = NOISE.reshape(2, 500, 3)
    ramps = np.arange(500)[:, None] * np.array([1, -3])[:, None, None] + 7
    both = (prepare(gccore.read(each), detrend=True).values for each in (trials, trials + ramps))
    np.testing.assert_allclose(*both, atol=1e-9)


def test_downsampling_keeps_a_slow_wave_and_does_not_fold_a_fast_one():
    waves = np.sin(2 * np.pi * np.arange(4000)[:, None] / 100 * [2, 23])
    series = prepare(Series(waves + 1e6, ("slow", "fast"), sampling_rate=100.0), downsample=4)
    assert (len(series.values), series.sampling_rate) == (1000, 25)
    slow, fast = np.nanstd(series.values[50:-50], axis=0)
    assert slow == pytest.approx(0.5**0.5, rel=0.02) and fast < 0.01


def test_trials_are_cut_around_events_and_take_their_names():
    series = prepare(events="GO,stop", tmin=-0.1, tmax=0.5)
    assert series.labels[list(series.trial_starts)].tolist() == ["go", "stop", "go"]
    np.testing.assert_array_equal(series.values[60:120], NOISE[290:350])
    assert "1 more would reach past" in series.notes[-1]


def test_a_sample_in_two_trials_counts_once():
    assert prepare(events="*", tmax=2.5).outline().rows(0) == 948


def test_the_result_records_the_preparation(driven):
    prices = np.exp(0.01 * driven.cumsum())
    result = gccore.fit(
        prices, model="var", log=True, difference=1, channels=["x", "y"], truth=[("x", "y")]
    )
    assert (result.channels, pairs(result), result.metrics["f1"]) == (["x", "y"], [("x", "y")], 1)
    assert {"log": True, "difference": 1, "channels": ["x", "y"]}.items() <= result.settings.items()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"channels": "a,q"}, "the channels are 'a', 'b', 'c'"),
        ({"channels": "a"}, "needs 2 channels"),
        ({"log": True}, "above 0"),
        ({"start_time": 10}, "run from 0 s to 9.99 s"),
        ({"start_time": "2020-01-01"}, "no dates"),
        ({"stop_time": "soon"}, "no date"),
        ({"events": "halt", "tmax": 1}, "the events are 'go'"),
        ({"events": "go"}, "Set tmax"),
        ({"events": "go", "tmax": 800}, "in seconds"),
        ({"tmax": 1}, "Set events"),
        ({"downsample": 100}, "Too few rows"),
        ({"events": "go", "tmax": 1, "window": 200}, "longer than a trial"),
    ],
)
def test_what_cannot_work_is_refused_from_the_outline_alone(settings, cause):
    with pytest.raises(InputError, match=cause):
        check(Settings.parse(settings), RECORDING.outline(), None)


@pytest.mark.parametrize("model", ["auto", "var"])
def test_units_and_offsets_do_not_change_the_graph(driven, model):
    plain, scaled = (
        gccore.fit(each, model=model) for each in (driven, driven * [1e-13, 1e12, 1] + [0, 0, 1e8])
    )
    np.testing.assert_allclose(scaled.scores, plain.scores, atol=1e-3)
    assert pairs(scaled) == pairs(plain) == [("x", "y")]


@pytest.mark.parametrize("model", ["auto", "var"])
def test_average_referencing_makes_no_false_edges(model):
    rng = np.random.default_rng(100)
    values, weights = rng.normal(size=(2000, 8)), np.diag(rng.uniform(0.2, 0.8, 8))
    weights[1, 0] = 0.5
    for now, last in zip(values[1:], values, strict=False):
        now += weights @ last
    result = gccore.fit((values - values.mean(axis=1, keepdims=True)).round(3), model=model)
    assert pairs(result) == [("x0", "x1")]
    assert "sum to a constant" in " ".join(result.notes)


def test_each_channel_is_differenced_as_often_as_asked():
    values = prepare(difference="A,c:2").values
    np.testing.assert_allclose(values[1:, 0], np.diff(NOISE[:, 0]))
    np.testing.assert_array_equal(values[:, 1], NOISE[:, 1])
    np.testing.assert_allclose(values[2:, 2], np.diff(NOISE[:, 2], 2))
    np.testing.assert_array_equal(prepare(difference={"a": 1, "c": 2}).values, values)
    with pytest.raises(InputError, match="0, 1 or 2 times"):
        prepare(difference="a:3")


def test_counts_with_zeros_get_the_log_of_one_more():
    counts = np.random.default_rng(0).poisson([1, 50], (100, 2)) * 1.0
    series = prepare(Series(counts, ("rare", "common")), log=True)
    np.testing.assert_allclose(series.values, np.log(counts + np.array([1, 0])))
    assert "1 + x" in series.notes[-1] and "common" not in series.notes[-1]
    with pytest.raises(InputError, match="'rare' have others"):
        prepare(Series(counts / 2, ("rare", "common")), log=True)


@pytest.mark.parametrize(
    ("settings", "gains"),
    [
        ({"band_pass": "4-20"}, [0, 1, 0]),
        ({"band_pass": "-20 Hz"}, [1, 1, 0]),
        ({"band_pass": [4, 0]}, [0, 1, 1]),
        ({"notch": "10"}, [1, 0, 1]),
    ],
)
def test_filters_keep_what_they_should_and_use_no_later_sample(settings, gains):
    waves = np.sin(2 * np.pi * np.arange(1000)[:, None] / 100 * [1, 10, 40])
    series = Series(waves, ("a", "b", "c"), sampling_rate=100.0)
    values = prepare(series, **settings).values
    np.testing.assert_allclose(values[500:].std(axis=0) * 2**0.5, gains, atol=0.02)
    np.testing.assert_array_equal(prepare(series, stop_time=3, **settings).values, values[:300])
