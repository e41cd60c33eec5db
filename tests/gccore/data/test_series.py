from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gccore import Series
from gccore.data.lagged import Standardised, split_in_blocks
from gccore.data.notes import SeriesNote
from gccore.data.series import Span

PLACES = st.sets(st.integers(1, 59), max_size=5)


@given(starts=PLACES, gaps=PLACES, missing=PLACES, lag=st.integers(1, 6))
def test_a_row_never_crosses_a_trial_a_gap_or_a_missing_value(starts, gaps, missing, lag):
    values = np.random.default_rng(0).normal(size=(60, 2))
    values[list(missing), 1] = np.nan
    series = Series(values, ("a", "b"), (0, *sorted(starts)), tuple(sorted(gaps)))
    expected = [
        now
        for now in range(lag, 60)
        if not missing & set(range(now - lag, now + 1))
        and not (starts | gaps) & set(range(now - lag + 1, now + 1))
    ]
    assert Standardised(series).lagged(lag).rows.tolist() == expected
    assert series.outline().rows(lag) == len(expected)


def split(series):
    return split_in_blocks(series, Standardised(series).lagged(2).rows)


def test_whole_trials_are_held_out():
    values = np.random.default_rng(0).normal(size=(200, 2))
    training, held_out = split(Series(values, ("a", "b"), tuple(range(0, 200, 20))))
    assert len(set(held_out // 20)) == 2
    assert not set(held_out // 20) & set(training // 20)


def test_one_recording_is_held_out_in_blocks_of_time():
    _, held_out = split(Series(np.random.default_rng(0).normal(size=(1002, 2)), ("a", "b")))
    assert len(held_out) == 200
    assert (np.diff(held_out) > 1).sum() == 3


def test_the_digest_covers_all_that_a_fit_depends_on():
    series = Series(np.eye(3), ("a", "b", "c"))
    changes = [
        {},
        {"sampling_rate": 100.0},
        {"sampling_rate": 250.0},
        {"times": np.arange(3)},
        {"times": np.arange(3) + 1},
        {"times": np.arange(3), "dated": True},
        {"labels": np.array(["u\n", "v", "w"])},
        {"labels": np.array(["u", "\nv", "w"])},
        {"events": ((0, "go"),)},
        {"events": ((0, "go"),), "spans": (Span(0, 2, "go"),)},
        {"gaps": (1,)},
        {"trial_starts": (0, 1)},
    ]
    assert len({replace(series, **change).digest() for change in changes}) == len(changes)
    assert replace(series, notes=("note",)).digest() == series.digest()


def test_a_saved_series_comes_back_whole(tmp_path):
    values = np.array([[1.0, np.nan], [2, 3], [4, 5]])
    series = Series(values, ("é", "=b"), (0, 2), (1,), 250.0, np.array(["u", "", "v"]), ("note",))
    series = replace(
        series, spans=(Span(0, 2, "go"),), notes=("note", SeriesNote("left out", "é", why="odd"))
    )
    with (tmp_path / "series").open("wb") as file:
        series.save(file)
    np.testing.assert_equal(vars(Series.load(tmp_path / "series")), vars(series))
