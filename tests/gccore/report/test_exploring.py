"""What a result says in words, and how its figures are laid out for a page."""

from dataclasses import replace
from io import BytesIO

import numpy as np
import pandas as pd
import pytest

import gccore
from gccore import report
from gccore.data.lookup import find_name
from gccore.readers import sort_files
from gccore.report import Selection
from gccore.report.exports.report import _shown
from gccore.results.graph import Graph

ELECTRODES = ["F7", "F3", "Fz", "F4", "T3", "C3", "Cz", "C4", "T4", "P3", "Pz", "P4", "O1", "O2"]


def calling(channels, pairs, name=None):
    called = np.zeros((len(channels), len(channels)), bool)
    for source, target in pairs:
        called[channels.index(target), channels.index(source)] = True
    return Graph(channels, {"scores": called * 0.5}, called, name=name)


def spots(result, kind, **selection):
    return [it for it in result.plot(**selection).to_map()["spots"] if it["kind"] == kind]


def two_states(change):
    """x drives y at lag 1 at rest, and as `change` says in the task."""
    x, y, z = np.random.default_rng(0).normal(size=(3, 1200))
    task = np.arange(1200) // 100 % 2 == 1
    y += np.where(task, change(x), 0.8 * np.roll(x, 1))
    return pd.DataFrame({"x": x, "y": y, "z": z, "label": np.where(task, "task", "rest")})


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda x: 0.2 * np.roll(x, 1), "x → y is stronger in rest than in task (q"),
        (lambda x: -0.8 * np.roll(x, 1), "x → y changes sign: positive in rest, negative in task"),
        (lambda x: 0.8 * np.roll(x, 2), "x → y acts at a lag of 1 sample in rest and 2 samples in"),
        (lambda x: 0.8 * np.roll(x, 1), "No pair clearly differs between rest and task"),
    ],
)
def test_the_answer_for_conditions_is_what_differs_and_which_way(change, words):
    assert gccore.fit(two_states(change), model="var", by_label=True).answer.startswith(words)


def test_a_result_with_no_reserve_of_differences_says_how_far_they_are_known():
    result = gccore.fit(two_states(np.zeros_like), model="var", by_label=True)
    older = replace(result, uncalled_differences=None)
    assert "known only up to a rate of 0.05" in older.at_fdr(0.2).notes[0]
    assert "known only" not in result.at_fdr(0.2).notes[0]
    assert not result.at_fdr(1e-200).differences
    assert result.at_fdr(1e-200).at_fdr(0.05).differences == result.differences


def test_a_report_of_windows_opens_on_the_edge_that_it_names_in_its_own_state():
    data = two_states(np.zeros_like)
    data.loc[:800, "y"] = np.random.default_rng(1).normal(size=801)
    result = gccore.fit(data, model="var", by_label=True, window=400, max_lag=1, fdr=0.001)
    assert "x → y is an edge by the Granger test in 1 of 3 windows" in result.answer
    assert _shown(result)[:2] == [("windows", Selection()), ("states", Selection(window=2))]
    above = result.plot("windows").axes[0]
    assert [it.get_text().strip() for it in above.get_legend().texts] == [
        "x → y, rest",
        "x → y, task",
    ]
    assert [len(it.get_xdata()) for it in above.lines if it.get_marker() == "o"] == [1, 0]


def test_many_channels_keep_their_places_from_state_to_state():
    names = [f"g{at}" for at in range(60)]
    states = [
        calling(names, [("g1", "g2"), ("g50", "g7")], "a"),
        calling(names, [("g9", "g50"), ("g30", "g31")], "b"),
    ]
    result = gccore.Result(replace(Graph.mean_of(states), states=states))
    first, second = (spots(result, "channel", state=name) for name in "ab")
    assert len(first) == 7 and first == second


def test_an_arrow_on_a_head_goes_round_the_electrodes_between_its_ends():
    pairs = [("T3", "T4"), ("Fz", "Pz"), ("F7", "P4"), ("O1", "F3")]
    result = gccore.Result(calling(ELECTRODES, pairs))
    places = {it["channel"]: it for it in spots(result, "channel")}
    for edge in spots(result, "edge"):
        others = [it for name, it in places.items() if name not in (edge["source"], edge["target"])]
        apart = np.array([it["points"] for it in others]) - edge["points"]
        assert np.linalg.norm(apart, axis=2).min() > others[0]["size"] / 2
        assert edge["points"][0] == places[edge["source"]]["points"][0]


def test_long_names_leave_room_for_the_plot_on_a_phone():
    names = ["Left hippocampus CA1", "Right hippocampus CA3", "Medial prefrontal cortex"]
    drawn = gccore.Result(calling(names, [names[:2]])).plot("matrix").to_map()
    ((left, _), (right, _)) = drawn["spots"][0]["points"]
    assert (right - left) / drawn["width"] * 360 > 150


@pytest.mark.parametrize("typed", ["C3", "c3.", "'C3..'"])
def test_a_name_is_taken_without_its_padding_or_with_its_quotes(typed):
    assert find_name(typed, ["Fc3.", "C3..", "C4.."], "channels") == 1


@pytest.mark.parametrize(("typed", "meant"), [("C3", "EEG C3-REF"), ("CD4-", "CD4+")])
def test_a_name_that_only_comes_near_is_suggested(typed, meant):
    with pytest.raises(gccore.InputError) as refused:
        find_name(typed, ["EEG C3-REF", "EEG C4-REF", "CD4+"], "channels")
    assert (
        str(refused.value).endswith(f"Did you mean {meant!r}?")
        and refused.value.field == "channels"
    )


def test_files_are_sorted_into_recordings_before_they_are_read():
    names = [
        f"sub-0{at}/eeg/sub-0{at}_task-a_eeg.{end}" for at in (2, 1) for end in ("eeg", "vhdr")
    ]
    found = sort_files([*names, ".git/x.csv", "participants.tsv", "README"], None, True)
    assert [(it["subject"], it["companions"]) for it in found["recordings"]] == [
        ("sub-01", [names[2]]),
        ("sub-02", [names[0]]),
    ]
    assert found["participants"] == "participants.tsv"


@pytest.mark.parametrize(
    "settings", [{"window": 600, "bands": "low:0-0.2", "by_label": True}, {"horizon": 2}]
)
def test_a_packed_result_loads_as_the_same(settings):
    data = two_states(np.zeros_like).replace({"task": "$array"})
    result = gccore.fit(data, model="var", **settings)
    packed = BytesIO(b"".join(result.packed_pieces()))
    assert gccore.Result.from_packed(packed).to_dict() == result.to_dict()


def test_bands_with_no_predictor_are_in_the_answer_even_if_all_frequencies_have_one(driven):
    result = gccore.fit(driven, model="var", bands="slow:0-0.2")
    assert result.answer.startswith("x → y helps a forecast in the slow band")
    assert not report.on_calling_nothing(result)
    empty = [replace(band, called=None, flows=None) for band in result.graph.bands]
    result = replace(result, graph=replace(result.graph, bands=empty))
    assert "No pair clearly helps a forecast within a band" in result.answer
    assert "A band holds only a part of an effect" in report.on_calling_nothing(result).why


def test_pairs_that_were_not_tested_are_not_said_to_show_nothing():
    twice_summed = np.random.default_rng(0).normal(size=(300, 2)).cumsum(axis=0).cumsum(axis=0)
    result = gccore.fit(twice_summed, max_lag=2)
    assert result.p_values is None
    assert "No pair's forecast could be tested" in result.answer
