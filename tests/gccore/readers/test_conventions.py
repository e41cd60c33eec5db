"""What a format's own conventions say of its rate, times, names and valid values."""

import numpy as np
import pandas as pd
import pytest
import xarray

import gccore
from gccore import InputError
from gccore.base.limits import DEFAULT_LIMITS
from gccore.readers import ReadOptions, read_file
from tests.gccore.readers import containers
from tests.gccore.readers.containers import DATES, FRAME, NAMES, VALUES, r_vector, rds

LONG = np.random.default_rng(0).normal(size=(3000, 3))


def test_an_xdf_stream_has_the_rate_of_its_timestamps(tmp_path):
    stamps = 5 + np.arange(3000) / 128  # and its header claims 100 Hz
    containers.xdf(tmp_path / "a.xdf", None, LONG, stamps, [(stamps[2000], "go")])
    series = gccore.read(tmp_path / "a.xdf")
    assert (series.sampling_rate, series.gaps, series.events) == (128, (), ((2000, "go"),))


@pytest.mark.parametrize("packet", [1, 10])
@pytest.mark.parametrize("dropouts", [(), (500, 1000, 1200, 2500)])
def test_an_xdfs_short_dropouts_are_gaps_and_move_no_marker(tmp_path, packet, dropouts):
    times = 5 + np.arange(3000) / 100 + 0.2 * np.searchsorted(dropouts, np.arange(3000), "right")
    jitter = np.random.default_rng(0).uniform(-0.008, 0.008, 3000 // packet).repeat(packet)
    events = ((20, "go"), (490, "bad move"), (1010, "go"), (2400, "stop"), (2990, "go"))
    markers = [(times[at], name) for at, name in events] + [(1, "early")]
    markers += [(times[at] - 0.1, "unrecorded") for at in dropouts]
    containers.xdf(tmp_path / "a.xdf", None, LONG, times + jitter, markers)
    series = gccore.read(tmp_path / "a.xdf")
    assert (series.sampling_rate, series.gaps, series.events) == (100, dropouts, events)


@pytest.mark.filterwarnings("ignore:SpikeEventSeries")  # pynwb takes its samples for channels
def test_nwbs_spike_snippets_are_no_time_series(tmp_path):
    containers.nwb(tmp_path / "a.nwb", spikes=500)
    np.testing.assert_array_equal(gccore.read(tmp_path / "a.nwb").values, VALUES)


def test_an_nwb_trial_outside_the_recording_is_no_event(tmp_path):
    trials = [(-3.0, -2.0, "early"), (-0.2, 0.3, "begun"), (0.5, 1.0, "go"), (9.0, 10.0, "late")]
    containers.nwb(tmp_path / "a.nwb", trials)
    series = gccore.read(tmp_path / "a.nwb")
    assert (series.events, series.spans) == (((50, "go"),), ((0, 30, "begun"), (50, 100, "go")))


def test_an_nwb_trials_condition_may_be_bytes_or_be_called_bad(tmp_path):
    containers.nwb(tmp_path / "a.nwb", [(0.5, 1.0, b"good"), (1.2, 1.5, b"bad")])
    series = gccore.read(tmp_path / "a.nwb")
    assert series.events == ((50, "good"), (120, "bad")) and np.isfinite(series.values).all()


@pytest.fixture(params=["h5netcdf", "scipy"])
def netcdf(request, tmp_path):
    def read(variables, **options):
        xarray.Dataset(variables).to_netcdf(tmp_path / "a.nc", engine=request.param)
        return gccore.read(tmp_path / "a.nc", options)

    return read


SINCE = {"units": "days since 2020-01-01", "standard_name": "time"}


def test_netcdfs_time_may_be_a_variable_of_the_observations(netcdf):
    newest_first = {name: ("obs", FRAME[name].to_numpy()[::-1]) for name in NAMES}
    series = netcdf(newest_first | {"time": ("obs", np.arange(200.0)[::-1], SINCE)})
    assert series.dated and series.times[0] == DATES[0].timestamp()
    np.testing.assert_array_equal(series.values, VALUES)


@pytest.mark.parametrize("layout", ["contiguous", "indexed", "padded"])
def test_netcdfs_stations_are_matched_by_time_however_they_are_stored(netcdf, layout):
    expected = VALUES.copy()
    expected[:30, 1] = expected[180:, 2] = np.nan
    day, station = np.nonzero(np.isfinite(expected))
    if layout == "contiguous":
        station, day = np.nonzero(np.isfinite(expected.T))
    variables = {"time": ("obs", 1.0 * day, SINCE), "flow": ("obs", expected[day, station])}
    if layout == "contiguous":
        counts = np.bincount(station).astype("i4")
        variables["row_size"] = "station", counts, {"sample_dimension": "obs"}
    elif layout == "indexed":
        variables["index"] = "obs", station.astype("i4"), {"instance_dimension": "station"}
    else:
        days = np.where(np.isfinite(expected.T), np.arange(200), np.nan)
        days[1], rows = np.roll(days[1], -30), expected.T.copy()
        rows[1] = np.roll(rows[1], -30)
        variables = {"time": (("station", "obs"), days, SINCE), "flow": (("station", "obs"), rows)}
    variables["name"] = "station", NAMES, {"cf_role": "timeseries_id"}
    series = netcdf(variables | {"lat": ("station", [1.0, 2.0, 3.0])})
    assert series.channels == ("flow x", "flow y", "flow z") and series.dated
    np.testing.assert_array_equal(series.values, expected)


def test_netcdfs_variables_can_be_chosen(netcdf):
    variables = {name: ("time", FRAME[name].to_numpy()) for name in NAMES}
    assert netcdf(variables, variable="x,z").channels == ("x", "z")


def test_netcdfs_bounds_are_no_channels(netcdf):
    depth = 9 + VALUES[:, 0]
    series = netcdf(
        {
            "time": ("time", np.arange(200.0), {"units": "s", "bounds": "edges"}),
            "edges": (("time", "nv"), np.arange(200.0)[:, None] + [0, 1]),
            "depth": ("time", depth, {"bounds": "layer"}),
            "layer": (("time", "nv"), depth[:, None] + np.abs(LONG[:200, :2]) * [-1, 1]),
            "heat": ("time", VALUES[:, 1]),
        }
    )
    assert series.channels == ("depth", "heat") and "edges" not in " ".join(series.notes)


PACKED = {"scale_factor": np.float32(0.1), "add_offset": np.float32(280)}


@pytest.mark.parametrize(
    ("kind", "attributes", "invalid"),
    [
        ("f4", {"valid_range": np.array([-50, 50], "f4")}, [3, 4]),
        ("f4", {"valid_min": np.float32(-50)}, [3]),
        ("i2", {"valid_max": np.int16(50)}, [4]),
        ("i2", PACKED | {"valid_range": np.array([-50, 50], "i2")}, [3, 4]),
        ("i2", PACKED | {"valid_range": np.array([275, 285], "f4")}, [3, 4]),
        ("i2", {"scale_factor": -0.1, "valid_min": np.int16(-50)}, [3]),
    ],
)
def test_netcdfs_values_outside_the_valid_range_are_missing(netcdf, kind, attributes, invalid):
    stored = (10 * VALUES[:, 0]).round().astype(kind)
    stored[1:5] = -50, 50, -51, 51
    series = netcdf({"x": ("time", stored, attributes), "y": ("time", VALUES[:, 1])})
    assert np.flatnonzero(np.isnan(series.values[:, 0])).tolist() == invalid


def r_frame(path, **columns):
    columns |= {name: FRAME[name].to_numpy() for name in NAMES}
    return gccore.read(
        rds(path, r_vector(columns, class_=["data.frame"], row_names=[-(2**31), -200]))
    )


@pytest.mark.parametrize(
    ("kind", "step"),
    [("yearquarter", "QS"), ("yearmonth", "MS"), ("yearweek", "W-MON"), ("yearqtr", "QS")],
)
def test_rs_periods_are_dates(tmp_path, kind, step):
    dates = pd.date_range("1980", periods=200, freq=step)
    days = 1.0 * (dates - pd.Timestamp(0)).days
    counted = 1980 + np.arange(200) / 4 if kind == "yearqtr" else days
    series = r_frame(
        tmp_path / "a.rds", when=r_vector(np.array(counted), class_=[kind, "vctrs_vctr"])
    )
    assert series.dated and series.times.tolist() == [date.timestamp() for date in dates]


def test_rs_integer64_holds_integers(tmp_path):
    counts = (1e10 * LONG[:200, 0]).astype(np.int64)
    counts[5:8] = np.iinfo(np.int64).min, -1, 0
    series = r_frame(tmp_path / "a.rds", count=r_vector(counts.view(float), class_=["integer64"]))
    np.testing.assert_array_equal(
        series.values[:, 0], np.where(np.arange(200) == 5, np.nan, counts)
    )


@pytest.mark.parametrize("holder", ["data.frame", "xts"])
@pytest.mark.parametrize(("zone", "step"), [("Asia/Tokyo", "h"), ("America/New_York", "D")])
def test_rs_times_go_by_the_clock_of_their_zone(tmp_path, holder, zone, step):
    local = pd.date_range("2020-01-01", periods=200, freq=step)
    seconds = [moment.timestamp() for moment in local.tz_localize(zone)]
    if holder == "xts":
        index = r_vector(seconds, tzone=[zone], tclass=["POSIXct", "POSIXt"])
        matrix = r_vector(VALUES.T.ravel(), dim=[200, 3], index=index, class_=["xts", "zoo"])
        series = gccore.read(rds(tmp_path / "a.rds", matrix))
    else:
        time = r_vector(seconds, class_=["POSIXct", "POSIXt"], tzone=[zone])
        series = r_frame(tmp_path / "a.rds", time=time)
    assert series.times.tolist() == [moment.timestamp() for moment in local]


def test_statas_labelled_numbers_are_channels_and_their_labels_name_conditions(tmp_path):
    numbers = pd.DataFrame(
        {"slump": 1 * (VALUES[:, 0] > 0), "rating": (VALUES[:, 1] * 2).astype(int)}
    )
    frame = numbers.assign(condition=np.arange(200) // 50 % 2, land=np.repeat([40, 56], 100))
    labels = {
        "slump": {0: "no", 1: "yes"},
        "rating": {-2: "far", 2: "far"},
        "condition": {0: "none", 1: "drug"},
        "land": {40: "Austria", 56: "Belgium"},
    }
    frame.assign(year=1900 + np.arange(200) % 100).to_stata(
        tmp_path / "a.dta", write_index=False, value_labels=labels
    )
    series = gccore.read(tmp_path / "a.dta")
    assert (series.channels, series.trial_starts) == (("slump", "rating"), (0, 100))
    assert series.labels[[0, 50]].tolist() == ["none", "drug"]
    np.testing.assert_array_equal(series.values, numbers)


def test_statas_labels_name_the_channels_of_a_long_table(tmp_path):
    frame = {"sector": pd.Categorical(np.repeat(NAMES, 200)), "t": [*range(200)] * 3}
    pd.DataFrame(frame).assign(output=VALUES.T.ravel()).to_stata(
        tmp_path / "a.dta", write_index=False
    )
    series = gccore.read(tmp_path / "a.dta")
    assert series.channels == tuple(NAMES) and np.array_equal(series.values, VALUES)


@pytest.mark.parametrize(
    "arrays",
    [
        {"X": VALUES, "channels": NAMES, "rate": 250},
        {"eeg": VALUES.T, "ch_names": np.array(NAMES, "S"), "sfreq": [250.0]},
        {"rate": VALUES, "channels": NAMES, "fs": 250},
    ],
)
def test_an_npz_gives_its_channels_and_rate(tmp_path, arrays):
    np.savez(tmp_path / "a.npz", **arrays)
    series = gccore.read(tmp_path / "a.npz")
    assert (series.channels, series.sampling_rate) == (tuple(NAMES), 250)
    np.testing.assert_array_equal(series.values, VALUES)
    chosen = gccore.read(tmp_path / "a.npz", {"sampling_rate": 9, "channels": "z,x"})
    assert (chosen.channels, chosen.sampling_rate) == (("z", "x"), 9)


@pytest.mark.parametrize(
    ("names", "why"), [(np.array(NAMES, object), "pickled"), (["x"], "1 names")]
)
def test_an_npzs_unusable_names_are_noted(tmp_path, names, why):
    np.savez(tmp_path / "a.npz", X=VALUES, channels=names)
    assert why in gccore.read(tmp_path / "a.npz").notes[0]


@pytest.mark.parametrize("kind", ["raw", "epochs", "MaxShield"])
@pytest.mark.parametrize("stored_as", ["a.fif", "upload"])
def test_a_fif_is_read_whatever_it_is_stored_as(tmp_path, kind, stored_as):
    import mne

    data = mne.io.RawArray(VALUES.T, mne.create_info(NAMES, 100, "mag"), verbose="error")
    with data.info._unlock():
        data.info["maxshield"] = kind == "MaxShield"
    if kind == "epochs":
        data = mne.make_fixed_length_epochs(data, 0.5, verbose="error")
    data.save(tmp_path / "a.fif", verbose="error")
    path = (tmp_path / "a.fif").rename(tmp_path / stored_as)
    series = read_file(path, "a.fif", ReadOptions(), DEFAULT_LIMITS)
    np.testing.assert_array_equal(series.values, VALUES)
    assert ("MaxShield" in " ".join(series.notes)) == (kind == "MaxShield")


def test_an_evoked_fif_is_refused_as_such(tmp_path):
    import mne

    mne.EvokedArray(VALUES.T, mne.create_info(NAMES, 100, "eeg")).save(tmp_path / "a-ave.fif")
    with pytest.raises(InputError, match="takes it for: evoked"):
        gccore.read(tmp_path / "a-ave.fif")


def test_variable_chooses_among_an_xarray_datasets_variables_in_memory():
    values = np.random.default_rng(0).normal(size=(3, 40))
    dataset = xarray.Dataset({name: ("time", it) for name, it in zip("abc", values, strict=True)})
    series = gccore.read(dataset, {"variable": "a,c"})
    assert series.channels == ("a", "c")
    np.testing.assert_array_equal(series.values.T, values[::2])
