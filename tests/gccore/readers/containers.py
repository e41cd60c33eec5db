"""One table, written in each of the formats that have a library of their own."""

import struct
from datetime import UTC, datetime

import h5py
import numpy as np
import pandas as pd

VALUES = np.random.default_rng(0).normal(size=(200, 3)).astype(np.float32).astype(float)
NAMES = ["x", "y", "z"]
FRAME = pd.DataFrame(VALUES, columns=NAMES)
DATES = pd.date_range("2020", periods=200)


def fif(path):
    import mne

    raw = mne.io.RawArray(VALUES.T, mne.create_info(NAMES, 100, "eeg"), verbose="error")
    raw.set_annotations(mne.Annotations([0.5], [0], ["go"])).save(path, verbose="error")


def xdf(path, claimed=None, values=VALUES, stamps=None, markers=((5.5, "go"),)):
    """As github.com/sccn/xdf specifies it. pyxdf cannot write."""

    def chunk(tag, stream, body):
        body = struct.pack("<HI" if stream else "<H", tag, *[stream] * bool(stream)) + body
        return struct.pack("<BI", 4, len(body)) + body

    def header(name, count, rate, kind, more=""):
        return (
            f"<info><name>{name}</name><channel_count>{count}</channel_count><nominal_srate>{rate}"
            f"</nominal_srate><channel_format>{kind}</channel_format>{more}</info>"
        ).encode()

    labels = "".join(f"<channel><label>{name}</label></channel>" for name in NAMES)
    stamps = 5 + np.arange(len(values)) / 100 if stamps is None else stamps
    samples = b"".join(
        struct.pack("<Bd3f", 8, at, *row) for at, row in zip(stamps, values, strict=True)
    )
    marks = b"".join(struct.pack("<BdBB", 8, at, 1, len(it)) + it.encode() for at, it in markers)
    path.write_bytes(
        b"XDF:"
        + chunk(1, 0, b"<info><version>1.0</version></info>")
        + chunk(
            2, 1, header("EEG", 3, 100, "float32", f"<desc><channels>{labels}</channels></desc>")
        )
        + chunk(2, 2, header("Markers", 1, 0, "string"))
        + chunk(3, 2, struct.pack("<BB", 1, len(markers)) + marks)
        + chunk(3, 1, struct.pack("<BI", 4, claimed or len(values)) + samples)
    )


def nwb(path, trials=((0.5, 1.0, "go"),), spikes=0):
    import pynwb

    file = pynwb.NWBFile("A test", "1", datetime(2020, 1, 1, tzinfo=UTC))
    group = file.create_electrode_group("shank", "A shank", "CA1", file.create_device("probe"))
    file.add_electrode_column("label", "Its name")
    for name in NAMES:
        file.add_electrode(group=group, location="CA1", label=name)
    region = file.create_electrode_table_region([0, 1, 2], "All")
    file.add_acquisition(
        pynwb.ecephys.ElectricalSeries(name="lfp", data=VALUES, electrodes=region, rate=100.0)
    )
    file.add_trial_column("condition", "What was done")
    for start, stop, condition in trials:
        file.add_trial(start_time=start, stop_time=stop, condition=condition)
    if spikes:
        snippets, times = np.random.default_rng(1).normal(size=(spikes, 32)), np.arange(spikes) / 99
        one = file.create_electrode_table_region([0], "One")
        file.add_acquisition(
            pynwb.ecephys.SpikeEventSeries(
                name="spikes", data=snippets, timestamps=times, electrodes=one
            )
        )
    with pynwb.NWBHDF5IO(path, "w") as saved:
        saved.write(file)


def hdf5(path):
    with h5py.File(path, "w") as file:
        file["session/lfp"], file["session/channels"] = VALUES.T, NAMES
        file["session/lfp"].attrs["sampling_rate"] = 100


def netcdf(path, engine="h5netcdf"):
    import xarray

    flow = xarray.DataArray(VALUES.T, {"station": NAMES, "time": DATES}, name="flow")
    flow.to_netcdf(path, engine=engine)


def stata(path):
    FRAME.assign(date=DATES).to_stata(path, convert_dates={"date": "td"}, write_index=False)


def r(path):
    import rdata

    rdata.write_rds(path, FRAME) if path.suffix == ".rds" else rdata.write_rda(path, {"d": FRAME})


def r_vector(values, **attributes):
    """A vector as R serialises it ("R Internals", section 1.8). rdata cannot write any class.

    A dict is a named list, and bytes are a vector that is serialised already. An attribute's
    name has _ for a full stop.
    """

    def text(word):
        return struct.pack(">2i", 0x40009, len(word)) + word.encode()

    if isinstance(values, bytes):
        return values
    if isinstance(values, dict):
        kind, items, attributes = (
            19,
            [*map(r_vector, values.values())],
            {"names": [*values]} | attributes,
        )
    elif isinstance(values[0], str):
        kind, items = 16, [*map(text, values)]
    else:
        kind = 13 if np.asarray(values).dtype.kind == "i" else 14
        stored = np.asarray(values).astype(">i4" if kind == 13 else ">f8")
        items = [stored[at : at + 1].tobytes() for at in range(len(stored))]
    pairs = [
        struct.pack(">2i", 0x402, 1) + text(name.strip("_").replace("_", ".")) + r_vector(value)
        for name, value in attributes.items()
    ]
    flags = kind | 0x100 * ("class_" in attributes) | 0x200 * bool(pairs)
    end = struct.pack(">i", 254) * bool(pairs)
    return b"".join([struct.pack(">2i", flags, len(items)), *items, *pairs, end])


def rds(path, vector):
    path.write_bytes(b"X\n" + struct.pack(">3i", 2, 0x40000, 0x20300) + vector)
    return path


WRITERS = {
    "a_raw.fif": fif,
    "a.xdf": xdf,
    "a.nwb": nwb,
    "a.h5": hdf5,
    "a.nc": netcdf,
    "classic.nc": lambda path: netcdf(path, "scipy"),
    "a.dta": stata,
    "a.rds": r,
    "a.RData": r,
}


def lying(folder):
    """Small files that claim to be huge, or lead out of themselves."""
    xdf(folder / "count.xdf", claimed=2**32 - 1)
    hdf5(folder / "secret.h5")
    for ending in ("h5", "nc", "nwb"):
        with h5py.File(folder / f"link.{ending}", "w") as file:
            file["data"] = h5py.ExternalLink(str(folder / "secret.h5"), "session/lfp")
    with h5py.File(folder / "huge.h5", "w") as file:
        file.create_dataset("data", (10**11, 3), float, chunks=(100, 3))
    stata(folder / "rows.dta")
    saved = bytearray((folder / "rows.dta").read_bytes())
    saved[6:10] = struct.pack("<I", 2**31 - 1)
    (folder / "rows.dta").write_bytes(saved)
    (folder / "length.rds").write_bytes(
        b"X\n" + struct.pack(">5i", 2, 0x40000, 0x20300, 14, 2**31 - 1)
    )
    return [it for it in sorted(folder.iterdir()) if it.stem != "secret"]
