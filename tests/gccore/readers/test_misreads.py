"""Files that are easy to read wrongly without any sign of it."""

import edfio
import mne
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import gccore
from gccore import InputError
from gccore.readers.inputs import as_file
from gccore.readers.tables import text
from tests.gccore.readers import formats
from tests.gccore.readers.formats import RATE

VALUES = np.random.default_rng(0).normal(size=(400, 3)).round(3)
NAMES = ("a", "b", "c")


@pytest.fixture
def read(tmp_path):
    def read(lines, saved_as="utf-8", **options):
        (tmp_path / "a.txt").write_bytes("\n".join([*lines, ""]).encode(saved_as))
        return gccore.read(tmp_path / "a.txt", options)

    return read


def rows(values=VALUES, separator=","):
    return [separator.join(map(str, row)) for row in values]


def notes(series):
    return " ".join(series.notes)


@pytest.mark.parametrize("saved_as", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_is_read_as_written(read, saved_as):
    assert read(["CO₂,CH₄,N₂O", *rows(VALUES[:60])], saved_as).channels == ("CO₂", "CH₄", "N₂O")
    series = read(["CO₂,CH₄,N₂O", *(row.replace("-", "−") for row in rows())], saved_as)
    assert series.channels == ("CO₂", "CH₄", "N₂O")
    np.testing.assert_array_equal(series.values, VALUES)
    assert ("not UTF-8" in notes(series)) == ("8" not in saved_as)


def test_windows_1252_is_noted_however_late_it_shows(read, monkeypatch):
    monkeypatch.setattr(text, "HEAD_BYTES", 1000)
    labelled = [f"{row},{'rest' if at < 300 else 'café'}" for at, row in enumerate(rows())]
    series = read(["a,b,c,label", *labelled], "cp1252")
    assert series.labels[-1] == "café"
    assert "was read as windows-1252" in notes(series)


def test_the_encoding_option_is_obeyed_or_refused(read):
    lines = ["温度,湿度,風", *rows()]
    assert read(lines, "shift_jis", encoding="shift_jis").channels == ("温度", "湿度", "風")
    with pytest.raises(InputError, match="not text in utf-8"):
        read(lines, "shift_jis", encoding="utf-8")


FIVE = "%Y %m %d %H %M"


@pytest.mark.parametrize(
    ("header", "form", "spare"),
    [
        (["#YY MM DD hh mm a b c VIS", "#yr mo dy hr mn m/s m hPa nmi"], FIVE, " MM"),
        (["#YY MM DD hh mm a b c", "#yr mo dy hr mn m/s m hPa"], FIVE, ""),
        (["# a title that has just eight words too", "# YY MM DD hh mm a b c"], FIVE, ""),
        (["YY MM DD hh mm a b c"], "%y %m %d %H %M", ""),
        (["yyyy mm dd hh mm a b c"], FIVE, ""),
        (["Day Month Year Hour Minute Second a b c"], "%d %b %Y %H %M %S", ""),
        (["Jahr Monat Tag Stunde Minute a b c"], FIVE, ""),
        (["year doy hour min a b c"], "%Y %j %H %M", ""),
        (["year month day time a b c"], "%Y %m %d %H:%M", ""),
        (["date hour minute a b c"], "%Y-%m-%d %H %M", ""),
    ],
)
def test_a_date_in_several_columns_puts_the_rows_in_order(read, header, form, spare):
    dates = pd.date_range("2021-03-01", periods=400, freq="10min")
    lines = [
        f"{at:{form}} {row}{spare}" for at, row in zip(dates, rows(separator=" "), strict=True)
    ]
    series = read([*header, *lines[::-1]])
    assert (series.channels, series.trial_starts, series.gaps) == (NAMES, (0,), ())
    np.testing.assert_array_equal(series.values, VALUES)
    np.testing.assert_array_equal(series.times, dates[0].timestamp() + 600 * np.arange(400))


def test_a_channel_named_like_part_of_a_date_stays_a_channel():
    dates, counts = pd.date_range("2021", periods=400), (70 + 10 * VALUES).round()
    frame = pd.DataFrame(counts, columns=["mm", "HR", "min"])
    series = gccore.read(frame.assign(year=dates.year, month=dates.month, day=dates.day))
    assert (series.channels, series.dated) == (("mm", "HR", "min"), True)


def test_a_spreadsheets_day_numbers_are_dates():
    days = pd.bdate_range("2021", periods=400)
    series = gccore.read(pd.DataFrame(VALUES).assign(Date=(days - pd.Timestamp("1899-12-30")).days))
    assert (series.dated, series.gaps, series.times[0]) == (True, (), days[0].timestamp())


def test_mm_is_missing_among_numbers_and_a_label_among_words(read):
    lines = [f"{row},{('MM', 'MN')[at // 200]}" for at, row in enumerate(rows())]
    series = read(["a,b,c,label", "1,MM,2,MM", *lines])
    assert np.argwhere(np.isnan(series.values)).tolist() == [[0, 1]]
    assert series.outline().classes == ["MM", "MN"]


@pytest.mark.parametrize(("name", "origin"), [("timestamps", 1.6e9), ("timestamps", 9), ("t", 0)])
@pytest.mark.parametrize("packet", [1, 12, 500])
def test_jitter_makes_no_trials_and_hides_no_gap(name, origin, packet):
    rng, samples = np.random.default_rng(1), np.r_[0:2000, 2100:4100]
    times = origin + samples / 256 + rng.uniform(0, 0.016, 4000 // packet + 1).repeat(packet)[:4000]
    values = rng.normal(size=(4000, 2))
    series = gccore.read(pd.DataFrame(values).assign(**{name: times}))
    assert (series.trial_starts, series.gaps) == ((0,), (2000,))
    np.testing.assert_array_equal(series.values, values)
    assert series.times - origin == pytest.approx(samples / 256, abs=0.02)


@pytest.mark.parametrize("packet", [2, 4, 12])
def test_packets_make_no_gaps_and_hide_none(packet):
    samples = np.r_[0:2400, 2520:4920]
    times = 1.7e9 + samples // packet * packet / 256 + samples % packet * 1e-5
    values = np.random.default_rng(0).normal(size=(4800, 2))
    series = gccore.read(pd.DataFrame(values).assign(timestamps=times))
    assert (series.trial_starts, series.gaps) == ((0,), (2400,))
    assert series.sampling_rate == pytest.approx(256, rel=1e-3)


@pytest.mark.parametrize(
    "columns",
    [
        {"MESS_DATUM": "%Y%m%d%H"},
        {"TIMESTAMP_START": "%Y%m%d%H%M"},
        {"when": "%Y%m%d%H%M%S"},
        {"Year": "%Y", "Month": "%m", "Day": "%d", "Hour (UTC)": "%H"},
        {"year": "%Y", "month": "%m", "day": "%d", "hhmm": "%H%M"},
    ],
)
def test_hours_spelled_in_numbers_with_the_newest_first(read, columns):
    dates = pd.date_range("2019-12-25", periods=len(VALUES), freq="h")
    stamps = dates.strftime(",".join(columns.values()))
    lines = [f"{stamp},{row}" for stamp, row in zip(stamps, rows(), strict=True)]
    series = read([",".join([*columns, *NAMES]), *reversed(lines)])
    np.testing.assert_array_equal(series.values, VALUES)
    assert series.times.tolist() == [date.timestamp() for date in dates]


def test_seconds_since_1970_are_not_taken_to_spell_hours():
    seconds = 1_801_010_100 + 3600 * np.arange(400)
    assert gccore.read(pd.DataFrame(VALUES).assign(timestamp=seconds)).times.tolist() == [*seconds]


def test_no_encoding_is_guessed(read):
    series = read(["Caf\xe9\x81,b,c", *rows()], "latin-1")
    assert series.channels[0].startswith("Caf\xe9")
    with pytest.raises(InputError, match="byte-order mark says utf-8"):
        read(["\xef\xbb\xbfa,b\xb5,c", *rows()], "latin-1")


def test_short_trials_and_restarts_are_not_jitter():
    short = pd.DataFrame(VALUES).assign(time=np.arange(400) % 20 / 1000)
    assert gccore.read(short).trial_starts == tuple(range(0, 400, 20))
    rng = np.random.default_rng(0)
    times = np.arange(4000) % 2000 / 256 + rng.uniform(0, 0.016, 4000)
    series = gccore.read(pd.DataFrame(rng.normal(size=(4000, 2))).assign(time=times))
    assert series.trial_starts == (0, 2000)
    assert series.sampling_rate == pytest.approx(256, rel=1e-3)


def pulses(codes):
    line = np.zeros(400)
    for at, code in codes.items():
        line[at : at + 3] = code
    return line


CODES = {50: 1, 150: 2, 250: 7}
EVENTS = ((50, "1"), (150, "2"), (250, "7"))


@pytest.mark.parametrize("name", ["Marker0", "marker_1", "Trigger 2", "EventMarker", "event_id"])
def test_a_column_of_markers_holds_events(name):
    series = gccore.read(pd.DataFrame(VALUES, columns=NAMES).assign(**{name: pulses(CODES)}))
    assert (series.channels, series.events) == (NAMES, EVENTS)
    assert name in gccore.read(pd.DataFrame(VALUES, columns=["a", "b", name])).channels


def raw_with(**channels):
    """Each further channel is (type, values)."""
    types = ["eeg"] * 3 + [kind for kind, _ in channels.values()]
    values = np.vstack([VALUES.T, *(line for _, line in channels.values())])
    info = mne.create_info([*NAMES, *channels], RATE, types)
    return mne.io.RawArray(values, info, first_samp=70, verbose="error")


@pytest.mark.parametrize("whole", ["STI101", "STI 014"])
def test_a_raws_events_are_those_that_mne_finds(whole):
    codes = pulses({0: 3, 50: 1, 100: 5, 103: 4, 200: 4, 203: 5}).astype(int)
    bits = {f"STI00{bit + 1}": ("stim", 5 * (codes >> bit & 1)) for bit in range(3)}
    raw = raw_with(**bits, **{whole: ("stim", codes)})
    found = [(at - 70, str(code)) for at, _, code in mne.find_events(raw, verbose="error")]
    assert [*gccore.read(raw).events] == found == [(50, "1"), (100, "5"), (200, "4"), (203, "5")]


@pytest.mark.parametrize("form", ["raw", "raw on disk", "epochs", "epochs not loaded"])
def test_pending_projections_are_applied_to_a_copy(tmp_path, form):
    data = raw_with().set_eeg_reference(projection=True, verbose="error")
    if form == "raw on disk":
        data.save(tmp_path / "a_raw.fif", verbose="error")
        data = mne.io.read_raw_fif(tmp_path / "a_raw.fif", verbose="error")
    elif form != "raw":
        data = mne.make_fixed_length_epochs(data, 10, form == "epochs", proj=False, verbose="error")
    loaded = data.preload
    np.testing.assert_allclose(gccore.read(data).values.T, VALUES.T - VALUES.mean(1), atol=1e-6)
    assert (data.proj, data.preload) == (False, loaded)
    np.testing.assert_allclose(data.get_data(verbose="error").ravel()[:9], VALUES[:9, 0], atol=1e-6)


def test_mnes_head_position_and_system_channels_are_no_nodes(tmp_path):
    noise = iter(np.random.default_rng(1).normal(size=(7, 400)))
    types = {kind: kind for kind in ("chpi", "syst", "ias", "exci", "ref_meg", "eog")}
    others = {name: (kind, next(noise)) for name, kind in (types | {"HLC0011": "misc"}).items()}
    raw = raw_with(**others, Trigger=("misc", pulses(CODES)))
    for data in (raw, as_file(raw, tmp_path)):
        series = gccore.read(data)
        assert (series.channels, series.events) == ((*NAMES, "eog"), EVENTS)
        assert gccore.read(data, {"channels": "chpi,a"}).channels == ("chpi", "a")


@pytest.mark.parametrize("save", [savemat, formats.mat73])
def test_fieldtrips_trigger_and_system_channels_are_no_nodes(tmp_path, save):
    names = [*NAMES, "STI001", "STI101", "CHPI001", "coil"]
    noise = np.random.default_rng(1).normal(size=(400, 2))
    values = np.column_stack([VALUES, 5 * (pulses(CODES) % 2), pulses(CODES), noise])
    header = {"label": formats.cell(["coil", "a"]), "chantype": formats.cell(["headloc", "eeg"])}
    save(tmp_path / "a.mat", {"data": formats.fieldtrip([values], names, hdr=header)})
    series = gccore.read(tmp_path / "a.mat")
    assert (series.channels, series.events) == (NAMES, EVENTS)


@pytest.mark.parametrize("suffix", ["edf", "bdf"])
@pytest.mark.parametrize("physical_range", [(0, 255), (0, 7), (-1000, 1000)])
def test_an_edfs_trigger_codes_are_scaled(tmp_path, suffix, physical_range):
    whole, one = {"edf": (edfio.Edf, edfio.EdfSignal), "bdf": (edfio.Bdf, edfio.BdfSignal)}[suffix]
    signals = [one(VALUES[:, at].copy(), RATE, label=name) for at, name in enumerate(NAMES)]
    trigger = one(pulses(CODES), RATE, label="Status", physical_range=physical_range)
    whole([*signals, trigger]).write(tmp_path / f"a.{suffix}")
    assert gccore.read(tmp_path / f"a.{suffix}").events == EVENTS


def test_biosemis_codes_are_stored_as_they_are(tmp_path):
    signals = [edfio.BdfSignal(VALUES[:, at].copy(), RATE, label=NAMES[at]) for at in range(3)]
    status = edfio.BdfSignal(np.zeros(400), RATE, label="Status", physical_range=(-262144, 262143))
    status.digital[:] = pulses(CODES) + 0x1C0000
    edfio.Bdf([*signals, status]).write(tmp_path / "a.bdf")
    assert gccore.read(tmp_path / "a.bdf").events == EVENTS


def test_an_annotation_before_the_start_is_no_event(tmp_path):
    marks = [(-3, None, "early"), (-1, 2, "BAD"), (0, None, "first"), (50, None, "late")]
    annotations = [edfio.EdfAnnotation(*mark) for mark in marks]
    formats.edf(tmp_path / "a.edf", VALUES, NAMES, annotations=annotations)
    series = gccore.read(tmp_path / "a.edf")
    assert series.events == ((0, "first"),)
    assert np.flatnonzero(np.isnan(series.values[:, 0])).tolist() == [*range(10)]


@pytest.mark.parametrize("kind", [b"EDF+C", b"EDF+D"])
def test_an_annotation_may_be_in_latin_1(tmp_path, kind):
    annotations = [edfio.EdfAnnotation(0.5, None, "caf?"), edfio.EdfAnnotation(9, None, "CO₂")]
    formats.edf(path := tmp_path / "a.edf", VALUES, NAMES, annotations=annotations)
    path.write_bytes(path.read_bytes().replace(b"caf?", b"caf\xe9").replace(b"EDF+C", kind))
    series = gccore.read(path)
    assert series.events == ((5, "café"), (90, "CO₂"))
    assert "not UTF-8" in notes(series)


@pytest.mark.parametrize("stem", ["a", "Müller"])
def test_brainvision_may_be_in_the_ansi_codepage(tmp_path, stem):
    event = {"onset": 12, "description": "Augen geöffnet", "type": "Comment"}
    formats.brainvision(path := tmp_path / f"{stem}.vhdr", VALUES, ["a", "b", "ç"], [event])
    for file in (path, path.with_suffix(".vmrk")):
        file.write_text(file.read_text("utf-8").replace("UTF-8", "ANSI"), "cp1252", newline="\r\n")
    for series in (gccore.read(path), gccore.read(as_file(path, tmp_path))):
        assert (series.channels, series.events) == (("a", "b", "ç"), ((12, "Augen geöffnet"),))


def test_an_edf_is_read_at_the_rate_that_holds_the_most_values(tmp_path):
    fast = [edfio.EdfSignal(VALUES[:, at].copy(), 100, label=NAMES[at]) for at in range(3)]
    slow = [edfio.EdfSignal(VALUES[at : at + 4, 0].copy(), 1, label=f"s{at}") for at in range(4)]
    edfio.Edf([*slow, *fast]).write(tmp_path / "a.edf")
    series = gccore.read(tmp_path / "a.edf")
    assert (series.channels[4:], series.sampling_rate) == (NAMES, 100)
    assert series.slower == dict.fromkeys(series.channels[:4], 100)


def test_labels_and_events_that_differ_in_case_or_form_are_one():
    spellings = ["Rest", "rest", "rest", "REST.", "caf\u00e9", "caf\u00e9", "cafe\u0301", "CAFÉ"]
    labels, meant = np.repeat(spellings, 50), ["rest"] * 200 + ["caf\u00e9"] * 200
    frame = pd.DataFrame(VALUES)
    assert gccore.read(VALUES, labels=labels).labels.tolist() == meant
    assert gccore.read(frame.assign(label=labels)).labels.tolist() == meant
    assert gccore.read(np.split(VALUES, 8), labels=spellings).labels.tolist() == meant
    marked = gccore.read(frame.assign(event=np.where(np.arange(400) % 50, "", labels)))
    assert marked.outline().events == {"rest": 4, "caf\u00e9": 4}


@pytest.mark.parametrize("name", ["buoy_newest_first.txt", "buoy_units_row.txt", "buoy_MM.txt"])
def test_buoy_logs(shared, name):
    series = gccore.read(shared / "cases" / name)
    assert (series.channels, len(series.values)) == (("WSPD", "WVHT", "PRES"), 400)
    edges = gccore.fit(series, model="var").edges
    assert [(edge["source"], edge["target"]) for edge in edges] == [("WSPD", "WVHT")]
