"""Tables that are not a column for each channel, or that hold more than their data."""

import calendar

import numpy as np
import pandas as pd
import pytest

import gccore
from gccore import InputError

RNG = np.random.default_rng(0)
VALUES = RNG.normal(size=(60, 3)).round(3)
MONTHS = pd.date_range("1990", periods=60, freq="MS")


def read(tmp_path, text, name="a.txt", **options):
    (tmp_path / name).write_text(text)
    return gccore.read(tmp_path / name, options)


def lines(rows, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    "above, names",
    [
        ("/*one two, three\nfour five six\n*/\n<1970 M1>\na b c\n", "abc"),
        ("#101\t#102\t#201\n", ["101", "102", "201"]),
        ("A title of six words here\n\na b c\n", "abc"),
    ],
)
@pytest.mark.parametrize("name", ["a.dat", "a.sta42"])
def test_names_are_the_row_that_is_as_wide_as_the_table(tmp_path, above, names, name):
    series = read(tmp_path, above + lines(VALUES, "\t" if "\t" in above else "   "), name)
    assert series.channels == tuple(names) and np.array_equal(series.values, VALUES)


@pytest.mark.parametrize("mark", ["***", "MM", "M", "n.d.", "(D)", "x", "////", "-NaN", ".a"])
def test_a_customary_mark_is_missing(tmp_path, mark):
    rows = VALUES.astype(object)
    rows[[3, 40], 1] = mark
    assert np.isnan(read(tmp_path, "a,b,c\n" + lines(rows, ",")).values).sum() == 2


def test_dates_on_top_make_each_row_a_channel(tmp_path):
    days = [f"{it.month}/{it.day}/{it.year}" for it in pd.date_range("2020-02-01", periods=60)]
    places = [["", "A", 1.5, 2], ["North", "B", 3, 4], ["South", "B", 5, 6]]
    text = lines(
        [
            ["Province", "Country", "Lat", "Long", *days],
            *([*it, *row] for it, row in zip(places, VALUES.T, strict=True)),
        ],
        ",",
    )
    series = read(tmp_path, text)
    assert series.channels == ("A", "North B", "South B") and series.dated
    np.testing.assert_array_equal(series.values, VALUES)


def test_electrodes_are_not_times(tmp_path):
    names = ["time", "Fp1", "F7", "F3", "T3", "C3", "T4", "T5", "P3", "T6", "O1", "event"]
    rows = [[at / 100, *RNG.normal(size=10), "go" * (at == 5)] for at in range(50)]
    assert read(tmp_path, lines([names, *rows], ",")).channels == tuple(names[1:-1])


def test_named_rows_with_no_clock_are_in_doubt(tmp_path):
    text = lines(
        [["", "2-D0", "2-D1", "3-D0"], *([f"ASV_{at}", *row] for at, row in enumerate(VALUES))],
        "\t",
    )
    with pytest.raises(InputError, match="axes=channels,time"):
        read(tmp_path, text)
    assert read(tmp_path, text, axes="time,channels").values.shape == (60, 3)
    assert read(tmp_path, text.replace("ASV_", "Sample ")).values.shape == (60, 3)


@pytest.mark.parametrize(
    "above, below",
    [
        (lines([["YEAR", *map(str.upper, calendar.month_abbr[1:]), "Annual"]]), ""),
        (" 1990 2004\n", " -99.99\n An index\n"),
    ],
)
def test_a_year_by_month_grid_is_one_series(tmp_path, above, below):
    grid = VALUES.T.reshape(15, 12)
    rows = [[1990 + at, *row, *[row.mean().round(3)] * (not below)] for at, row in enumerate(grid)]
    series = read(tmp_path, above + lines(rows) + below, "nino.data")
    assert series.channels == ("nino",) and series.dated and not series.gaps
    np.testing.assert_array_equal(series.values[:, 0], grid.ravel())
    with pytest.raises(InputError, match="joined by date"):
        gccore.fit(series)


def test_whatever_repeats_the_date_is_no_channel(tmp_path):
    decimal = (MONTHS.year + (MONTHS.month - 0.5) / 12).to_numpy().round(4)
    days = np.where(np.arange(60) < 9, -1, RNG.integers(20, 31, 60))
    series = read(
        tmp_path, lines(zip(MONTHS.year, MONTHS.month, decimal, *VALUES.T, days, strict=True))
    )
    assert series.values.shape == (60, 4) and series.dated and np.isnan(series.values).sum() == 9
    assert read(tmp_path, lines(zip(decimal, *VALUES.T, strict=True))).values.shape == (60, 3)
    when = pd.date_range("2016-03-01 23:30", periods=60, freq="min")
    parts = [
        when.year,
        when.day_of_year,
        when.month,
        when.day,
        when.hour,
        when.minute,
        (when.hour + when.minute / 60).round(3),
    ]
    series = read(
        tmp_path, " Somewhere\n 40.1 100.2 1500 m\n" + lines(zip(*parts, *VALUES.T, strict=True))
    )
    assert series.values.shape == (60, 3) and series.sampling_rate == pytest.approx(
        1 / 60, rel=1e-4
    )


@pytest.mark.parametrize("digits", [0, 1, 12])
def test_a_channel_in_other_units_is_left_out(digits):
    celsius = (15 + 7 * RNG.normal(size=300)).round(1)
    frame = pd.DataFrame({"C": celsius, "near": celsius + 0.5 * RNG.normal(size=300)})
    series = gccore.read(frame.assign(F=(1.8 * celsius + 32).round(digits)))
    assert series.channels == ("C", "near") and "'F = C'" in series.notes[0]


def test_dated_files_with_different_channels_are_joined(tmp_path):
    ends = MONTHS + pd.offsets.MonthEnd(0)
    for name, dates, column in (("GDP", MONTHS, 0), ("CPI", ends[10:], 1), ("M2", MONTHS[:50], 2)):
        pd.DataFrame({"observation_date": dates, name: VALUES[: len(dates), column]}).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    series = gccore.read(tmp_path)
    assert series.channels == ("CPI", "GDP", "M2") and series.values.shape == (60, 3)
    np.testing.assert_array_equal(series.values[10], [VALUES[0, 1], *VALUES[10, [0, 2]]])
    pd.DataFrame({"date": MONTHS[::3], "Q": VALUES[::3, 0]}).to_csv(tmp_path / "Q.csv", index=False)
    with pytest.raises(InputError, match=r"steps differ.*Q\.csv"):
        gccore.read(tmp_path)
    listed = gccore.read(
        [pd.Series(VALUES[:, 0], MONTHS, name="a"), pd.Series(VALUES[5:, 1], MONTHS[5:])]
    )
    assert listed.channels == ("a", "x1") and np.isnan(listed.values).sum() == 5


@pytest.mark.parametrize("separator", [",", "  "])
def test_long_rows_are_read_whole(tmp_path, separator):
    values = RNG.normal(size=(3, 12_000)).round(5)
    rows = [
        ["time", *range(12_000)],
        *([name, *row] for name, row in zip("abc", values, strict=True)),
    ]
    series = read(tmp_path, lines(rows, separator))
    assert series.channels == ("a", "b", "c") and np.array_equal(series.values.T, values)


def test_padded_columns_past_the_first_lines_are_read_alike(tmp_path):
    values = RNG.normal(size=(3000, 3)).round(3)
    text = "   a     b     c\r\n" + "".join(f"{a:9}\t{b:9}{c:9}  \r\n" for a, b, c in values)
    np.testing.assert_array_equal(read(tmp_path, text.replace("\t", " ")).values, values)
