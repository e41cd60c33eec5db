"""Choosing channels: their order, and notes that speak only of them."""

import json

import numpy as np
import pandas as pd
import pytest

import gccore
from gccore import Series, Settings
from gccore.analysis import check
from gccore.data.outline import Outline
from tests.gccore.prepare.preparing import prepared

VALUES = np.random.default_rng(0).normal(size=(300, 4))
FRAME = pd.DataFrame(VALUES, columns=[*"abcd"])
HOLED = FRAME.assign(
    c=FRAME["c"].mask(FRAME.index < 10, -999), d=FRAME["d"].mask(FRAME.index >= 280, -999)
).assign(flat=1.0, remark=[f"word {'abc'[at % 3]}" for at in range(300)])


def prepare(series, **settings):
    return prepared(series, Settings.parse(settings))


def test_channels_keep_the_users_order_and_other_covariates_go_last():
    by_setting = prepare(gccore.read(FRAME), channels="d,b,c", covariates=["b", "a"])
    for series in (by_setting, gccore.read(FRAME, {"channels": "d,b,c,a"})):
        assert (series.channels, series.columns) == ((*"dbca",), (*"abcd",))
        np.testing.assert_array_equal(series.values, VALUES[:, [3, 1, 2, 0]])


@pytest.mark.parametrize(
    "choose",
    [
        lambda names: gccore.read(HOLED, {"channels": names}),
        lambda names: gccore.read(gccore.read(HOLED), {"channels": names}),
        lambda names: prepare(gccore.read(HOLED), channels=names),
        lambda names: prepare(gccore.read([HOLED[:150], HOLED[150:]]), channels=names),
    ],
)
def test_notes_speak_only_of_the_chosen_channels(choose):
    assert choose("a,b").notes == ()
    coded, counted = choose("a,c").notes
    assert coded == "-999 was taken to mean missing in 'c'."
    assert counted.startswith("10 of 300 samples have a missing value")


def test_missing_values_are_counted_within_the_range():
    assert prepare(gccore.read(HOLED), stop_time=100).notes[-1].startswith("10 of 100 samples")


def test_a_dataset_stored_without_the_newer_fields_is_counted_afresh(tmp_path):
    values = VALUES.copy()
    values[[5, 200, 201], 3] = np.nan
    counted = (
        "{} of {} samples have a missing value. The rows that touch them are left out; nothing is "
        "interpolated."
    )
    fields = {
        "channels": [*"abcd"],
        "trial_starts": [0, 100],
        "notes": [counted.format(1, 100), "Other.", counted.format(2, 200), counted.format(3, 300)],
        "events": [[7, "go"]],
    }
    labels, stored = np.repeat(["go", "go", "Go"], 100), json.dumps(fields).encode()
    np.savez(
        tmp_path / "a.npz", fields=np.frombuffer(stored, np.uint8), values=values, labels=labels
    )
    series = Series.load(tmp_path / "a.npz")
    assert series.outline().classes == ["go"]
    assert prepare(series, channels="a,b").notes[:-1] == ("Other.",)
    outline = Outline([*"ab"], [*"ab"], [[300, 1]], samples=300, sampling_rate=10, events={"go": 2})
    check(Settings.parse({"events": "go", "tmax": 5}), outline, None)
