"""FIF, XDF, NWB, HDF5, NetCDF, Stata and R files, and xarray's objects."""

import sys

import h5py
import numpy as np
import pytest
import xarray
from scipy.io import savemat

import gccore
from gccore import InputError
from tests.gccore.readers.containers import DATES, NAMES, VALUES, WRITERS, lying


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_is_read_as_it_was_written_and_refused_when_cut(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    series = gccore.read(path)
    assert series.channels == tuple(NAMES) and len(series.trial_starts) == 1
    np.testing.assert_array_equal(series.values, VALUES)
    if path.suffix in (".fif", ".xdf", ".nwb"):
        assert series.sampling_rate == 100 and series.events == ((50, "go"),)
    assert series.dated == (path.suffix in (".nc", ".dta"))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(InputError):
        gccore.read(path)


def test_a_lying_file_gets_a_4xx(service, tmp_path):
    for path in lying(tmp_path):
        reply = service.http.post(f"/v1/datasets?filename={path.name}", content=path.read_bytes())
        assert reply.status_code in (413, 422), path.name
        assert ("outside itself" in reply.text) == (path.stem == "link"), reply.text


def test_a_split_fif_names_the_part_that_it_lacks(tmp_path):
    import mne

    raw = mne.io.RawArray(
        np.ones((3, 300_000)), mne.create_info(NAMES, 100, "eeg"), verbose="error"
    )
    raw.save(tmp_path / "a_raw.fif", split_size="2MB", verbose="error")
    (tmp_path / "a_raw-1.fif").unlink()
    with pytest.raises(InputError, match=r"also needs the file 'a_raw-1\.fif'"):
        gccore.read(tmp_path / "a_raw.fif")


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pynwb", None)
    (tmp_path / "a.nwb").write_text("?")
    with pytest.raises(InputError, match=r"\[nwb\]"):
        gccore.read(tmp_path / "a.nwb")


def test_a_frame_that_pandas_put_in_hdf5_is_read_without_unpickling(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        group = file.create_group("df")
        group.attrs.update(
            pandas_type=np.bytes_("frame"), name=np.bytes_("cos\nsystem\n(S'exit 9'\ntR.")
        )
        group["axis0"] = group["block0_items"] = np.array(NAMES, "S")
        group["axis1"], group["block0_values"] = DATES.as_unit("ns").asi8, VALUES
        group["axis1"].attrs["kind"] = np.bytes_("datetime64")
    series = gccore.read(tmp_path / "a.h5")
    assert (
        series.channels == tuple(NAMES) and series.dated and np.array_equal(series.values, VALUES)
    )


def test_xarray_goes_by_its_dimensions_names():
    values = VALUES.reshape(4, 50, 3).transpose(2, 0, 1)
    array = xarray.DataArray(
        values, {"roi": NAMES, "time": np.arange(50) / 10}, ["roi", "trials", "time"]
    )
    for given in (array, array.to_dataset("roi")):
        series = gccore.read(given)
        assert (series.channels, series.trial_starts, series.sampling_rate) == (
            (*NAMES,),
            (0, 50, 100, 150),
            10,
        )
        np.testing.assert_array_equal(series.values, VALUES)
    with pytest.raises(InputError, match="which dimension is time"):
        gccore.read(xarray.DataArray(VALUES))
    assert gccore.read(xarray.DataArray(VALUES), {"time": "dim_0"}).values.shape == (200, 3)


def test_matrices_of_one_shape_in_a_mat_file_are_channels_of_trials(tmp_path):
    savemat(
        tmp_path / "a.mat",
        {name: it.reshape(4, 50) for name, it in zip(NAMES, VALUES.T, strict=True)} | {"fs": 9},
    )
    series = gccore.read(tmp_path / "a.mat")
    assert (series.channels, len(series.trial_starts), series.sampling_rate) == ((*NAMES,), 4, 9)
    np.testing.assert_array_equal(series.values, VALUES)
