"""Every format but plain text and NumPy, which have tests of their own."""

import gzip
import zipfile

import edfio
import eeglabio.epochs
import h5py
import mne
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

import gccore
from gccore import InputError
from gccore.readers.inputs import as_file
from tests.gccore.readers import formats
from tests.gccore.readers.formats import RATE, WRITERS

VALUES = np.random.default_rng(0).normal(size=(60, 3))
NAMES = ["x0", "x1", "x2"]


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=4)
@given(seed=st.integers(0, 10**6), seconds=st.integers(3, 30), channels=st.integers(2, 7))
def test_every_format_gives_back_what_was_written(tmp_path_factory, name, seed, seconds, channels):
    write, precision = WRITERS[name]
    values = np.random.default_rng(seed).normal(size=(seconds * RATE, channels))
    names, path = [f"x{at}" for at in range(channels)], tmp_path_factory.mktemp("format") / name
    write(path, values, names)
    series = gccore.read(as_file(path, tmp_path_factory.mktemp("upload")))
    assert (series.channels, series.trial_starts, series.gaps) == (tuple(names), (0,), ())
    np.testing.assert_allclose(series.values, values, rtol=0, atol=precision * np.abs(values).max())


@pytest.mark.parametrize("name", WRITERS)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path, name):
    WRITERS[name][0](path := tmp_path / name, VALUES, NAMES)
    whole, refusals = path.read_bytes(), 0
    for share in (0.01, 0.3, 0.6, 0.95):
        path.write_bytes(whole[: int(share * len(whole))])
        try:
            series = gccore.read(path)
        except InputError as error:
            refusals += 1
            assert str(tmp_path) not in str(error)
        else:  # a last number that lost its last digits cannot be told from a whole one
            found = series.values[:-1]
            np.testing.assert_allclose(found, VALUES[: len(found), : found.shape[1]], atol=1e-3)
    assert refusals or path.suffix in (".csv", ".tsv")


def test_a_workbooks_table_is_found_among_sheets_titles_and_dates(tmp_path):
    table = pd.DataFrame(VALUES, pd.bdate_range("2020-01-01", periods=60, name="Date"), NAMES)
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        pd.DataFrame({"About": ["Made in", 2020]}).to_excel(book, sheet_name="Notes")
        table.to_excel(book, sheet_name="Data", startrow=3, startcol=1)
        book.sheets["Data"]["A1"] = "A title"
    series = gccore.read(path)
    assert (series.channels, series.gaps, series.dated) == (tuple(NAMES), (), True)
    with pd.ExcelWriter(path, mode="a") as book:
        table[:40].to_excel(book, sheet_name="More")
    with pytest.raises(InputError, match="option sheet: 'Data', 'More'"):
        gccore.read(path)
    assert [len(gccore.read(path, {"sheet": each}).values) for each in ("more", 2)] == [40, 60]


def test_a_mat_file_that_does_not_say_asks(tmp_path):
    cube = VALUES.reshape(4, 15, 3)
    savemat(
        path := tmp_path / "a.mat", {"rest": cube.transpose(1, 2, 0), "task": VALUES, "fs": 250}
    )
    with pytest.raises(InputError, match="option variable: 'rest', 'task'"):
        gccore.read(path)
    with pytest.raises(InputError, match=r"15 × 3 × 4.*option axes"):
        gccore.read(path, {"variable": "rest"})
    series = gccore.read(path, {"variable": "rest", "axes": "time,channels,trials"})
    assert (series.trial_starts, series.sampling_rate) == ((0, 15, 30, 45), 250)
    np.testing.assert_array_equal(series.values, VALUES)


def test_a_vector_of_times_is_no_channel(tmp_path):
    savemat(tmp_path / "a.mat", {"t": np.arange(60) / 20, "u": VALUES[:, 0], "v": VALUES[:, 1]})
    series = gccore.read(tmp_path / "a.mat")
    assert (series.channels, series.sampling_rate) == (("u", "v"), 20)


@pytest.mark.parametrize("save", [savemat, formats.mat73])
def test_fieldtrips_trials_may_differ_in_length_and_have_conditions(tmp_path, save):
    data = formats.fieldtrip(
        np.split(VALUES, [10, 35]), NAMES, trialinfo=np.array([[7.0], [8], [7]])
    )
    save(tmp_path / "a.mat", {"data": data})
    series = gccore.read(tmp_path / "a.mat")
    assert (series.trial_starts, series.sampling_rate) == ((0, 10, 35), RATE)
    assert series.labels[[0, 10, 35]].tolist() == ["7", "8", "7"]


