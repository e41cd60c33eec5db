"""Notes are ranked, merged and suited to the data's field, and their advice does what it says."""

import io
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import gccore
from gccore import Result, report
from gccore.classifier.judgement import CONDITIONS
from gccore.evaluation import simulate
from gccore.report.words.note_kinds import KINDS, TROUBLES
from gccore.results.notes import Note

OF_SENSORS = re.compile("(?<!separate_)sensor|referenc|hum\\b|shield|scalp|Hz")


def pair(samples=600, lag=1, effect=0.8, channels=3, seed=0):
    values = np.random.default_rng(seed).normal(size=(samples, channels))
    values[lag:, 1] += effect * values[:-lag, 0]
    return values


def dated(values, step="MS", names=None):
    frame = pd.DataFrame(values, columns=names or [f"v{it}" for it in "abcdef"][: values.shape[1]])
    return frame.assign(date=pd.date_range("1970-01-01", periods=len(frame), freq=step))


def having(words, result):
    return [note for note in result.notes if words in note]


def with_notes(result, *notes):
    return replace(result, graph=replace(result.graph, notes=[*notes]))


@pytest.fixture(scope="module")
def troubled():
    """It has three notes that matter, and some that do not."""
    values = pair(channels=4)
    values[:, 2] = values[:, 2].cumsum().cumsum()
    values[:, 3] = values[:, 3].cumsum()
    values[:, 0] += 900
    values[100:102, 0] = 999  # one alone would be taken as mistyped
    return gccore.fit(dated(values), threshold=0.5, model="var")


@pytest.fixture(scope="module")
def windowed():
    values = pair(1600)
    values[[500, 900, 1000]] = 30
    return gccore.fit(values, window=400, read={"sampling_rate": 100})


def test_clean_data_have_no_key_note():
    result = gccore.fit(dated(pair()))
    assert result.edges and report.key_notes(result) == []
    assert report.other_notes(result) == ["Taken as time or a row count, not as channels: 'date'."]


def test_the_key_notes_are_those_that_could_change_the_answer(troubled):
    key, others = report.key_notes(troubled), report.other_notes(troubled)
    assert (
        len(key) == 3 and "missing=999" in key[0] and "min-max" in key[1] and "not run on" in key[2]
    )
    assert troubled.notes == key + others == report.notes(troubled)
    assert all(words in " ".join(others) for words in ("Taken as time", "Toda-Yamamoto"))


def test_a_fourth_that_matters_leads_the_others(troubled):
    kinds = "unit root", "few rows to judge", "threshold", "one condition", "unfitted"
    result = with_notes(troubled, *map(Note.of, kinds))
    assert report.key_notes(result) == [KINDS[kind] for kind in kinds[:1:-1]]
    assert report.other_notes(result) == [KINDS[kind] for kind in kinds[1::-1]]


def test_notes_of_one_kind_are_one_over_windows(windowed):
    assert having("outlier", windowed) == [
        "In 2 of 4 windows (first at 4 to 8 s): Several channels jump at once, so 1 to 2 samples "
        "were left out as outliers."
    ]
    own = [[it for it in window["notes"] if "outlier" in it] for window in windowed.windows]
    assert [len(it) for it in own] == [0, 1, 1, 0] and "1 sample was" in own[1][0]


@pytest.mark.parametrize(("count", "is_key"), [(1, False), (2, True)])
def test_a_note_of_few_windows_is_no_key_note(windowed, count, is_key):
    windows = [
        replace(window, notes=[Note.of("wandering", channels=[f"x{at}"])] * (at < count))
        for at, window in enumerate(windowed.graph.windows)
    ]
    result = replace(windowed, graph=replace(windowed.graph, windows=windows))
    (note,) = result.notes
    assert report.key_notes(result) == [note] * is_key and ("'x0', 'x1'" in note) == (count == 2)


