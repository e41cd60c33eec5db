"""Folders of recordings, for the tests of every way in which a study can be given."""

import json
import zipfile

import numpy as np
import pandas as pd

CHANNELS = ["C3", "C4", "Pz"]


def write(folder, files):
    """A file's content is text, a dict for JSON, a frame, or the seed of a table of noise."""
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, int):
            content = noise(content)
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False, sep="\t" if path.suffix == ".tsv" else ",")
        path.write_text(json.dumps(content) if isinstance(content, dict) else content)
    return folder


def noise(seed, samples=100):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(samples, 3)), columns=CHANNELS)


def zipped(folder):
    with zipfile.ZipFile(path := folder.with_suffix(".zip"), "w") as archive:
        for file in filter(lambda it: it.is_file(), folder.rglob("*")):
            archive.write(file, file.relative_to(folder.parent))
    return path


def split_fif(path, naming="neuromag", seed=0):
    """Writes it in two parts, and returns its values."""
    import mne

    values = np.random.default_rng(seed).normal(size=(100_000, 3)).astype(np.float32)
    raw = mne.io.RawArray(values.T, mne.create_info(CHANNELS, 1000, "eeg"), verbose="error")
    path.parent.mkdir(parents=True, exist_ok=True)
    assert len(raw.save(path, split_size="2MB", split_naming=naming, verbose="error")) == 2
    return values


def bids_study(folder):
    """Three subjects with inherited sidecars, two versions of a run, and an empty room."""
    files = {
        "participants.tsv": "participant_id\nsub-01\nsub-02\nsub-03\n",
        "task-go_eeg.json": {"SamplingFrequency": 10},
        "task-go_events.tsv": "onset\tduration\ttrial_type\n1\t3\tgo\n5\t3\tstop\n",
        "sub-02/eeg/sub-02_task-go_events.tsv": "onset\tduration\ttrial_type\n2\t1\tgo\n",
        "sub-03/sub-03_task-go_channels.tsv": "name\tstatus\nC3\tgood\nC4\tn/a\nPz\tbad\n",
        "sub-01/eeg/sub-01_task-go_desc-filtered_eeg.tsv": 4,
        "sub-emptyroom/eeg/sub-emptyroom_task-go_desc-clean_eeg.tsv": 5,
    }
    runs = {f"sub-0{n}/eeg/sub-0{n}_task-go_desc-clean_eeg.tsv": n for n in (1, 2, 3)}
    return write(folder, files | runs)


def check_bids_study(described):
    assert [(it["name"], it["n_samples"], it["lacks"]) for it in described["subjects"]] == [
        ("sub-01", 100, []),
        ("sub-02", 100, []),
        ("sub-03", 100, ["Pz"]),
    ]
    assert described["sampling_rate"] == 10 and described["events"] == {"go": 3, "stop": 2}