def test_eeglabs_epochs_take_their_events_as_labels(tmp_path):
    trials, events = (
        VALUES.reshape(3, 20, 3).swapaxes(1, 2),
        np.array([[5, 0, 1], [25, 0, 2], [45, 0, 1]]),
    )
    eeglabio.epochs.export_set(
        str(tmp_path / "a.set"), trials, RATE, events, -0.5, 1.4, NAMES, {"left": 1, "right": 2}
    )
    series = gccore.read(tmp_path / "a.set")
    assert series.labels[list(series.trial_starts)].tolist() == ["left", "right", "left"]


def test_edf_takes_one_rate_and_triggers_as_events(tmp_path):
    status = np.zeros(60)
    status[[20, 21, 40]] = 3, 3, 5
    signals = [
        edfio.EdfSignal(column.copy(), RATE, label=name)
        for column, name in zip(VALUES.T, NAMES, strict=True)
    ]
    slow = [edfio.EdfSignal(VALUES[:6, at].copy(), 1, label=f"slow{at}") for at in range(2)]
    trigger = edfio.EdfSignal(
        status, RATE, label="Status", physical_range=(0, 9), digital_range=(0, 9)
    )
    edfio.Edf(
        [*slow, *signals, trigger],
        annotations=[
            edfio.EdfAnnotation(1.5, None, "go"),
            edfio.EdfAnnotation(5, 0.2, "BAD_blink"),
        ],
    ).write(path := tmp_path / "a.edf")
    series = gccore.read(path)
    assert series.channels == ("slow0", "slow1", *NAMES)
    assert series.events == ((15, "go"), (20, "3"), (40, "5"))
    assert np.flatnonzero(np.isnan(series.values[:, -1])).tolist() == [50, 51]
    assert np.flatnonzero(np.isfinite(series.values[:, 0])).tolist() == [0, 10, 20, 30, 40]
    assert "'slow0', 'slow1'" in " ".join(series.notes)
    assert gccore.read(path, {"channels": "slow0,slow1"}).sampling_rate == 1


def test_a_pause_in_an_edf_is_a_gap(tmp_path):
    formats.edf(
        path := tmp_path / "a.edf",
        VALUES,
        NAMES,
        annotations=[edfio.EdfAnnotation(8.5, None, "go")],
    )
    paused = path.read_bytes().replace(b"EDF+C", b"EDF+D")
    path.write_bytes(
        paused.replace(b"+5\x14\x14", b"+9\x14\x14").replace(b"+4\x14\x14", b"+8\x14\x14")
    )
    series = gccore.read(path)
    assert (series.gaps, series.events) == ((40,), ((45, "go"),))


def test_brainvisions_markers_are_events(tmp_path):
    formats.brainvision(tmp_path / "a.vhdr", VALUES, NAMES, np.array([[12, 1], [30, 2]]))
    assert gccore.read(tmp_path / "a.vhdr").events == ((12, "S 1"), (30, "S 2"))


def test_mnes_objects_read_the_same_here_and_as_an_upload(tmp_path):
    trigger = np.isin(np.arange(60), [10, 30, 50]) * (1.0 + (np.arange(60) == 30))
    info = mne.create_info([*NAMES, "STI"], RATE, ["eeg"] * 3 + ["stim"])
    info["bads"] = ["x1"]
    raw = mne.io.RawArray(np.vstack([VALUES.T, trigger]), info, first_samp=100, verbose="error")
    raw.set_annotations(mne.Annotations([0.2, 2.0], [0.3, 0], ["BAD_blink", "cue"]))
    events = mne.find_events(raw, "STI", verbose="error")
    epochs = mne.Epochs(raw, events, {"a": 1, "b": 2}, 0, 0.8, baseline=None, verbose="error")
    for read in (gccore.read, lambda data: gccore.read(as_file(data, tmp_path))):
        series, cut = read(raw), read(epochs)
        assert series.channels == cut.channels == ("x0", "x2")
        assert series.events == ((10, "1"), (20, "cue"), (30, "2"), (50, "1"))
        assert np.flatnonzero(np.isnan(series.values[:, 0])).tolist() == [2, 3, 4]
        assert cut.labels[list(cut.trial_starts)].tolist() == ["a", "b", "a"]
        np.testing.assert_array_equal(cut.values[9:18], VALUES[30:39, [0, 2]])


