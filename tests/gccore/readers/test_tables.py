"""Delimited text, as people save it."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gccore
from gccore import InputError
from gccore.base.limits import Limits
from gccore.readers.formats import delimited
from gccore.readers.tables import text

VALUES = np.random.default_rng(0).normal(size=(30, 3)).round(4)
NAMES = ("Größe", "b c", "T")


def lines(times=range(30), separator=",", name="time"):
    rows = [[name, *NAMES], *([time, *row] for time, row in zip(times, VALUES, strict=True))]
    return [separator.join(map(str, row)) for row in rows]


def untimed():
    return [line.partition(",")[2] for line in lines()]


def with_blanks(rows, *places):
    return [line for at, row in enumerate(rows) for line in ([""] * (at - 1 in places)) + [row]]


@pytest.fixture
def read(tmp_path):
    def read(rows, end="\n", saved_as="utf-8", **options):
        (tmp_path / "data.CSV").write_bytes(end.join([*rows, ""]).encode(saved_as))
        return gccore.read(tmp_path / "data.CSV", options)

    return read


def dates(form, step="D"):
    return lines(pd.date_range("2021-01-01", periods=30, freq=step).strftime(form), name="Date")


SAME = {
    "clean": lines(),
    "tabs": lines(separator="\t"),
    "pipes": lines(separator="|"),
    "spaces after commas": lines(separator=", "),
    "decimal commas": [line.replace(".", ",") for line in lines(separator=";")],
    "title": ["Study 4", "Subject,12", "", *lines()],
    "padded title": ["Study 4,,,", ",,,", *lines(), ",,,"],
    "units": [lines()[0], "s,mV,mV,mV", *lines()[1:]],
    "dashes for units": [lines()[0], "-,-,-,-", *lines()[1:]],
    "comments": ["# made by rig 2", *lines()],
    "commented header": ["# " + lines()[0], *lines()[1:]],
    "footnote": [*lines(), "", "Source: the lab"],
    "totals": [*lines(), "Total,1,2,3"],
    "empty columns": [f",{line},," for line in lines()],
    "stray empty row": with_blanks(lines(), 15),
    "stray empty row, no time": with_blanks(untimed(), 11),
    "double spaced": with_blanks(untimed(), *range(30)),
    "upper case": lines(name="TIME (s)"),
    "unnamed index": lines(name=""),
    "R row names": [untimed()[0], *lines(range(1, 31))[1:]],
    "newest first": [lines()[0], *lines()[:0:-1]],
    "iso dates": dates("%Y-%m-%d"),
    "day first": dates("%d/%m/%Y"),
    "day first, monthly": dates("%d.%m.%Y", "MS"),
    "month first, monthly": dates("%m/%d/%y", "MS"),
    "month names": dates("%d %b %Y"),
    "month and year": dates("%b-%y", "MS"),
    "compact dates": dates("%Y%m%d", "7D"),
    "market days": dates("%Y-%m-%d", "B"),
    "compact months": lines([200001 + at // 12 * 100 + at % 12 for at in range(30)], name=""),
    "year and week": lines([f"{at // 52},{at % 52 + 1}" for at in range(40, 70)], name="year,week"),
    "past midnight": lines(pd.date_range("23:50", periods=30, freq="min").strftime("%H:%M:%S")),
    "quarters": lines([f"{2000 + at // 4}-Q{at % 4 + 1}" for at in range(30)]),
    "year and quarter": lines([f"{at // 4},{at % 4 + 1}" for at in range(30)], name="year,quarter"),
    "codes below the names": [dates("%m/%d/%Y")[0], "Code:,5,5,2", *dates("%m/%d/%Y")[1:]],
    "a sum with no name": [*dates("%Y-%m-%d"), "", ",1,2,3"],
    "merged names above": ["Date,Prices,,Output", "," + untimed()[0], *dates("%Y-%m-%d")[1:]],
    "dates sorted as text": [dates("%d/%m/%Y", "3D")[0], *sorted(dates("%d/%m/%Y", "3D")[1:])],
    "year and month's name": ["Yr,Month," + untimed()[0], *dates("%Y,%b", "MS")[1:]],
    **{
        f"newest first, {times[0]}": [lines(name="date")[0], *lines(times)[:0:-1]]
        for times in (
            pd.date_range("2020-09-07", periods=30, freq="7D").strftime("%G-W%V"),
            pd.date_range("2020-01-01", periods=30, freq="MS").strftime("%Y年%m月"),
            pd.date_range("2020-01-01", periods=30, freq="MS").strftime("%Y.%m"),
            [f"{year}/{(year + 1) % 100:02}" for year in range(1990, 2020)],
            [f"{2000 + at // 2}-S{at % 2 + 1}" for at in range(30)],
            [f"{1990 + at // 4}:{at % 4 + 1}" for at in range(30)],
            [f"{1990 + at // 4}.{at % 4 + 1}" for at in range(30)],
            [f"Week {at}" for at in range(30)],
        )
    },
    "date and time": ["Date,Time," + untimed()[0], *dates("%d/%m/%Y,%H.%M.%S", "h")[1:]],
}


@pytest.mark.parametrize("form", SAME)
def test_every_way_of_saving_gives_the_same_series(read, form):
    series = read(SAME[form])
    assert (series.channels, series.trial_starts, series.gaps) == (NAMES, (0,), ())
    np.testing.assert_array_equal(series.values, VALUES)


@pytest.mark.parametrize("saved_as", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_encodings_and_line_ends(read, saved_as, end):
    assert read(lines(), end, saved_as).channels == NAMES


@given(
    seed=st.integers(0, 10**6),
    columns=st.integers(2, 6),
    scale=st.sampled_from([1e-13, 1.0, 1e12]),
    separator=st.sampled_from(",;\t "),
)
def test_numbers_come_back_exactly(tmp_path_factory, seed, columns, scale, separator):
    values = scale * np.random.default_rng(seed).normal(size=(25, columns))
    path = tmp_path_factory.mktemp("numbers") / "data.txt"
    np.savetxt(path, values, delimiter=separator)
    np.testing.assert_array_equal(gccore.read(path).values, values)


@pytest.mark.parametrize(
    "rows",
    [
        lines([*range(10)] * 3),
        with_blanks(lines([*range(10)] * 3), 10, 20),
        with_blanks(lines(), 10, 20),
        with_blanks(untimed(), 10, 20),
        lines(np.repeat(["u", "v", "w"], 10), name="Trial"),
        lines(np.repeat(["m1", "m2", "m3"], 10), name="mouse"),
        lines(np.repeat([1, 2, 3], 10), name="take"),
        lines(np.repeat(["u,1", "u,2", "v,1"], 10), name="subject,trial_num"),
    ],
)
def test_trials(read, rows):
    series = read(rows)
    assert (series.channels, series.trial_starts) == (NAMES, (0, 10, 20))


def test_a_panel_sorted_by_time_is_put_in_order_of_trial(read):
    series = read(lines([f"{at // 2},{'uv'[at % 2]}" for at in range(30)], name="year,firm"))
    assert series.trial_starts == (0, 15)
    np.testing.assert_array_equal(series.values[:15], VALUES[::2])


def test_a_jump_in_time_is_a_gap(read):
    series = read(lines(np.r_[0:12, 20:38] / 100))
    assert (series.trial_starts, series.gaps, series.sampling_rate) == ((0,), (12,), 100)


@pytest.mark.parametrize("mark", ["", "NA", "nan", "#N/A", "inf", "-999"])
def test_missing_values(read, mark):
    rows = lines()
    rows[5], rows[9] = f"4,1,{mark},2", f"8,1,{mark},2"
    series = read(rows)
    assert np.argwhere(np.isnan(series.values)).tolist() == [[4, 1], [8, 1]]
    assert "2 of 30 samples have a missing value" in series.notes[-1]


def test_useless_channels_are_left_out_by_name():
    frame = pd.DataFrame(VALUES, columns=[*"abc"]).assign(flat=0.1, copy=VALUES[:, 0], gone=np.nan)
    series = gccore.read(frame)
    assert series.channels == ("a", "b", "c")
    assert series.notes == (
        "Left out, as mostly missing: 'gone'.",
        "Left out, as constant: 'flat'.",
        "Left out, as copies: 'copy = a'.",
    )


def test_options_choose_channels_and_axes(read):
    assert read(lines(), channels="t,B C").channels == ("T", "b c")
    assert read(lines(), exclude="T").channels == NAMES[:2]
    across = [" ".join(map(str, column)) for column in VALUES.T]
    np.testing.assert_array_equal(read(across, axes="channels,time").values, VALUES)


def test_numbered_columns_are_a_header(read):
    for rows in (["0,1,2", *untimed()[1:]], [",0,1,2", *lines()[1:]]):
        assert (read(rows).channels, len(read(rows).values)) == (("0", "1", "2"), 30)


def test_names_on_two_levels_are_joined_and_a_unit_of_time_is_heeded(read):
    assert read(["part,nose,,tail", "axis,x,y,x", *lines()[1:]]).channels == (
        "nose x",
        "nose y",
        "tail x",
    )
    assert read([lines()[0], "ms,uV,uV,uV", *lines(range(0, 120, 4))[1:]]).sampling_rate == 250


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([], "empty"),
        (["", " "], "empty"),
        (["Dear colleague,", "here is the file.", "Best wishes"], "no table of numbers"),
        (["a,b,c"], "no rows of numbers"),
        (["\0\1\2" * 50], "not text"),
        ([*lines()[:9], "8,1,oops,2", *lines()[10:]], "Line 10, column 'b c': 'oops'"),
        ([*lines(), "30,1,2,3,4"], "Line 32 has 5 values"),
        (["a,a,b", *untimed()[1:]], "More than one channel is named 'a'"),
        (["a;b", *["1.234;567", "987;1.111"] * 5], "decimal"),
        (
            lines([f"term {chr(97 + at % 26)}{'i' * at}" for at in range(30)], name="date"),
            "order of the rows",
        ),
        (lines([f"g{at}" for at in range(30)], name="Gene"), "axes=channels,time"),
        (["a;b", *["1,234;5,678", "2,345;1,111"] * 5], "decimal"),
        (lines(np.random.default_rng(0).permutation(30)), "not in order"),
        (lines(np.arange(30) // 3), "share their 'time'"),
        ([" ".join(map(str, column)) for column in VALUES.T], "axes=channels,time"),
        (["a,b", *(f"{value},1" for value in VALUES[:, 0])], "constant: 'b'"),
        (
            ["trial,a,b", *(f"{at // 10},{at // 10},{at // 10 % 2}" for at in range(40))],
            "No channel changes",
        ),
    ],
)
def test_a_refusal_names_the_cause(read, rows, cause):
    with pytest.raises(InputError, match=cause):
        read(rows)


def test_limits():
    with pytest.raises(InputError, match="limit is 2"):
        gccore.read(pd.DataFrame(VALUES), limits=Limits(channels=2))
    with pytest.raises(InputError, match="more than 50 values"):
        gccore.read(pd.DataFrame(VALUES), limits=Limits(values=50))


def test_dream3(shared):
    series = gccore.read(shared / "dream3" / "InSilicoSize100-Yeast1-trajectories.tsv")
    assert series.values.shape == (966, 100)
    assert series.trial_starts == tuple(range(0, 966, 21))


def test_a_name_alone_does_not_take_a_channel_away():
    counts = np.random.default_rng(0).poisson(2, size=60)
    series = gccore.read(pd.DataFrame({"Run": counts, "s": np.arange(60) == 30, "T": counts**2}))
    assert (series.channels, series.trial_starts) == (("Run", "s", "T"), (0,))


def test_numbers_far_above_the_counts_are_a_header(read):
    counts = np.random.default_rng(0).poisson(3, size=(30, 2))
    assert read(["101,205", *(f"{a},{b}" for a, b in counts)]).channels == ("101", "205")


def test_a_lone_code_for_missing_far_from_the_data_is_missing(read):
    assert np.isnan(read([*lines(), "30,1,-999,2"]).values[30, 1])


def across(first, times, flag=""):
    rows = [
        [first, *times],
        *([name, *column] for name, column in zip(NAMES, VALUES.T, strict=True)),
    ]
    return [",".join(f"{cell}{flag * bool(at)}" for at, cell in enumerate(row)) for row in rows]


def long_form(header, line):
    return [
        header,
        *(
            line.format(t=t, name=name, v=VALUES[t, at])
            for at, name in enumerate(NAMES)
            for t in range(30)
        ),
    ]


RESHAPED = {
    "years across": across("Country", range(1990, 2020)),
    "with flags and notes": ["GDP,1", *across("TIME", range(1990, 2020), ","), "", "p,provisional"],
    "as the World Bank's": across("Name", [f"{year} [YR{year}]" for year in range(1990, 2020)]),
    "dates across": across("", pd.date_range("2021-01-01", periods=30).strftime("%d/%m/%Y")),
    "hours across": across("gene", [f"{2 * at}h" for at in range(30)]),
    "flags in the cells": [across("geo", range(1990, 2020))[0], *across("", range(30), " p")[1:]],
    "long, with errors": long_form("time,variable,value,se", "{t},{name},{v},0.{t}1"),
    "a frame on its side": across("", range(30)),
    "long": long_form("time,variable,value", "{t},{name},{v}"),
    "long, with a unit": long_form("Country,Unit,Year,GDP", "{name},EUR,{t},{v}"),
    "long, with no time": long_form("gene,level", "{name},{v}"),
}


@pytest.mark.parametrize("form", RESHAPED)
def test_series_in_rows_or_in_long_form(read, form):
    series = read(RESHAPED[form])
    assert (series.channels, series.trial_starts, series.gaps) == (NAMES, (0,), ())
    np.testing.assert_array_equal(series.values, VALUES)
    assert read(RESHAPED[form], exclude="T").channels == NAMES[:2]


def test_named_rows_with_no_times_ask_which_way_they_run(read):
    rows = across("id", [f"V{at}" for at in range(30)])
    with pytest.raises(InputError, match="axes=channels,time"):
        read(rows)
    np.testing.assert_array_equal(read(rows, axes="channels,time").values, VALUES)


def test_a_long_panel_asks_which_column_names_the_channels(read):
    rows = [
        *long_form("firm,what,year,v", "u,{name},{t},{v}"),
        *long_form("", "v,{name},{t},{v}")[1:],
    ]
    with pytest.raises(InputError, match="option variable: 'what', 'firm'"):
        read(rows)
    series = read(rows, variable="what")
    assert (series.channels, series.trial_starts) == (NAMES, (0, 30))


def test_a_recorders_counter_and_jittering_clock_make_no_trials_or_gaps(read):
    rng = np.random.default_rng(0)
    clock = np.sort(np.arange(600) * 4 + rng.integers(0, 5, 600))
    rows = [
        f"{at % 256},{a},{b},0,0,{7 * (at == 99)},{1.6e12 + clock[at]:.0f}"
        for at, (a, b) in enumerate(rng.normal(size=(600, 2)))
    ]
    series = read(["%Sample Rate = 250 Hz", "Sample Index,a,b,Spare,Spare,Marker,Timestamp", *rows])
    assert (series.channels, series.trial_starts, series.gaps) == (("a", "b"), (0,), ())
    assert (series.sampling_rate, series.events) == (250, ((99, "7"),))


def test_zeros_before_a_channel_was_recorded_are_missing_but_not_before_a_stimulus():
    values, begun = np.random.default_rng(0).lognormal(size=(300, 2)), np.arange(300) >= 80
    series = gccore.read(
        pd.DataFrame(
            {
                "price": values[:, 0],
                "volume": values[:, 1] * begun,
                "dose": 5.0 * (np.arange(300) > 150),
            }
        )
    )
    assert np.isnan(series.values).sum(axis=0).tolist() == [0, 80, 0]


@pytest.mark.parametrize("form", [*SAME, "trials", "missing", "commented out"])
def test_pyarrow_reads_the_later_lines_as_the_first_are_read(read, monkeypatch, form):
    rows = (
        SAME.get(form)
        or {
            "trials": [*with_blanks(untimed(), 20), untimed()[0], *untimed()[1:11]],
            "missing": [*lines()[:25], "24,NA,,#N/A", "NA,NA,NA,NA", *lines()[27:]],
            "commented out": [
                *SAME["iso dates"][:25],
                "#" + SAME["iso dates"][25],
                *SAME["iso dates"][26:],
            ],
        }[form]
    )
    whole = read(rows)
    monkeypatch.setattr(text, "HEAD_LINES", 20)
    monkeypatch.setattr(delimited, "SMALLEST_BYTES", 40)
    series = read(rows)
    np.testing.assert_array_equal(series.values, whole.values)
    assert (series.digest(), series.notes) == (whole.digest(), whole.notes)


def test_a_fault_far_down_a_file_is_found_by_its_line(read):
    rows = [f"{at},{at * at % 7},{at**3 % 11}" for at in range(50_000)]
    with pytest.raises(InputError, match="Line 40003, column 'b': 'oops'"):
        read(["time,a,b", "", *rows[:40_000], "40000,1,oops", *rows[40_001:]])


@pytest.mark.parametrize("per_second", [1, 1000])
def test_with_a_rate_times_are_seconds_from_the_time_column_s_origin(read, per_second):
    seconds = np.arange(-10, 20) / 100
    rows = lines((seconds * per_second).round(2))
    assert read(["# Sample rate: 100 Hz", *rows]).times == pytest.approx(seconds)
    assert read(rows, sampling_rate=100).times == pytest.approx(seconds)
    assert read(rows, sampling_rate=40).times is None
