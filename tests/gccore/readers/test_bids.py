"""BIDS datasets, and recordings that are split over several files."""

import numpy as np
import pytest

import gccore
from gccore import InputError
from gccore.readers import as_file, read_data
from tests.gccore.readers.studies import (
    CHANNELS,
    bids_study,
    check_bids_study,
    noise,
    split_fif,
    write,
    zipped,
)

RUN = "sub-01/ses-a/eeg/sub-01_ses-a_task-go_run-1_eeg.tsv"
HEADER = "onset\tduration\ttrial_type\n"


def beside(suffix):
    return RUN.replace("eeg.tsv", suffix)


def test_a_study_is_the_same_as_a_folder_a_zip_and_a_list_of_files(tmp_path):
    folder = bids_study(tmp_path / "bids")
    for data in (folder, zipped(folder), sorted(folder.glob("*/eeg/*_eeg.tsv"))):
        study = read_data(data)
        check_bids_study(study.describe())
        np.testing.assert_allclose(study.series_of("sub-01").values, noise(1))
        assert any("other versions" in note and "desc-filtered" in note for note in study.notes)


@pytest.mark.parametrize("form", ["EDF", "BrainVision"])
def test_what_mne_bids_writes_is_read_as_mne_bids_reads_it(tmp_path, form):
    import mne
    import mne_bids

    with mne.use_log_level("error"):
        raw = mne.io.RawArray(noise(0, 1000).T * 1e-5, mne.create_info(CHANNELS, 100, "eeg"))
        raw.set_annotations(mne.Annotations([1, 5], [3, 3], ["go", "stop"]))
        path = mne_bids.BIDSPath("01", task="go", datatype="eeg", root=tmp_path / "bids")
        path = mne_bids.write_raw_bids(raw, path, format=form, allow_preload=True)
        mne_bids.mark_channels(path, ch_names=["Pz"], status="bad")
        events = path.copy().update(suffix="events", extension=".tsv").fpath
        events.write_text(events.read_text("utf-8").replace("stop", "wait"), "utf-8")
        theirs = gccore.read(mne_bids.read_raw_bids(path))
    for data in (path.root, path.fpath, zipped(path.root), as_file(path.fpath, tmp_path)):
        ours = gccore.read(data)
        assert ours.channels == theirs.channels == ("C3", "C4")
        assert ours.spans == theirs.spans == ((100, 400, "go"), (500, 800, "wait"))
        assert ours.events == theirs.events and ours.sampling_rate == 100


def test_a_sidecar_applies_by_the_inheritance_principle(tmp_path):
    files = {
        RUN: 0,
        "eeg.json": {"SamplingFrequency": 1},
        "task-go_eeg.json": {"SamplingFrequency": 20},
        "task-other_eeg.json": {"SamplingFrequency": 2},
        "sub-01/ses-b/sub-01_eeg.json": {"SamplingFrequency": 3},
        "sub-01/sub-01_task-go_meg.json": {"SamplingFrequency": 4},
        beside("eeg.json"): {"TaskName": "go"},
        "events.tsv": HEADER + "0\t0\tgeneral\n",
        "sub-01/ses-a/sub-01_ses-a_events.tsv": HEADER + "1\tn/a\tnear\nn/a\t1\tlost\n2\t1\tn/a\n",
        beside("events.tsv").replace("run-1", "run-2"): HEADER + "0\t0\tanother\n",
        "derivatives/a/" + RUN: 1,
    }
    folder = write(tmp_path / "bids", files)
    for data in (folder, folder / RUN, zipped(folder), as_file(folder / RUN, tmp_path)):
        series = gccore.read(data)
        assert (series.sampling_rate, series.events) == (20, ((20, "near"),))
    assert gccore.read(folder, {"sampling_rate": 50}).events == ((50, "near"),)
    assert gccore.read(folder / "derivatives").sampling_rate is None


