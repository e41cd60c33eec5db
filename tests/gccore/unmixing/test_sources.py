"""From sensors to sources, on heads whose sources are known."""

from dataclasses import replace
from functools import cache

import mne
import numpy as np
import pytest
from scipy import signal

import gccore
from benchmarks import heads
from gccore import InputError, Result
from gccore.report.contents import Opening
from gccore.report.words import methods
from gccore.unmixing.unmixing import unmix


@cache
def head(seed=0, **how):
    return heads.simulate(np.random.default_rng(seed), 32, **{"samples": 8000, "ratio": 10} | how)


@cache
def fitted():
    return gccore.fit(head().series, components=8)


def patterns_of(unmixing):
    return np.array([it.pattern for it in unmixing.components if it.kind == "source"])


def test_the_edges_among_the_sources_are_called_where_the_sensors_have_none():
    sensors = gccore.fit(head().series, channels=head().series.channels[::3], spectrum=False)
    assert not sensors.edges and sensors.answer.endswith("set components=auto.")
    assert Opening.of(sensors).next_fits[0].settings == {"components": "auto"}
    called, truth = fitted().adjacency(), heads.true_edges(head(), fitted().patterns)
    assert (called & truth).sum() >= 3 and not (called & ~truth).any()
    assert "components=auto" not in fitted().answer


def test_a_source_is_named_by_where_it_is_strongest_and_its_filter_gives_it():
    result = fitted()
    assert result.sensors == [*head().series.channels] and result.patterns.shape == (8, 32)
    for number, (name, pattern) in enumerate(zip(result.channels, result.patterns, strict=True), 1):
        first, second = np.argsort(-np.abs(pattern))[:2]
        assert name == f"IC{number} ({result.sensors[first]}, {result.sensors[second]})"
        assert pattern[first] > 0
    filters = np.array([it["filter"] for it in result.components])
    np.testing.assert_allclose(filters @ result.patterns.T, np.eye(8), atol=1e-6)
    assert "unmixed once from 32 sensors" in methods.paragraph(result)


def test_the_background_is_said_not_to_repeat():
    real = np.abs(np.corrcoef(head().patterns, fitted().patterns)[:6, 6:]).max(axis=0) > 0.9
    agreements = np.array([it["agreement"] for it in fitted().components])
    assert real.sum() == 6 and agreements[real].min() > 0.8 > agreements[~real].min()
    (note,) = (it for it in fitted().notes if "do not come out the same" in it)
    assert [name in note for name in fitted().channels] == [*(agreements < 0.8)]


def test_the_answer_names_a_source_that_has_a_finding_and_does_not_repeat():
    result = fitted()
    doubted = result.edges[0]["source"]
    sure = [it | {"agreement": 0.5 if it["name"] == doubted else 1} for it in result.components]
    assert f"But {doubted} does not come out the same" in replace(result, components=sure).answer
    sure = [it | {"agreement": 1} for it in result.components]
    assert "But" not in replace(result, components=sure).answer


def test_the_table_of_components_has_each_pattern():
    table = fitted().to_pandas("components")
    wide = table.pivot(index="component", columns="sensor", values="pattern")
    assert np.allclose(wide.loc[fitted().channels, fitted().sensors], fitted().patterns)


def test_gaussian_sources_are_told_apart_too():
    gaussian = head(bursts=False, coupled=False)
    found = patterns_of(unmix([gaussian.series], "auto", 0))
    assert (np.abs(np.corrcoef(gaussian.patterns, found)[:6, 6:]).max(axis=1) > 0.8).sum() >= 5


def test_the_sensors_unit_and_a_drift_do_not_matter():
    series = head().series
    drift = np.linspace(0, 1, 8000)[:, None] * np.random.default_rng(0).normal(0, 20, 32)
    moved = unmix([replace(series, values=1e-6 * (series.values + drift + 100))], 8, 0)
    likeness = np.corrcoef(head().patterns, patterns_of(moved))[:6, 6:]
    assert np.abs(likeness).max(axis=1).min() > 0.9


