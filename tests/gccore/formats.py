"""Writers for every format that is read. Each takes (sample, channel) values and their names."""

import gzip
import zipfile

import edfio
import eeglabio.raw
import hdf5storage
import numpy as np
import pandas as pd
import pybv
import xlwt
from scipy.io import savemat

RATE = 10


def frame(values, names):
    return pd.DataFrame(values, columns=names)


def csv(path, values, names):
    frame(values, names).to_csv(path, index=False, sep="\t" if path.suffix == ".tsv" else ",")


def gzipped(path, values, names):
    path.write_bytes(gzip.compress(frame(values, names).to_csv(index=False).encode()))


def xls(path, values, names):
    sheet = (book := xlwt.Workbook()).add_sheet("data")
    for row, cells in enumerate([names, *values.tolist()]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(path)


def cell(items):
    made = np.empty(len(items), dtype=object)
    made[:] = [None] * len(items)
    for at, item in enumerate(items):
        made[at] = item
    return made


def fieldtrip(trials, names, **more):
    times = [np.arange(len(trial))[None] / RATE for trial in trials]
    return {
        "trial": cell([trial.T for trial in trials]),
        "time": cell(times),
        "label": cell(names),
        **more,
    }


def mat73(path, variables):
    hdf5storage.savemat(str(path), variables, store_python_metadata=False)


def edf(path, values, names, **more):
    whole, one = (
        (edfio.Bdf, edfio.BdfSignal) if path.suffix == ".bdf" else (edfio.Edf, edfio.EdfSignal)
    )
    signals = [
        one(column.copy(), RATE, label=name) for column, name in zip(values.T, names, strict=True)
    ]
    whole(signals, **more).write(path)


def brainvision(path, values, names, events=None):
    pybv.write_brainvision(
        data=values.T,
        sfreq=RATE,
        ch_names=names,
        fname_base=path.stem,
        folder_out=path.parent,
        events=events,
    )


def zipped(path, *files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in files:
            archive.write(file, file.relative_to(path.parent))
    return path


def zipped_brainvision(path, values, names):
    brainvision(path, values, names)
    zipped(path, *(path.with_suffix(each) for each in (".vhdr", ".vmrk", ".eeg")))


def eeglab_pair(path, values, names):
    fields = {"nbchan": len(names), "pnts": len(values), "trials": 1, "srate": RATE}
    channels = np.array([(name,) for name in names], dtype=[("labels", object)])
    savemat(path, {"EEG": {"data": "renamed.fdt", "chanlocs": channels, **fields}})
    values.astype("<f4").tofile(path.with_suffix(".fdt"))


# The file's name, its writer, and its precision as a share of the largest value.
WRITERS = {
    "a.csv": (csv, 0),
    "a.tsv": (csv, 0),
    "a.csv.gz": (gzipped, 0),
    "a.xlsx": (lambda path, *data: frame(*data).to_excel(path, index=False), 1e-15),
    "a.xls": (xls, 0),
    "a.parquet": (lambda path, *data: frame(*data).to_parquet(path), 0),
    "a.npy": (lambda path, values, _: np.save(path, values), 0),
    "a.npz": (lambda path, values, _: np.savez_compressed(path, X=values), 0),
    "matrix.mat": (
        lambda path, values, names: savemat(path, {"eeg": values.T, "labels": cell(names)}),
        0,
    ),
    "matrix73.mat": (
        lambda path, values, names: mat73(path, {"s": {"eeg": values, "names": cell(names)}}),
        0,
    ),
    "vectors.mat": (
        lambda path, values, names: savemat(path, dict(zip(names, values.T, strict=True))),
        0,
    ),
    "fieldtrip.mat": (
        lambda path, values, names: savemat(path, {"d": fieldtrip([values], names)}),
        0,
    ),
    "fieldtrip73.mat": (
        lambda path, values, names: mat73(path, {"d": fieldtrip([values], names)}),
        0,
    ),
    "inline.set": (
        lambda path, values, names: eeglabio.raw.export_set(str(path), values.T / 1e6, RATE, names),
        1e-6,
    ),
    "pair.set": (eeglab_pair, 1e-6),
    "a.edf": (edf, 1e-4),
    "a.bdf": (edf, 1e-5),
    "a.vhdr": (brainvision, 1e-6),
    "b.zip": (zipped_brainvision, 1e-6),
}
