"""Real values that look like a mark for missing, a count of trials, a total or a clock."""

import numpy as np
import pandas as pd
import pytest

import gccore

ROWS = 600  # more than the first lines, which are parsed apart from the rest
VALUES = np.random.default_rng(0).normal(size=(ROWS, 2)).round(3)
FRAME = pd.DataFrame(VALUES, columns=["a", "b"])
DAYS = pd.date_range("2020-01-22", periods=ROWS)


@pytest.fixture(params=["csv", "parquet"])
def read(request, tmp_path):
    def read(frame, **options):
        getattr(frame, f"to_{request.param}")(path := tmp_path / f"a.{request.param}", index=False)
        return gccore.read(path, options)

    return read


@pytest.mark.parametrize(
    "names",
    [
        ["none", "drug"],
        ["drug", "None"],
        ["wt", "null"],
        ["HFD", "ND"],
        ["+", "-"],
        ["10", "none"],
        ["none"],
    ],
)
def test_a_condition_may_be_named_like_a_missing_value(read, names):
    labels = np.repeat(names, ROWS // len(names))
    assert read(FRAME.assign(condition=labels)).labels.tolist() == labels.tolist()
    assert read(FRAME.assign(arm=labels), label="arm").labels.tolist() == labels.tolist()


def test_such_words_are_still_missing_where_nothing_is_so_named(read):
    labels = np.repeat(["EO", "NA", "-", "EC", "none", "EC"], 100)
    cells = np.where(np.arange(ROWS) % 100, VALUES[:, 0].astype(str), "none")
    event = np.where(np.arange(ROWS) == 7, "go", "none")
    frame = FRAME.assign(a=cells, label=labels, event=event)
    series = read(frame)
    assert series.labels[::100].tolist() == ["EO", "", "", "EC", "none", "EC"]
    assert np.isnan(series.values).sum() == 6 and series.events == ((7, "go"),)
    assert read(frame, missing="none").outline().classes == ["EC", "EO"]


@pytest.mark.parametrize("names", [["NA", "ZA"], ["Na", "K"], ["NO", "SE"], ["min", "max"]])
def test_a_name_in_a_long_table_is_no_hole_and_no_total(read, names):
    long = {"name": np.repeat(names, ROWS), "date": [*DAYS] * 2, "value": VALUES.T.ravel()}
    series = read(pd.DataFrame(long))
    assert series.channels == tuple(names)
    np.testing.assert_array_equal(series.values, VALUES)


def test_zeros_before_an_epidemic_or_a_machines_start_are_values():
    days = np.arange(ROWS)
    cases = np.where(days < 80, 0, 1 + np.random.default_rng(0).poisson(days * 3))
    frame = FRAME.assign(cases=cases, power=np.where(days < 60, 0, 50 + VALUES[::-1, 0]))
    frame["tumour volume"] = np.maximum(days - 70, 0) ** 1.5
    np.testing.assert_array_equal(gccore.read(frame).values, frame)


@pytest.mark.parametrize(("level", "value"), [(900, 999), (1030, 999.9), (80, 99), (-70, -99)])
def test_nines_within_reach_of_the_other_values_are_a_value(level, value):
    values = level + 2 * VALUES
    values[[5, 50], 0] = value
    series = gccore.read(values)
    np.testing.assert_array_equal(series.values, values)
    assert np.isnan(gccore.read(values, {"missing": str(value)}).values).sum() == 2


def test_a_code_that_may_be_a_value_is_named():
    values = 900 + VALUES
    values[5, 0] = 999
    assert "missing=999" in gccore.read(values).notes[0]


@pytest.mark.parametrize("across", [False, True])
def test_a_small_countrys_running_total_does_not_name_the_trials(read, across):
    rates = {"Large": 50, "Medium": 5, "Small": 0.02, "Tiny": 0.008}
    draws = np.random.default_rng(0).binomial(100, np.array([*rates.values()]) / 100, (ROWS, 4))
    draws[:, 2:] = draws[:, 2:] > 0
    totals = pd.DataFrame(draws.cumsum(axis=0), DAYS.strftime("%Y-%m-%d"), [*rates])
    series = read((totals.T if across else totals).reset_index())
    assert (series.channels, series.trial_starts) == ((*rates,), (0,))
    np.testing.assert_array_equal(series.values, totals)


def test_a_count_of_unequal_blocks_names_the_trials_if_time_starts_again_with_it(read):
    lengths = [100, 300, 200]
    time = np.concatenate([*map(np.arange, lengths)])
    series = read(FRAME.assign(take=np.repeat([1, 2, 3], lengths), time=time))
    assert (series.channels, series.trial_starts) == (("a", "b"), (0, 100, 400))


def test_hours_worked_and_a_count_named_h_are_channels(read):
    hours = 100 + (0.7 + VALUES[:120, 0]).cumsum()
    hits = np.random.default_rng(0).integers(0, 20, 120)
    series = read(FRAME[:120].assign(date=DAYS[:120], hours=hours, H=hits))
    assert (series.channels, series.gaps) == (("a", "b", "hours", "H"), ())


def test_a_first_row_with_a_typo_is_refused_and_not_taken_for_a_header(read):
    cells = VALUES[:60, 0].astype(str)
    cells[0] = "about 1"
    frame = FRAME[:60].assign(a=cells, c=VALUES[60:120, 0], label=np.repeat(["none", "drug"], 30))
    with pytest.raises(gccore.InputError, match="'about 1' is not a number"):
        read(frame)