def test_a_note_names_its_condition():
    values = pair(1200)
    values[700] = 30
    result = gccore.fit(values, labels=np.repeat([*"abababab"][::-1], 150), by_label=True)
    (note,) = having("outlier", result)
    assert note.startswith("In condition 'b': Several")


def test_notes_of_one_kind_are_one_over_subjects():
    recordings = [pair(300, seed=seed) for seed in range(6)]
    recordings[1][100] = recordings[4][[100, 200]] = 30
    result = gccore.fit(recordings, subjects=[*"uvwxyz"])
    (note,) = having("outlier", result)
    assert note.startswith("In 2 of 6 subjects ('v', 'y'): ") and "1 to 2 samples" in note
    assert report.key_notes(result) == []


@pytest.mark.parametrize("name", ["troubled", "windowed"])
@pytest.mark.parametrize("fdr", [0.05, 0.2])
def test_a_saved_result_has_the_same_notes(name, fdr, request, tmp_path):
    result = request.getfixturevalue(name).at_fdr(fdr)
    copies = [Result.from_packed(io.BytesIO(b"".join(result.packed_pieces())))]
    for file in (tmp_path / "result.json", tmp_path / "result.npz"):
        result.save(file)
        copies.append(Result.load(file))
    assert json.loads((tmp_path / "result.json").read_text())["notes"] == result.notes
    for copy in copies:
        assert report.key_notes(copy) == report.key_notes(result)
        assert report.other_notes(copy) == report.other_notes(result)


def test_notes_that_were_stored_as_text_keep_their_order_and_are_not_ranked(troubled):
    stored = troubled.to_dict() | {"notes": ["Second {0}.", "First."]}
    del stored["note_records"]
    result = Result.from_dict(stored)
    assert (report.key_notes(result), result.notes) == ([], stored["notes"])


def test_notes_hold_at_another_rate(troubled):
    assert having("min-max", troubled) and not having("min-max", troubled.at_fdr(0.05))
    result = gccore.fit(pair(lag=3, effect=0.25), max_lag=3, call_by="test")
    strict = result.at_fdr(1e-12)
    assert having("raise max_lag", result) and not strict.edges
    assert not having("raise max_lag", strict)
    assert having("again", strict.at_fdr(0.01)) == [
        "The findings were called again at a rate of 0.01."
    ]
    assert strict.at_fdr(0.05).notes == result.notes


def test_time_reversal_is_not_raised_where_nothing_mixes():
    result = gccore.fit(simulate.var(200)[0], call_by="test")
    assert (result.time_reversal[result.adjacency()] == 0).any()
    assert not having("revers", result)


def test_notes_on_spectra_are_for_those_who_asked():
    trials = signal.lfilter([1], [1, -0.9], pair(4000), axis=0)
    given = {"read": {"sampling_rate": 200}, "notch": 50}
    unasked, asked = (gccore.fit(trials, **given, **more) for more in ({}, {"spectrum": True}))
    assert unasked.spectrum and not having("pectra", unasked)
    assert having("leave out a notch or hum, around", asked)


@pytest.mark.parametrize(
    ("data", "read", "of_sensors"),
    [
        (dated(pair()), {}, False),
        (dated(pair(), "min"), {}, False),
        (dated(pair(), names=["m1", "m2", "p1"]), {}, False),
        (pair(), {}, False),
        (pair(), {"sampling_rate": 250}, True),
        (pd.DataFrame(pair(), columns=["Fz", "Cz", "O1"]), {}, True),
    ],
)
def test_notes_speak_of_sensors_only_where_there_are_some(data, read, of_sensors):
    notes = [
        Note.of("troubles", troubles=[*CONDITIONS]),
        Note.of("zero sum", channels=["a", "b"]),
        Note.of("nearly all", edges=19, pairs=20),
        Note.of("reversible edges", edges=2),
        Note.of("reversible pairs", pairs=2, strongest=["a → b"]),
        Note.of("dependent sources"),
    ]
    result = with_notes(gccore.fit(data, read=read), *notes)
    assert [bool(OF_SENSORS.search(it)) for it in result.notes] == [of_sensors] * len(notes)