def test_a_zips_recordings_are_trials_in_natural_order_labelled_by_folder(tmp_path):
    for name, rows in {
        "rest/run10.csv": VALUES[20:35],
        "rest/run2.csv": VALUES[:20],
        "task/run1.csv": VALUES[35:],
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        formats.csv(tmp_path / name, rows, NAMES)
    (tmp_path / "README.txt").write_text("Three runs.")
    path = formats.zipped(tmp_path / "a.zip", *tmp_path.rglob("*.*"))
    series = gccore.read(path)
    np.testing.assert_array_equal(series.values, VALUES)
    assert series.labels[list(series.trial_starts)].tolist() == ["rest", "rest", "task"]
    assert sorted({*gccore.read(path, {"label": "file"}).labels}) == ["run1", "run10", "run2"]


@pytest.mark.parametrize("name", ["a.zip", "a.xlsx", "a.csv.gz"])
@pytest.mark.slow
def test_a_bomb_is_refused_before_it_is_unpacked(tmp_path, name):
    with zipfile.ZipFile(path := tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", bytes(70 << 20))
    if name.endswith(".gz"):
        path.write_bytes(gzip.compress(bytes(1 << 20)) * 10_000)
    with pytest.raises(InputError, match="unpacks to more than"):
        gccore.read(path)


def test_no_file_reaches_outside_its_own_folder(tmp_path):
    (inside := tmp_path / "inside").mkdir()
    formats.brainvision(tmp_path / "b.vhdr", VALUES, NAMES)
    (inside / "a.vhdr").write_text((tmp_path / "b.vhdr").read_text().replace("File=b", "File=../b"))
    savemat(
        inside / "a.set", {"data": "../b.eeg", "nbchan": 3, "pnts": 60, "trials": 1, "srate": 1}
    )
    formats.mat73(inside / "a.mat", {"fs": 1.0})
    with h5py.File(inside / "a.mat", "a") as file:
        file.create_dataset("X", (60, 3), "f4", external=[(str(tmp_path / "b.eeg"), 0, 720)])
    for name in ("a.vhdr", "a.set", "a.mat"):
        with pytest.raises(InputError, match=r"same folder|outside itself"):
            gccore.read(inside / name)
    with zipfile.ZipFile(inside / "a.zip", "w") as archive:
        archive.writestr(
            f"{tmp_path}/../{tmp_path.name}/escaped.csv", formats.frame(VALUES, NAMES).to_csv()
        )
    assert gccore.read(inside / "a.zip").channels == tuple(NAMES)
    assert not (tmp_path / "escaped.csv").exists()


def test_a_frames_index_holds_its_trials_and_time(tmp_path):
    index = pd.MultiIndex.from_product(
        [["u", "v"], pd.date_range("2020", periods=30, freq="MS", tz="CET")]
    )
    frame = pd.DataFrame(VALUES, index, NAMES).astype({"x1": "Float64", "x2": object})
    for series in (gccore.read(frame), gccore.read(as_file(frame, tmp_path))):
        assert (series.trial_starts, series.gaps, series.dated) == ((0, 30), (), True)
        np.testing.assert_array_equal(series.values, VALUES)


EIGHT = ",".join(f"EXG Channel {at}" for at in range(8))
USER_FILES = {  # options; then samples, channels, trials and sampling rate
    "yahoo_GSPC.csv": ({}, 23_121, 5, 1, None),
    "fredgraph_dayfirst.csv": ({}, 112, 7, 1, None),
    "eurostat_tec00115.xlsx": ({}, 12, 42, 1, None),  # Liechtenstein is mostly missing
    "AirQualityUCI_semicolon.csv": ({}, 9357, 12, 1, pytest.approx(1 / 3600, rel=1e-4)),
    "grunfeld_panel.csv": ({}, 220, 3, 11, None),
    "tedana_goodmat.1D": ({}, 330, 2, 1, None),
    "zebrafish_calcium_rows.txt": ({"axes": "channels,time"}, 1744, 20, 1, None),
    "bsmart_test71.mat": ({"axes": "time,channels,trials"}, 18 * 137, 15, 137, None),
    "fieldtrip_epoched_v7.mat": ({}, 60, 125, 3, 1000),
    "fieldtrip_epoched_v73.mat": ({}, 60, 125, 3, 1000),
    "bci2000_64ch_annotations.edf": ({}, 124 * 128, 64, 1, 128),
    "biosemi_mixed_rates.edf": ({}, 3072, 138, 1, 512),
    "eeg_3ch_status.bdf": ({}, 5000, 3, 1, 500),
    "openbci_gui_v6.txt": ({"channels": EIGHT}, 22_490, 8, 1, 250),
}


@pytest.mark.parametrize("name", USER_FILES)
def test_files_as_people_have_them(shared, name):
    options, *expected = USER_FILES[name]
    series = gccore.read(shared / "userfiles" / name, options)
    assert [*series.values.shape, len(series.trial_starts), series.sampling_rate] == expected
    assert len(series.gaps) == 2 * ("yahoo" in name)  # it was shut in 1933 and 2001


def test_times_and_names_beside_a_matrix_settle_its_axes(tmp_path):
    savemat(tmp_path / "a.mat", {"data": VALUES.reshape(6, 30), "t": np.arange(6) / 50})
    series = gccore.read(tmp_path / "a.mat")
    assert (series.values.shape, series.sampling_rate) == ((6, 30), 50)
    savemat(
        tmp_path / "a.mat",
        {"data": VALUES.reshape(4, 15, 3), "t": np.arange(15), "labels": formats.cell(NAMES)},
    )
    np.testing.assert_array_equal(gccore.read(tmp_path / "a.mat").values, VALUES)