def test_blinks_hum_and_a_bad_electrode_are_named_and_conditioned_on():
    series, rng = head(coupled=False).series, np.random.default_rng(1)
    blinks = np.convolve(rng.random(8000) < 0.002, signal.windows.hann(70), "same")
    forward = {"Fp": 1, "AF": 0.6, "F3": 0.3, "F4": 0.3, "Fz": 0.3, "F7": 0.3, "F8": 0.3}
    values = series.values + 40 * np.outer(
        blinks, [forward.get(it[:2], 0.05) for it in series.channels]
    )
    values += np.outer(np.sin(2 * np.pi * 50 * np.arange(8000) / 250), rng.uniform(1, 4, 32))
    values[:, series.channels.index("P3")] += 8 * rng.standard_t(4, 8000)
    result = gccore.fit(replace(series, values=values), components=6)
    artefacts = [it["name"].partition(" ")[2] for it in result.components[6:]]
    assert sorted(artefacts) == ["(bad electrode P3)", "(blinks)", "(hum)"]
    assert len(result.channels) == len(result.patterns) == 6 and not result.edges
    assert np.abs(np.corrcoef(head().patterns, result.patterns)[:6, 6:]).max(axis=1).min() > 0.8
    assert result.settings["covariates"] == [] and "conditioned on" in " ".join(result.notes)


def test_windows_and_conditions_share_one_unmixing():
    labelled = replace(head().series, labels=np.repeat(["rest", "task"] * 4, 1000))
    for views in ({"window": 4000}, {"by_label": True}):
        result = gccore.fit(labelled, components=8, model="var", max_lag=2, spectrum=False, **views)
        assert result.channels == fitted().channels and len(result.windows or result.states) == 2
        np.testing.assert_allclose(result.patterns, fitted().patterns)


def study(each):
    settings = {"model": "var", "max_lag": 2, "spectrum": False, "components": "auto"}
    return gccore.fit(each, subjects=[f"s{at}" for at in range(len(each))], **settings)


@pytest.mark.slow
def test_a_study_has_the_sources_that_every_subject_shows():
    series = head(samples=25_000).series
    each = [series.taking(slice(at, at + 5000)) for at in range(0, 25_000, 5000)]
    result = study([replace(it, values=it.values * gain) for gain, it in enumerate(each, 1)])
    likeness = np.abs(np.corrcoef(head().patterns, result.patterns)[:6, 6:])
    assert result.is_of_a_population and len(result.channels) >= 5
    assert likeness.max(axis=0).min() > 0.9


def test_a_study_of_unlike_heads_is_refused_with_the_reason():
    each = [head(seed, samples=3000).series for seed in range(3)]
    with pytest.raises(InputError, match=r"must mean the same in every subject.*same pattern"):
        study(each)


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"components": 33}, "that many sensors, and there are 32"),
        ({"components": 20}, "12,000 usable samples, and there are 8,000. Set components to 16"),
        ({"components": 1}, "from 2 to 64"),
        ({"components": "many"}, "Give auto"),
        ({"components": 4, "forbid": "Fz->Cz"}, "forbid names channels"),
        ({"components": 4, "assume": "separate_sensors"}, "never true of components"),
        ({"components": 4, "channels": "Fz,Cz,Pz,Oz", "reference": "Oz"}, "that many sensors"),
    ],
)
def test_what_cannot_be_unmixed_is_refused(settings, why):
    with pytest.raises(InputError, match=why):
        gccore.fit(head().series, **settings)


def test_more_sources_than_the_rank_are_refused():
    four = replace(
        head().series, values=head().series.values[:, :4], channels=(*"abcd",), columns=()
    )
    with pytest.raises(InputError, match="hold only 3 independent signals"):
        gccore.fit(four, components=4, reference="average")


