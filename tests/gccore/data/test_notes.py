"""A series' notes stay true as it is narrowed, wherever it has been kept in between."""

import io
import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gccore
from gccore.data import notes
from gccore.data.series import Series
from gccore.readers import as_file, read_data

COUNT = "1 of 60 samples have a missing value."


@pytest.fixture
def frame():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=[*"abc"])
    frame.loc[7, "c"] = np.nan
    return frame.assign(flat=1.0, level=2.0)


def saved(series, _):
    series.save(file := io.BytesIO())
    return Series.load(io.BytesIO(file.getvalue()))


def pickled(series, _):
    return pickle.loads(pickle.dumps(series))


def uploaded(series, folder):
    return gccore.read(as_file(series, folder))


@pytest.mark.parametrize("kept", [saved, pickled, uploaded])
def test_notes_are_narrowed_after_a_series_was_kept(frame, kept, tmp_path):
    series = kept(gccore.read(frame), tmp_path)
    assert series.notes == ("Left out, as constant: 'flat', 'level'.", COUNT)
    assert {*map(type, series.describe()["notes"])} == {str}
    assert gccore.read(series, {"channels": "a,b"}).notes == ()
    assert gccore.read(series, {"channels": "a,c"}).notes == (COUNT,)


def test_that_does_not_depend_on_their_words(frame, monkeypatch):
    monkeypatch.setitem(notes.WORDS, "missing count", "Holes: {count}.")
    series = gccore.read(frame[[*"abc"]])
    monkeypatch.undo()
    assert series.notes == ("Holes: 1.",)
    assert gccore.read(series, {"exclude": "c"}).notes == ()


def test_a_study_keeps_its_notes_as_data(frame):
    pooled = read_data([frame, frame + 1, frame + 2], subjects=[*"xyz"]).pooled()
    assert notes.narrowed(pooled.notes, lambda name: name == "flat") == (
        "Left out, as constant: 'flat'.",
        "3 of 180 samples have a missing value.",
    )


def test_notes_that_format_2_stored_as_text_are_narrowed_too(frame):
    texts = ["Left out, as text: 'u', 'v'. Mend them.", "Another note.", COUNT]
    replace(gccore.read(frame), notes=()).save(file := io.BytesIO())
    arrays = dict(np.load(io.BytesIO(file.getvalue())))
    fields = json.loads(arrays.pop("fields").tobytes()) | {"notes": texts}
    fields["channel_notes"] = [["Left out, as text:", ["u", "v"], "Mend them."]]
    np.savez(
        file := io.BytesIO(), fields=np.frombuffer(json.dumps(fields).encode(), "u1"), **arrays
    )
    series = Series.load(io.BytesIO(file.getvalue()))
    assert [*series.notes] == texts
    assert notes.narrowed(series.without_missing_count().notes, lambda name: name == "v") == (
        "Left out, as text: 'v'. Mend them.",
        "Another note.",
    )
