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
    pd.DataFrame({"date": MONTHS[::3], "Q": VALUES[::-3, 0]}).to_csv(
        tmp_path / "Q.csv", index=False
    )
    assert gccore.read(tmp_path).slower == {"Q": pytest.approx(3, rel=0.05)}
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


def test_files_in_two_zones_are_joined_by_the_instant(tmp_path):
    hours = pd.date_range("2020", periods=60, freq="h", tz="UTC")
    for at, (name, zone) in enumerate({"x": "UTC", "y": "Etc/GMT+5"}.items()):
        pd.Series(VALUES[:, at], hours.tz_convert(zone), name=name).to_csv(tmp_path / f"{name}.csv")
    assert np.array_equal(gccore.read(tmp_path).values, VALUES[:, :2])
    pd.Series(VALUES[:, 2], hours.tz_localize(None), name="z").to_csv(tmp_path / "z.csv")
    with pytest.raises(InputError, match="have no zone"):
        gccore.read(tmp_path)


def test_yearly_files_are_joined_and_a_count_beside_the_year_is_no_part_of_a_date(tmp_path):
    counts = RNG.integers(1, 13, 60)
    for name, values in (("storms", counts), ("warmth", VALUES[:, 0])):
        pd.DataFrame({"Year": range(1950, 2010), name: values}).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    assert np.array_equal(gccore.read(tmp_path).values, np.c_[counts, VALUES[:, 0]])


def test_series_dated_by_a_months_end_its_start_or_its_period_are_matched():
    indexes = MONTHS, MONTHS + pd.offsets.MonthEnd(), MONTHS.to_period()
    given = {name: pd.Series(*it) for name, *it in zip("abc", VALUES.T, indexes, strict=True)}
    assert np.array_equal(gccore.read(given).values, VALUES)


@pytest.mark.parametrize("code", [99.0, 99.99, 9999.9, float(np.float32(999.9)), 9.969e36])
def test_a_code_of_nines_or_a_huge_fill_is_missing(code):
    values = VALUES.copy()
    values[[5, 20], 1] = code
    assert np.argwhere(np.isnan(gccore.read(values).values)).tolist() == [[5, 1], [20, 1]]


def test_ages_before_the_present_are_read_from_the_oldest(tmp_path):
    series = read(tmp_path, "age_calBP a b c\n" + lines(np.c_[100 * np.arange(60), VALUES]))
    assert np.array_equal(series.values, VALUES[::-1])


def test_years_of_two_digits_keep_their_order(tmp_path):
    dates = [f"1/1/{year % 100:02}" for year in range(1950, 2010)]
    series = read(tmp_path, "Date a b c\n" + lines(zip(dates, *VALUES.T, strict=True)))
    assert np.array_equal(series.values, VALUES) and series.times[0] < 0


def test_the_means_of_years_below_the_months_are_passed_over(tmp_path):
    stamps = [*MONTHS[:55].strftime("%Y%m"), *range(1990, 1995)]
    series = read(tmp_path, ",a,b,c\n" + lines(zip(stamps, *VALUES.T, strict=True), ","))
    assert np.array_equal(series.values, VALUES[:55]) and len(series.trial_starts) == 1


@pytest.mark.parametrize(
    ("names", "first"),
    [
        ("Ene Feb Mar Abr May Jun Jul Ago Sep Oct Nov Dic", "1990-01"),
        ("Oct Nov Dec Jan Feb Mar Apr May Jun Jul Aug Sep", "1989-10"),
    ],
)
def test_a_grid_may_have_another_language_or_first_month(tmp_path, names, first):
    series = read(
        tmp_path, f"Year {names}\n" + lines(np.c_[1990:1995, VALUES[:, 0].reshape(5, 12)])
    )
    assert np.array_equal(series.values, VALUES[:, :1])
    assert series.times[0] == pd.Timestamp(first).timestamp()


def test_columns_that_name_a_time_and_a_replicate_give_trials_at_real_steps(tmp_path):
    names = [f"{time}_rep{at}" for time in ("0min", "30min", "1h", "4h", "1d") for at in (1, 2, 3)]
    rows = [["gene", *names], *([name, *it] for name, it in zip("abc", VALUES[:15].T, strict=True))]
    series = read(tmp_path, lines(rows, "\t"))
    assert series.uneven and series.times.tolist() == [0, 0.5, 1, 4, 24] * 3
    assert np.array_equal(series.values[5:10], VALUES[1:15:3])


def test_a_copy_that_is_rounded_to_three_digits_is_left_out():
    flow = np.exp(6 + RNG.normal(size=200))
    rounded = [[float(f"{value:.3g}") for value in it] for it in (flow, flow * 0.0283)]
    assert gccore.read(np.c_[*rounded, RNG.normal(size=200)]).channels == ("x0", "x2")


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
@pytest.mark.parametrize(
    ("above", "names"),
    [
        (
            ["A survey,,,", ",Mean,,", ",Water,Wind,Air", "Date,Level,Speed,Pressure"],
            ("Mean Water Level", "Wind Speed", "Air Pressure"),
        ),
        (
            [",Water,Air,Air", "Date,Level,Heat,Pressure", ",m,°C,hPa"],
            ("Water Level", "Air Heat", "Air Pressure"),
        ),
        (
            [",Mean,,", ",Water,,Air", "Date,Level,Rain,Pressure"],
            ("Mean Water Level", "Rain", "Air Pressure"),
        ),
        ([",Level,Speed,Pressure", "Date,m,m/s,hPa"], ("Level", "Speed", "Pressure")),
        ([",Prices,,Output", "Date,Food,Fuel,Steel"], ("Food", "Fuel", "Steel")),
    ],
)
def test_a_name_may_run_down_over_several_rows(tmp_path, ending, above, names):
    rows = [row.split(",") for row in above] + [*zip(MONTHS.date, *VALUES.T, strict=True)]
    save = getattr(pd.DataFrame(rows), {"csv": "to_csv", "xlsx": "to_excel"}[ending])
    save(tmp_path / f"a.{ending}", header=False, index=False)
    series = gccore.read(tmp_path / f"a.{ending}")
    assert series.channels == names and np.array_equal(series.values, VALUES)