def test_the_maps_are_drawn_and_saved(tmp_path):
    fitted().save(tmp_path / "result.npz")
    again = Result.load(tmp_path / "result.npz")
    np.testing.assert_array_equal(again.patterns, np.load(tmp_path / "result.npz")["patterns"])
    titles = [it.get_title() for it in again.plot("sources").axes[:8]]
    assert [it.splitlines()[0] for it in titles] == again.channels
    places = {
        it["channel"]: it["points"][0] for it in again.plot().to_map()["spots"] if "channel" in it
    }
    left, right = ([*(it for it in places if it[-2] in side)] for side in ("1357", "2468"))
    assert np.mean([places[it][0] for it in left]) < np.mean([places[it][0] for it in right])
    nameless = replace(again, sensors=[f"x{at}" for at in range(32)])
    assert len(nameless.plot("sources").axes[0].get_yticks()) == 8


def as_raw(series):
    info = mne.create_info([*series.channels], series.sampling_rate, "eeg")
    return mne.io.RawArray(series.values.T, info, verbose="error").set_montage("biosemi32")


@pytest.mark.parametrize("ending", ["_raw.fif", ".set"])
def test_a_cap_with_other_names_gets_a_head_from_its_file(tmp_path, ending):
    raw = as_raw(head(samples=600).series)
    raw.rename_channels({name: f"E{at}" for at, name in enumerate(raw.ch_names)})
    path = tmp_path / f"a{ending}"
    (raw.save if ending == "_raw.fif" else raw.export)(path, verbose="error")
    result = gccore.fit(path, channels="E0,E6,E15,E23,E29,E31", model="var", max_lag=1)
    front_left, left, back, right, _, top = (result.positions[it] for it in result.channels)
    assert front_left[1] > 0.8 and left[0] < -0.8 and back[1] < -0.8 and right[0] > 0.8 < top[2]
    spots = {
        it["channel"]: it["points"][0] for it in result.plot().to_map()["spots"] if "channel" in it
    }
    assert spots["E6"][0] < spots["E31"][0] < spots["E23"][0] and spots["E0"][1] < spots["E15"][1]


def test_an_icas_sources_and_label_time_courses_go_in_as_they_are():
    raw = as_raw(head(samples=1500).series).filter(1, None, verbose="error")
    ica = mne.preprocessing.ICA(4, method="picard", random_state=0, verbose="error").fit(
        raw, verbose="error"
    )
    assert gccore.read(ica.get_sources(raw)).channels == ("ICA000", "ICA001", "ICA002", "ICA003")
    courses, names = np.random.default_rng(0).normal(size=(4, 3, 200)), ["a-lh", "a-rh", "b-lh"]
    for given, trials in ((courses[0], 1), ([*courses], 4), (iter(courses), 4)):
        series = gccore.read(given, {"names": names, "sampling_rate": 100})
        assert (series.channels, len(series.trial_starts)) == ((*names,), trials)
        np.testing.assert_array_equal(series.values[:200], courses[0].T)


def test_the_service_unmixes_once_for_all_its_parts(service):
    result = service.client.fit(as_raw(head().series), components=8, window=4000, model="var")
    assert result.channels == fitted().channels and len(result.windows) == 2
    assert result.positions.keys() == {*result.sensors}


@pytest.mark.slow
def test_the_seizures_largest_net_flow_is_left_temporal(shared):
    result = gccore.fit(
        shared / "eeg/seizure.csv", components="auto", start_time=340, stop_time=420
    )
    assert "(T3" in result.leaders[0]["channel"]


def test_the_heart_is_named_by_its_channel_and_a_noisy_reference_is_no_blink():
    series, rng = head().series, np.random.default_rng(0)
    beats, swells = (
        np.convolve(rng.random(len(series.values)) < rate, np.hanning(width), "same")
        for rate, width in ((0.005, 9), (0.001, 80))
    )
    values = series.values + 3 * np.outer(beats, rng.normal(size=len(series.channels)))
    values += 20 * np.outer(swells, 1 + 0.1 * (np.arange(len(series.channels)) == 0))
    values = np.column_stack([values, beats + 0.01 * rng.normal(size=len(beats))])
    found = unmix([replace(series, values=values, channels=(*series.channels, "ECG"))], "auto", 0)
    assert [it.kind for it in found.components if it.kind != "source"] == ["heart"]