def test_no_fixed_wording_belongs_to_one_field():
    texts = [it for it in KINDS.values() if isinstance(it, str)]
    assert not [it for it in texts if OF_SENSORS.search(it) or re.search(r"\(s\)|\bstates?\b", it)]
    assert TROUBLES.keys() == {*CONDITIONS}


def test_every_kind_that_a_fit_notes_has_a_wording():
    source = "".join(path.read_text() for path in Path(gccore.__file__).parent.rglob("*.py"))
    noted = {*re.findall(r'(?:Note\.of|UntestableError)\(\s*"([^"]+)"', source)}
    assert noted - KINDS.keys() == {"calling", "first rate"}
    assert [kind for kind in KINDS if source.count(f'"{kind}"') < 2] == []


def test_a_season_is_given_in_the_datas_own_time():
    values = pair(3000) + 3 * np.sin(2 * np.pi * np.arange(3000) / 12)[:, None]
    assert having("a cycle of 12 months", gccore.fit(dated(values)))
    assert having("a steady rhythm at 50 Hz", gccore.fit(values, read={"sampling_rate": 600}))


def test_the_advised_max_lag_tests_a_late_edge():
    data = dated(pair(lag=12))
    (note,) = having("with a lag of up to 12 months", before := gccore.fit(data))
    after = gccore.fit(data, max_lag=int(re.search(r"max_lag=(\d+)", note)[1]))
    assert after.p_values[1, 0] < 1e-20 < before.p_values[1, 0]
    assert after.adjacency()[1, 0] and not having("max_lag", after)


def wandering():
    return pair().cumsum(axis=0).cumsum(axis=0)


def dependent():
    """None is the total of others."""
    return np.column_stack([values := pair(channels=5), values @ [1, 1, 1, -1, -1]])


def smoothed():
    return signal.sosfiltfilt(signal.butter(4, 0.3, output="sos"), pair(), axis=0)


@pytest.mark.parametrize(
    ("advice", "data", "settings", "better_data", "better_settings"),
    [
        ("the setting difference", wandering(), {}, wandering(), {"difference": 1}),
        ("Leave one out", dependent(), {}, dependent(), {"channels": "x0,x1,x2"}),
        ("before any filter", smoothed(), {}, pair(), {}),
        ("Lower max_lag", pair(100), {"max_lag": 30}, pair(100), {"max_lag": 5}),
        ("Keep fewer", pair(60, channels=70), {"max_lag": 1}, pair(60, channels=70)[:, :5], {}),
        ("More may show", pair(60, effect=0.2), {}, pair(1000, effect=0.2), {}),
        ("threshold unset", pair(), {"threshold": 0.5}, pair(), {}),
        (
            "raise max_lag",
            pair(lag=2),
            {"max_lag": 2, "call_by": "test"},
            pair(lag=2),
            {"max_lag": 4, "call_by": "test"},
        ),
    ],
)
def test_advice_ends_the_trouble(advice, data, settings, better_data, better_settings):
    assert having(advice, gccore.fit(data, **settings))
    after = gccore.fit(better_data, **better_settings)
    assert not having(advice, after) and after.p_values[1, 0] < 1e-3


def test_bands_keep_the_test_that_a_filter_loses():
    given = {"data": pair(3000), "read": {"sampling_rate": 200}}
    assert having("leave band_pass unset", gccore.fit(**given, band_pass="8-13"))
    after = gccore.fit(**given, bands="alpha")
    assert after.p_values[1, 0] < 1e-3 and after.bands[0]["edges"]


def test_uneven_data_have_one_count_of_rows():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(48, 3)), columns=[*"abc"])
    frame = frame.assign(time=[0, 1, 2, 4, 8, 16, 24, 48] * 6, replicate=np.repeat(range(6), 8))
    result = gccore.fit(frame)
    assert result.settings["edge_test"] == "step" and result.provenance["n_rows"] == 42
