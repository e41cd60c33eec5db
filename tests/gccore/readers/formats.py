"""Writers for every format that is read. Each takes (sample, channel) values and their names."""

import gzip
import struct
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


def xlsm(path, values, names):
    with path.open("wb") as file:
        frame(values, names).to_excel(file, index=False, engine="openpyxl")


def xlsb(path, values, names):
    """The fewest records of [MS-XLSB] that make a sheet. No Python library writes the format."""

    def record(kind, body=b""):
        number = bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7])
        return number + bytes([len(body)]) + body

    def text(word):
        return struct.pack("<I", len(word)) + word.encode("utf-16-le")

    sheet = [record(129), record(148, struct.pack("<4I", 0, len(values), 0, len(names) - 1))]
    sheet.append(record(145))
    for row, cells in enumerate([names, *values.tolist()]):
        sheet.append(record(0, struct.pack("<I13x", row)))
        for column, value in enumerate(cells):
            place = struct.pack("<2I", column, 0)
            sheet.append(
                record(5, place + struct.pack("<d", value))
                if row
                else record(6, place + text(value))
            )
    book = [record(156, struct.pack("<2I", 0, 1) + text("rId1") + text("data")), record(144)]
    links = '<Relationships><Relationship Id="rId1" Type="{}" Target="{}"/></Relationships>'
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("_rels/.rels", links.format(kinds + "officeDocument", "xl/workbook.bin"))
        archive.writestr(
            "xl/workbook.bin", b"".join([record(131), *book, record(157), record(132)])
        )
        archive.writestr(
            "xl/_rels/workbook.bin.rels", links.format(kinds + "worksheet", "worksheets/sheet1.bin")
        )
        archive.writestr("xl/worksheets/sheet1.bin", b"".join([*sheet, record(146), record(130)]))


def ods(path, values, names):
    word = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    number = '<table:table-cell office:value-type="float" office:value="{}"/>'
    rows = [map(word.format, names), *(map(number.format, row) for row in values.tolist())]
    table = "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="data">{table}</table:table>')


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
