"""Times that a file spells in a way that is easy to take for something else."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import gccore
from gccore import InputError
from tests.gccore.readers.formats import cell

VALUES = np.random.default_rng(0).normal(size=(200, 3)).round(3)
NAMES = ("a", "b", "c")


@pytest.fixture
def read(tmp_path):
    def read(dates, form, header="date,a,b,c\n", **options):
        rows = zip(dates.strftime(form), VALUES, strict=False)
        text = "".join(f"{date},{a},{b},{c}\n" for date, (a, b, c) in rows)
        (tmp_path / "a.csv").write_text(header + text)
        return gccore.read(tmp_path / "a.csv", options)

    return read


def seconds(dates):
    return [date.timestamp() for date in dates]


@pytest.mark.parametrize("form", ["%y/%m/%d", "%a %y-%b-%d", "%d.%m.%y", "%m/%d/%y", "%d/%m/%Y"])
@pytest.mark.parametrize("step", ["D", "B", "W", "MS", "h"])
def test_the_order_of_a_dates_parts_is_the_one_that_gives_a_regular_clock(read, form, step):
    dates = pd.date_range("2003-01-10", periods=200, freq=step)
    series = read(dates, form + " %I:%M %p" * (step == "h"))
    assert series.times.tolist() == seconds(dates) and not series.gaps
    np.testing.assert_array_equal(series.values, VALUES)


def test_dates_at_irregular_steps_keep_the_order_of_their_rows(read):
    days = np.random.default_rng(0).integers(3, 30, 200).cumsum()
    dates = pd.Timestamp("2005-03-01") + pd.to_timedelta(days, "D")
    for form in ("%y/%m/%d", "%d/%m/%y"):
        assert read(dates, form).times.tolist() == seconds(dates)


def test_two_regular_clocks_are_asked_about(read):
    days = pd.date_range("2023-01-01", periods=28)
    with pytest.raises(InputError, match="ymd for 2023-01-01, or date_order=dmy for 2001-01-23"):
        read(days, "%y/%m/%d")
    assert read(days, "%y/%m/%d", date_order="ymd").times.tolist() == seconds(days)
    with pytest.raises(InputError, match="not in the order mdy"):
        read(days, "%y/%m/%d", date_order="mdy")


def test_a_log_of_a_few_days_is_not_spread_over_years(read):
    dates = pd.date_range("2023-01-10", periods=72, freq="h")
    series = read(dates, "%y/%m/%d,%H:%M", "date,time,a,b,c\n")
    assert series.times.tolist() == seconds(dates) and "date_order=dmy" in series.notes[-1]


@pytest.mark.parametrize(
    ("header", "form", "step"),
    [
        ("", "115,%Y,%j,%H%M", "30min"),
        ("", "%Y,%j,%H%M,%S", "15s"),
        ("", "%Y,%m,%d,%H%M", "10min"),
        ("Year,Day,Hour_Minute,a,b,c\n", "%Y,%j,%H%M", "h"),
    ],
)
def test_a_loggers_day_and_time_of_day_are_no_channels(read, header, form, step):
    dates = pd.date_range("2022-03-01 00:30", periods=200, freq=step)
    series = read(dates, form, header)
    assert series.times.tolist() == seconds(dates)
    np.testing.assert_array_equal(series.values, VALUES)


@pytest.mark.parametrize("layout", ["a matrix for each channel", "one array", "a cell of trials"])
@pytest.mark.parametrize(
    "more", [{"t": np.arange(-10, 40) / 200}, {"t": np.arange(-50, 200, 5), "fs": 200}]
)
def test_a_vector_of_times_gives_the_rate_of_trials(tmp_path, layout, more):
    trials = VALUES.reshape(4, 50, 3)
    variables = {
        "a matrix for each channel": dict(zip(NAMES, trials.transpose(2, 0, 1), strict=True)),
        "one array": {"data": trials, "labels": cell(NAMES)},
        "a cell of trials": {"data": cell(list(trials))},
    }[layout]
    savemat(tmp_path / "a.mat", variables | more)
    series = gccore.read(tmp_path / "a.mat")
    assert (series.sampling_rate, series.trial_starts) == (200, (0, 50, 100, 150))
    np.testing.assert_allclose(series.times, np.tile(np.arange(-10, 40) / 200, 4))