def test_an_array_takes_its_names_and_its_repetition_time_from_sidecars(tmp_path):
    files = {
        "sub-01_timeseries.json": {"RepetitionTime": 2},
        "sub-01_channels.tsv": "name\ttype\tstatus\na\tEEG\tbad\nb\tEEG\t\nc\tEEG\t\nd\tTRIG\t\n",
        "sub-01_events.tsv": "onset\tduration\tvalue\n10\t4\tBAD motion\n20\t0\t7\n900\t0\t7\n",
    }
    np.save(tmp_path / "sub-01_timeseries.npy", np.random.default_rng(0).normal(size=(50, 4)))
    series = gccore.read(write(tmp_path, files))
    assert (series.channels, series.sampling_rate, series.events) == (("b", "c"), 0.5, ((10, "7"),))
    assert np.flatnonzero(np.isnan(series.values[:, 0])).tolist() == [5, 6]


@pytest.mark.parametrize(
    ("suffix", "content", "cause"),
    [
        ("eeg.json", "{", "Expecting property name"),
        ("eeg.json", {"SamplingFrequency": -1}, "SamplingFrequency: Give a number above 0"),
        ("events.tsv", HEADER + "soon\t1\tgo\n", "onset must be a number of seconds, not 'soon'"),
        ("channels.tsv", "name,status\nPz,bad\n", "with tabs"),
    ],
)
def test_a_damaged_sidecar_is_named(tmp_path, suffix, content, cause):
    with pytest.raises(InputError, match=f"run-1_{suffix}' cannot be read: .*{cause}"):
        gccore.read(write(tmp_path, {RUN: 0, beside(suffix): content}))


@pytest.mark.parametrize("table", ["participant_id\nsub-01\n", "participant_id\tage\nsub-01\t21\n"])
def test_a_dataset_may_have_one_subject(tmp_path, table):
    series = gccore.read(write(tmp_path, {RUN: 0, "participants.tsv": table}))
    assert series.values.shape == (100, 3) and series.subjects == ("sub-01",)


def test_a_bad_channel_spoils_no_projection_and_no_other_run(tmp_path):
    import mne

    values = np.random.default_rng(0).normal(size=(2, 4, 100))
    for run, bads in enumerate([[], ["d"]]):  # only the second file knows that it is bad
        raw = mne.io.RawArray(values[run], mne.create_info([*"abcd"], 100, "eeg"), verbose="error")
        raw.set_eeg_reference(projection=True, verbose="error").info["bads"] = bads
        raw.save(tmp_path / f"sub-01_run-{run}_eeg.fif", verbose="error")
    series = gccore.read(write(tmp_path, {"sub-01_channels.tsv": "name\tstatus\nd\tbad\n"}))
    good = np.hstack(values[:, :3]).T
    np.testing.assert_allclose(series.values, good - good.mean(axis=1, keepdims=True), atol=1e-6)


def test_confounds_are_no_version_of_a_run(tmp_path):
    kinds = {"confounds": 0, "preproc": 1}
    write(tmp_path, {f"sub-01_desc-{kind}_timeseries.tsv": seed for kind, seed in kinds.items()})
    np.testing.assert_allclose(gccore.read(tmp_path).values, noise(1))


@pytest.mark.parametrize("naming", ["bids", "neuromag"])
def test_a_split_fif_is_whole(tmp_path, naming):
    values = split_fif((folder := tmp_path / "data") / "sub-01_task-go_meg.fif", naming)
    first, *_ = files = sorted(folder.iterdir(), reverse=naming == "neuromag")
    write(folder, {"sub-01_task-go_events.tsv": HEADER + "99\t0\tlate\n"})
    for data in (first, files, folder, zipped(folder), as_file(first, tmp_path)):
        series = gccore.read(data)
        np.testing.assert_array_equal(series.values, values)
        assert (series.trial_starts, series.gaps, series.events) == ((0,), (), ((99_000, "late"),))
    assert len(gccore.read(files, subjects=["a", "a"]).values) == len(values)
    if naming == "bids":
        with pytest.raises(InputError, match="part 2 of a split recording"):
            gccore.read(files[1])
