"""Trials around events: which samples each one takes."""

import edfio
import eeglabio.raw
import mne
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gccore
from gccore import InputError, Settings
from gccore.prepare.expectation import expected
from gccore.readers.inputs import as_file
from tests.gccore.prepare.preparing import prepared
from tests.gccore.readers import formats
from tests.gccore.readers.formats import RATE

# The first channel tells which sample of the recording each one is.
VALUES = np.column_stack([np.arange(200), np.random.default_rng(0).normal(size=200)])
NAMES = ["a", "b"]
# Each mark is an onset and a duration in samples, and a name.
BLOCKS = [(20, 14, "rest"), (34, 50, "task"), (84, 14, "rest"), (98, 50, "task")]
OWN_SPANS = [(name, [*range(at, at + length)]) for at, length, name in BLOCKS]


def in_seconds(marks):
    return [(at / RATE, length / RATE, name) for at, length, name in marks]


def raw(marks):
    made = mne.io.RawArray(VALUES.T, mne.create_info(NAMES, RATE, "eeg"), verbose="error")
    return made.set_annotations(mne.Annotations(*zip(*in_seconds(marks), strict=True)))


def trials(data, **settings):
    """Each trial's label, and the samples of the recording that it holds."""
    cut = prepared(gccore.read(data), Settings.parse({"events": "*", **settings}))
    pieces = np.split(cut.values[:, 0].round(), cut.trial_starts[1:])
    return [
        (cut.labels[at], piece[np.isfinite(piece)].tolist())
        for at, piece in zip(cut.trial_starts, pieces, strict=True)
    ]


def ranges(**ends):
    return [(name, [*range(*each)]) for name, each in ends.items()]


@pytest.mark.parametrize("form", ["edf", "bdf", "vhdr", "set", "raw", "upload"])
def test_every_format_gives_durations(tmp_path, form):
    data = tmp_path / f"a.{form}"
    if form in ("edf", "bdf"):
        annotations = [edfio.EdfAnnotation(*mark) for mark in in_seconds(BLOCKS)]
        formats.edf(data, VALUES, NAMES, annotations=annotations)
    elif form == "vhdr":
        keys = ("onset", "duration", "description", "type")
        marks = [dict(zip(keys, (*mark, "Comment"), strict=True)) for mark in BLOCKS]
        formats.brainvision(data, VALUES, NAMES, marks)
    elif form == "set":
        onsets, durations, names = map(np.array, zip(*in_seconds(BLOCKS), strict=True))
        annotations = [names, onsets, durations]
        eeglabio.raw.export_set(str(data), VALUES.T / 1e6, RATE, NAMES, annotations=annotations)
    else:
        data = raw(BLOCKS) if form == "raw" else as_file(raw(BLOCKS), tmp_path)
    assert trials(data, tmax=4) == [(name, samples[:40]) for name, samples in OWN_SPANS]
    assert trials(data) == OWN_SPANS


def test_a_word_lasts_as_long_as_a_table_repeats_it():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)))
    series = gccore.read(frame.assign(event=[""] * 20 + ["go"] * 30 + [""] * 150))
    assert series.spans == ((20, 50, "go"),)


GO = (50, 0, "go")


@pytest.mark.parametrize(
    ("marks", "settings", "taken"),
    [
        (BLOCKS[:2], {"events": "rest", "tmax": 4}, ranges(rest=(20, 34))),
        (BLOCKS[:2], {"events": "task", "tmin": -1, "tmax": 6}, ranges(task=(34, 94))),
        (BLOCKS[:2], {"tmin": -1}, ranges(rest=(10, 34), task=(34, 84))),
        ([GO, (60, 0, "stop")], {"tmin": -0.5, "tmax": 2}, ranges(go=(45, 60), stop=(60, 80))),
        ([GO, (60, 0, "key")], {"events": "go", "tmax": 2}, ranges(go=(50, 70))),
        ([GO, (0, 150, "block")], {"events": "go", "tmin": -1, "tmax": 2}, ranges(go=(40, 70))),
        ([(20, 30, "a"), (40, 30, "b")], {"events": "a", "tmax": 3}, ranges(a=(20, 40))),
        ([(20, 30, "a"), (40, 30, "b")], {}, ranges(a=(20, 40), b=(50, 70))),
        ([GO, (40, 30, "task")], {}, ranges(task=(40, 70))),
        ([(40, 30, "task"), (50, 5, "blink")], {"events": "task"}, ranges(task=(40, 70))),
        (
            [(40, 30, "task"), (50, 5, "blink")],
            {},
            [("task", [*range(40, 50), *range(55, 70)]), *ranges(blink=(50, 55))],
        ),
    ],
)
def test_what_belongs_to_another_label(marks, settings, taken):
    assert trials(raw(marks), **settings) == taken


def test_durations_survive_joining_a_range_and_downsampling():
    assert trials([raw(BLOCKS), raw(BLOCKS)]) == OWN_SPANS * 2
    assert trials(raw(BLOCKS), start_time=3, stop_time=6) == ranges(rest=(30, 34), task=(34, 60))
    assert trials(raw(BLOCKS), start_time=3, stop_time=6, tmax=1) == ranges(task=(34, 44))
    cut = prepared(gccore.read(raw(BLOCKS)), Settings.parse({"events": "*", "downsample": 4}))
    kept = [name for name, samples in OWN_SPANS for at in samples if at % 4 == 0]
    assert cut.labels.tolist() == kept


def test_an_event_with_no_duration_needs_tmax():
    with pytest.raises(InputError, match=r"No duration is known for 'go'\. Set tmax"):
        trials(raw([GO, *BLOCKS]), events="go,rest")


@given(
    lengths=st.lists(st.integers(2, 20), min_size=2, max_size=7),
    tmin=st.integers(-20, 1),
    tmax=st.none() | st.integers(2, 30),
)
def test_no_sample_is_taken_twice_or_from_another_label(lengths, tmin, tmax):
    starts = 25 + np.cumsum([0, *lengths]).astype(int)
    marks = [(starts[at], length, "xyz"[at % 3]) for at, length in enumerate(lengths)]
    owner = {at: name for start, length, name in marks for at in range(start, start + length)}
    settings = {"events": "*", "tmin": tmin / RATE, "tmax": tmax and tmax / RATE}
    taken = [(name, at) for name, samples in trials(raw(marks), **settings) for at in samples]
    assert len({at for _, at in taken}) == len(taken)
    assert all(owner.get(at, name) == name for name, at in taken)
    how = Settings.parse(settings).preparation()
    assert expected(gccore.read(raw(marks)).outline(), how, []).rows(0) >= len(taken)


def test_a_label_that_loses_its_trials_is_blamed_on_the_cut():
    with pytest.raises(InputError, match="only 'task' has any"):
        gccore.fit(raw(BLOCKS), model="var", events="*", tmin=2, by_label=True)
