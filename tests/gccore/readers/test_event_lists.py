"""Lists with a row for each event, as counts."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pynwb
import pytest

import gccore
from benchmarks.kinds.pieces import wandering
from gccore import InputError
from gccore.readers.formats import delimited
from gccore.readers.tables import text
from gccore.report.words import methods


def spikes(delay=0.004, seconds=60):
    """Unit 1 follows unit 0, and unit 10 is apart."""
    rng = np.random.default_rng(0)
    first, second, third = rng.uniform(0, seconds, (3, 600))
    answers = first[:250] + delay * rng.uniform(0.6, 1.4, 250)
    units = np.repeat([0, 1, 10], [600, 850, 600])
    return pd.DataFrame({"time": np.r_[first, second, answers, third].round(5), "unit": units})


def alarms():
    frame = spikes(90, 20 * 86_400).sort_values("time", ignore_index=True)
    dates = pd.Timestamp("2024-03-01") + pd.to_timedelta(frame["time"].round(), "s")
    names = frame["unit"].map({0: "pump 2 low", 1: "pump 10 low", 10: "Door open"})
    return pd.DataFrame({"timestamp": dates, "alarm": names})


def test_the_bin_follows_the_delay_and_the_edge_is_found():
    for frame, low, high in ((spikes(), 0.002, 0.005), (alarms(), 60, 120)):
        result = gccore.fit(frame)
        assert low <= round(1 / result.provenance["sampling_rate"], 3) <= high
        assert [(it["source"], it["target"]) for it in result.edges] in (
            [("unit 0", "unit 1")],
            [("pump 2 low", "pump 10 low")],
        )
        assert "2,050 events were counted in bins of" in result.notes[0]
        assert "counts of events in bins of" in methods.paragraph(result)


def test_the_counts_are_a_histogram():
    frame = spikes()
    series = gccore.read(frame, {"sampling_rate": 10})
    for counts, unit in zip(series.values.T, (0, 1, 10), strict=True):
        times = frame["time"][frame["unit"] == unit] + 1e-4
        np.testing.assert_array_equal(counts, np.histogram(times, np.r_[series.times, np.inf])[0])


SAVINGS = {
    "sorted by time": lambda it: it.sort_values("time").to_csv(index=False),
    "the other way round": lambda it: it[["unit", "time"]].to_csv(index=False, sep=";"),
    "other names": lambda it: it.set_axis(["Spike_Time", "cluster_id"], axis=1).to_csv(index=False),
    "in ms": lambda it: pd.DataFrame({"time_ms": 1000 * it["time"], "neuron": it["unit"]}).to_csv(
        index=False
    ),
    "no header": lambda it: it.to_csv(index=False, header=False, sep=" "),
    "with sizes": lambda it: it.assign(amplitude=np.sin(it.index)).to_csv(index=False),
    "words": lambda it: it.assign(unit=[f"n{at}" for at in it["unit"]]).to_csv(index=False),
}


@pytest.mark.parametrize("name", SAVINGS)
def test_every_way_of_saving_gives_the_same_counts(tmp_path, name):
    frame = spikes().sort_values(["unit", "time"], ignore_index=True)
    (tmp_path / "a.csv").write_text(SAVINGS[name](frame))
    np.testing.assert_array_equal(gccore.read(tmp_path / "a.csv").values, gccore.read(frame).values)


@pytest.mark.parametrize("make", [alarms, lambda: spikes().sort_values("time")])
def test_a_long_file_is_read_in_blocks_to_the_same_counts(tmp_path, monkeypatch, make):
    make().to_csv(tmp_path / "a.csv", index=False)
    whole = gccore.read(tmp_path / "a.csv")
    assert whole.values.sum() == 2050
    monkeypatch.setattr(delimited, "LONG_LIST_BYTES", 1000)
    monkeypatch.setattr(text, "BLOCK_BYTES", 3000)
    assert gccore.read(tmp_path / "a.csv").digest() == whole.digest()


def test_nwbs_units(tmp_path):
    frame, file = spikes(), pynwb.NWBFile("", "a", datetime(2020, 1, 1, tzinfo=UTC))
    for unit, times in frame.groupby("unit")["time"]:
        file.add_unit(spike_times=np.sort(times), id=unit)
    file.add_trial(10.0, 20.0)
    with pynwb.NWBHDF5IO(tmp_path / "a.nwb", "w") as saved:
        saved.write(file)
    series = gccore.read(tmp_path / "a.nwb")
    assert series.channels == ("unit 0", "unit 1", "unit 10")
    np.testing.assert_array_equal(series.values, gccore.read(frame).values)
    assert series.times[series.events[0][0]] == pytest.approx(10)


def test_trials_keep_their_labels_and_a_pause_is_a_gap():
    frame = spikes().assign(trial=lambda it: it["time"] // 10)
    frame = frame.assign(time=frame["time"] % 10, condition=np.where(frame["trial"] < 3, "a", "b"))
    series = gccore.read(frame.sort_values(["trial", "time"], ignore_index=True))
    assert len({*series.trial_lengths()}) == 1
    assert "".join(series.labels[[*series.trial_starts]]).startswith("aaabbb")
    paused = gccore.read(spikes().assign(time=lambda it: it["time"] + 30 * (it["time"] > 30)))
    assert len(paused.gaps) == 1 and len(paused.values) / paused.sampling_rate < 61


def test_resample_counts_them_again_at_any_step_through_the_service(service):
    result = service.client.fit(alarms(), resample="45s")
    assert result.provenance["step"]["size"] == pytest.approx(45)
    assert [it["source"] for it in result.edges] == ["pump 2 low"]


def test_samples_are_not_taken_for_events():
    rng = np.random.default_rng(0)
    times, kinds = rng.exponential(size=300).cumsum(), rng.choice(["a", "b"], 300)
    diary = pd.DataFrame({"time": times, "type": kinds, "x": rng.random(300), "y": rng.random(300)})
    assert gccore.read(diary).channels == ("x", "y")
    assert gccore.read(diary, {"kind": "type"}).channels == ("a", "b")
    assert gccore.read(diary.rename(columns={"type": "alarm"}), {"kind": "none"}).channels == (
        "x",
        "y",
    )
    prices = pd.DataFrame(
        {"time": times[:150].repeat(2), "symbol": ["a", "b"] * 150, "price": diary["x"]}
    )
    assert gccore.read(prices).values.shape == (150, 2)


def test_one_kind_is_refused():
    with pytest.raises(InputError, match="two kinds or more"):
        gccore.read(spikes().assign(unit=1))


@pytest.mark.parametrize(("levels", "memory"), [(["ok", "high"], 0), (["low", "high"], 0.7)])
def test_a_log_with_a_column_of_alarms_keeps_its_measurements(levels, memory):
    rng = np.random.default_rng(0)
    log = pd.DataFrame(wandering(rng, (300, 2), memory), columns=["x", "y"])
    log = log.assign(time=rng.exponential(size=300).cumsum(), alarm=rng.choice(levels, 300))
    assert gccore.read(log).channels == ("x", "y")


def test_an_alarms_end_is_not_counted_and_its_message_is_its_kind():
    onsets = spikes().sort_values("time")
    onsets = pd.DataFrame(
        {
            "ts": (1.7e12 + 1e6 * onsets["time"]).round(),
            "Priority": np.resize(["High", "Low"], len(onsets)),
            "Message": "pump " + onsets["unit"].astype(str),
            "State": "ACTIVE",
        }
    )
    both = pd.concat([onsets, onsets.assign(ts=onsets["ts"] + 9000, State="CLEARED")])
    series = gccore.read(both.sort_values("ts", ignore_index=True))
    assert series.channels == ("pump 0", "pump 1", "pump 10") and series.dated
    assert series.values.sum() == len(onsets)
    outcomes = onsets.assign(State=np.resize(["ok", "failed"], len(onsets)))
    assert gccore.read(outcomes).values.sum() == len(onsets)


def test_of_two_delays_the_shorter_sets_the_bin():
    events = spikes(seconds=600)
    echoes = pd.DataFrame({"time": events["time"].repeat(2).to_numpy(), "unit": 11})
    echoes["time"] += np.random.default_rng(1).uniform(0.4, 0.6, len(echoes))
    assert gccore.read(pd.concat([events, echoes])).sampling_rate == 200
