"""Tests over subjects. benchmarks/studies.py measures their error rates and power."""

import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import gccore
from benchmarks.kinds.dynamics import volatility_spillover
from gccore import InputError, Result
from gccore.evaluation.studies import Coupling, Population
from gccore.granger.study.second_level import GroupModel
from gccore.readers import read_data
from gccore.report import EXPORTS, Selection, names_for
from gccore.report.words import prose

CHAIN = Population(3, [Coupling(0, 1, 2, 0.3), Coupling(1, 2, 1, -0.3)])
QUICK = {"max_lag": 2}


def study(second=CHAIN, paired=False, samples=(300, 300), noise=1.0, first=CHAIN, count=12):
    """Keywords for a fit. The second condition or group has that population and noise."""
    rng, cells = np.random.default_rng(1), []
    for subject in range(count):
        own = 0.05 * rng.standard_normal(2)
        for side in (0, 1) if paired else [subject % 2]:
            ours = (first, second)[side].shifted(own).varied(rng, 0.03)
            cells.append(
                (ours.record(rng, samples[side], np.power(noise, side)), subject, "ab"[side])
            )
    return dict(
        zip(("data", "subjects", "labels"), map(list, zip(*cells, strict=True)), strict=True)
    )


def differing(result):
    return [(it["source"], it["target"], it["direction"]) for it in result.differences]


def test_the_second_level_is_students_and_welchs_test_and_a_regression():
    effects = np.random.default_rng(0).normal(size=(12, 5)) * np.repeat([1, 3], 6)[:, None]
    effects[0, 4], group = np.nan, np.repeat([0, 1], 6)
    mean = GroupModel.of_the_mean(np.ones(12, bool)).fit(effects)
    np.testing.assert_allclose(
        mean.p_values, stats.ttest_1samp(effects, 0, nan_policy="omit").pvalue
    )
    welch = GroupModel(np.column_stack([np.ones(12), group]), 1, group).fit(effects[:, :4])
    expected = stats.ttest_ind(effects[6:, :4], effects[:6, :4], equal_var=False)
    np.testing.assert_allclose(
        [welch.p_values, *welch.interval()], [expected.pvalue, *expected.confidence_interval()]
    )
    design = np.column_stack([np.ones(12), np.arange(12) ** 2, group])
    slope, fitted = (
        GroupModel(design, 1, group * 0).fit(effects[:, :1]),
        sm.OLS(effects[:, 0], design).fit(),
    )
    np.testing.assert_allclose(
        [*slope.effects, *slope.errors], [fitted.params[1], max(fitted.bse[1], fitted.HC2_se[1])]
    )


@pytest.mark.parametrize("spreads", [(3, 0.5), (0.5, 3)])
def test_groups_of_unlike_size_and_spread_get_welchs_test(spreads):
    group = np.repeat([0, 1], [15, 5])
    effects = np.random.default_rng(0).normal(size=(20, 6)) * np.take(spreads, group)[:, None]
    found = GroupModel(np.column_stack([np.ones(20), group]), 1, group).fit(effects)
    expected = stats.ttest_ind(effects[15:], effects[:15], equal_var=False)
    np.testing.assert_allclose(found.p_values, expected.pvalue)


@pytest.mark.parametrize("few", [3, 4])
def test_a_very_small_group_keeps_the_level_where_a_correction_needs_it(few):
    group = np.repeat([0, 1], [few, 20 - few])
    effects = np.random.default_rng(0).normal(size=(20, 50_000))
    found = GroupModel(np.column_stack([np.ones(20), group]), 1, group).fit(effects)
    assert np.mean(found.p_values < 0.005) < 0.007


def test_a_subject_with_no_group_is_named_and_not_counted():
    given = study()
    groups = dict(enumerate(given.pop("labels"))) | {3: "", 4: "c"}
    table = {subject: {"group": group, "site": "x"} for subject, group in groups.items()}
    result = gccore.fit(**given, participants=table, compare="group", **QUICK)
    assert "tested over 10 subjects" in prose.comparison(result)
    assert {*result.notes} >= {
        "Left out of 'b − a', since no value is given for 'group': '3'.",
        "Left out of 'b − a', since a group takes 3 subjects: '4'.",
    }


def test_a_subject_with_no_group_still_counts_in_the_contrast_of_conditions():
    table = {subject: {"group": "xy"[subject % 2], "site": "z"} for subject in range(8)}
    table[7]["group"] = ""
    result = gccore.fit(**study(paired=True, count=8), participants=table, by_label=True, **QUICK)
    counts = {it["kind"]: it["n_subjects"] for it in result.contrasts}
    assert counts == {"conditions": 8, "groups": 7, "interaction": 7}
    assert "tested over 7 to 8 subjects" in prose.comparison(result)


def test_what_only_one_subject_shows_is_no_difference_and_no_edge():
    given = study(paired=True, samples=(1000, 1000), count=8)
    odd = Population(3, [*CHAIN.shifted([0.6]).couplings, Coupling(0, 2, 1, 0.9)])
    given["data"][1] = odd.record(np.random.default_rng(0), 1000)
    result = gccore.fit(**given, by_label=True, max_lag=2)
    assert result.differences == [] and result.study["holds_for"] == "the population"
    edges = {(it["source"], it["target"]): it for it in result.states[1]["edges"]}
    assert {pair: (it["lag"], it["sign"], it["share"] > 0.8) for pair, it in edges.items()} == {
        ("x0", "x1"): (2, 1, True),
        ("x1", "x2"): (1, -1, True),
    }
    assert (
        edges["x1", "x2"]["strength_low"]
        < np.log1p(0.3**2) + 0.01
        < edges["x1", "x2"]["strength_high"]
    )
    assert ("x0", "x2") in [
        (it["source"], it["target"]) for it in result.subjects[0]["states"][1]["edges"]
    ]
    pooled = gccore.fit(
        given["data"], labels=given["labels"], subjects="one", by_label=True, model="var"
    )
    assert pooled.differences == [] and pooled.study is None  # nor is what one trial shows


@pytest.mark.parametrize(
    "unlike",
    [
        {"samples": (100, 2000)},
        {"noise": np.array([4, 1, 1])},
        {"noise": np.array([1, 4, 1]), "paired": True},
    ],
)
@pytest.mark.slow
def test_length_and_noise_make_no_difference(unlike):
    assert (
        gccore.fit(**study(**unlike), by_label=True, bands="0-.2,.2-.5", **QUICK).differences == []
    )


def test_an_effect_has_its_size_and_its_direction():
    result = gccore.fit(**study(CHAIN.shifted([0, -0.2]), paired=True), by_label=True, **QUICK)
    assert differing(result) == [("x1", "x2", "stronger in b than in a")]
    (found,) = result.differences
    assert found["effect_low"] < -0.2 < found["effect_high"] < -0.1 and found["lag"] == 1
    assert found["strengths"]["b"] > 2 * found["strengths"]["a"]


def test_a_change_of_sign_is_found_whatever_the_gains():
    given = study(CHAIN.shifted([-0.6]))
    given["data"] = [
        it * 10 ** np.random.default_rng(at).uniform(-3, 3, 3)
        for at, it in enumerate(given["data"])
    ]
    found = differing(gccore.fit(**given, by_label=True, **QUICK))
    assert found == [("x0", "x1", "changes sign: positive in a, negative in b")]


def test_a_non_linear_effect_is_found_and_has_a_strength():
    first, second = (
        Population(3, [Coupling(0, 1, 1, by, bent=True), CHAIN.couplings[1]]) for by in (0.1, 0.8)
    )
    result = gccore.fit(**study(second, first=first), by_label=True, **QUICK)
    assert differing(result) == [("x0", "x1", "stronger in b than in a")]
    assert result.differences[0]["strengths"]["b"] > 0.15


def test_an_effect_on_the_variance_has_its_strength_in_the_population_and_in_each_subject():
    rng = np.random.default_rng(0)
    recordings = [volatility_spillover(rng)[0].values for _ in range(6)]
    result = gccore.fit(recordings)
    alone = [gccore.fit(it).strengths[1, 0] for it in recordings]
    (edge,) = result.edges
    assert edge["acts_on"] == "variance" and edge["strength_low"] > 0
    assert edge["strength"] == pytest.approx(np.mean(alone), abs=0.02)
    assert [it.scores[1, 0] for it in result.graph.subjects] == pytest.approx(alone, abs=0.03)


def shares_of_edges(weak, flipping):
    rng = np.random.default_rng(0)
    couplings = [
        [Coupling(0, 1, 1, weak), Coupling(2, 3, 1, flipping * (-1) ** at)] for at in range(24)
    ]
    result = gccore.fit([Population(4, it).record(rng, 120) for it in couplings])
    assert result.study["unit"] == "recording"
    return {(it["source"], it["target"]): it["share"] for it in result.edges}


def test_weak_evidence_adds_up_over_subjects():
    shares = shares_of_edges(0.13, 0)
    assert shares.keys() == {("x0", "x1")} and shares["x0", "x1"] < 0.2


def test_the_subjects_signs_need_not_agree():
    shares = shares_of_edges(0, 0.7)
    assert shares.keys() == {("x2", "x3")} and shares["x2", "x3"] > 0.9


@pytest.mark.xfail(strict=True, reason="The weights doubt a weak edge beside one that changes sign")
def test_a_weak_edge_is_called_beside_one_whose_sign_differs_by_subject():
    assert shares_of_edges(0.13, 0.7).keys() == {("x0", "x1"), ("x2", "x3")}


@pytest.fixture(scope="module")
def mixed():
    """The second condition raises x0 → x1 in patients alone, and x1 → x2 fades with age."""
    rng, data = np.random.default_rng(2), []
    ages, patient = rng.uniform(20, 80, 14), np.arange(14) % 2
    for age, ill in zip(ages, patient, strict=True):
        for side in (0, 1):
            ours = CHAIN.shifted([0.4 * side * ill, (age - 50) / 130 - 0.1]).varied(rng, 0.02)
            data.append(pd.DataFrame(ours.record(rng, 600), columns=["x0", "x1", "x2"]))
    data[0] = data[0].drop(columns="x2")
    data += [data[2][:20]]
    table = {
        "subject": range(14),
        "Group": np.array(["=well", "ill"])[patient],
        "age": ages.round(),
    }
    given = {"subjects": np.arange(29) // 2, "labels": [*"ab" * 14, "a"], "participants": table}
    return gccore.fit(data, **given, by_label=True, compare="group,AGE", bands="low:0-.25", **QUICK)


def test_groups_interactions_and_slopes(mixed):
    found = {(it["kind"], it["source"], it["band"]): it for it in mixed.differences}
    assert found["slope", "x1", None]["direction"] == "weaker with higher age"
    assert (
        found["slope", "x1", None]["effect_low"]
        < 1 / 130
        < found["slope", "x1", None]["effect_high"]
    )
    assert (
        found["interaction", "x0", None]["direction"]
        == "b − a in coupling is higher in ill than in =well"
    )
    assert ("interaction", "x0", "low") in found and {
        it["target"] for it in found.values() if it["source"] == "x0"
    } == {"x1"}
    assert [*mixed.study["left_out"]] == ["14"] and len(mixed.subjects) == 14
    assert np.isnan(mixed.subjects[0]["states"][0]["strengths"][2]).all()


def test_every_file_of_a_study_is_written_and_read_back(mixed):
    files = {
        name: b"".join(EXPORTS[name].write(mixed, Selection()))
        for name in names_for(mixed)
        if not name.endswith(".png") and name != "responses.svg"
    }
    assert Result.from_dict(mixed.to_dict()).to_dict() == mixed.to_dict()
    table = pd.read_csv(io.BytesIO(files["subjects.csv"]))
    assert len(table) == (13 * 2 * 6 + 2 * 2) * 2 and "'=well" in {*table["Group"]}
    row = table.query(
        "subject == 3 and condition == 'b' and source == 'x0' and target == 'x1' and band == 'all'"
    )
    assert row["strength"].item() == pytest.approx(
        mixed.subjects[3]["states"][1]["strengths"][1, 0]
    )
    assert (mixed.to_pandas("contrasts")["q_value"] <= 0.05).sum() == len(mixed.differences)
    assert b"Each of 14 subjects was fitted alone" in files["report.html"]
    assert b"weaker with higher age" in mixed.plot("subjects", source="x1", target="x2").to_bytes(
        "svg"
    )
    assert (
        mixed.plot("matrix", subject="0", state="a")
        .axes[0]
        .get_title()
        .startswith("0, Condition a")
    )


@pytest.mark.slow
def test_windows_and_blocks_compose_with_subjects():
    rng = np.random.default_rng(0)
    data = [
        np.vstack([CHAIN.record(rng, 200), CHAIN.shifted([0.5 * side]).record(rng, 200)])
        for _ in range(6)
        for side in (0, 1)
    ]
    given = {
        "subjects": np.arange(12) // 2,
        "labels": [*"ab" * 6],
        "by_label": True,
        "model": "var",
    }
    result = gccore.fit(data, **given, window=200, blocks="rest:x2+x1,first:x0", max_lag=2)
    assert [(it["source"], it["target"], it["start"]) for it in result.differences] == [
        ("first", "rest", 200)
    ]
    assert len(result.subjects[5]["windows"][1]["states"]) == 2 and result.inflow.shape == (2, 2)
    assert "from sample 200" in result.plot("subjects").get_suptitle()


def test_too_few_subjects_are_pooled_and_marked():
    given = study(CHAIN.shifted([0.5]), paired=True, count=3)
    result = gccore.fit(**given, by_label=True, model="var")
    assert result.study["holds_for"] == "these recordings" and len(result.subjects) == 3
    assert "that takes 5 subjects, and there are 3" in result.notes[0] and result.differences
    with pytest.raises(InputError, match="cannot be compared: that takes 5"):
        gccore.fit(**given, participants={at: {"age": at} for at in range(3)}, compare="age")


def test_what_cannot_be_compared_is_refused_by_name():
    given = study() | {
        "participants": {at: {"site": "x" if at else "y", "age": at or "old"} for at in range(12)}
    }
    for trait, why in (
        ("site", "2 to 10 groups"),
        ("age", "numbers, but also 'old'"),
        ("sex", "traits"),
    ):
        with pytest.raises(InputError, match=why):
            gccore.fit(**given, compare=trait)
    with pytest.raises(InputError, match="no subjects"):
        gccore.fit(given["data"][0], compare="age")


def test_reading_a_study_holds_one_recording_at_a_time(tmp_path):
    for at in range(40):
        np.save(tmp_path / f"sub-{at}.npy", np.random.default_rng(at).normal(size=(20_000, 12)))
    tracemalloc.start()
    read_data(tmp_path).series_of("sub-7")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * 20_000 * 12 * 8 / 2


def test_results_side_by_side(driven):
    one, other = (
        gccore.fit(it, model="var")
        for it in (driven, driven.assign(z=driven["y"].shift() + driven["z"]))
    )
    table = gccore.compare({"one": one, "other": other})
    assert table[["source", "target", "shared", "one", "other"]].to_numpy().tolist() == [
        ["x", "y", True, True, True],
        ["y", "z", False, False, True],
    ]


@pytest.mark.slow
def test_fmri_runs_add_up_to_their_graph(shared):
    with np.load(shared / "known" / "netsim_17.npz") as known:
        result = gccore.fit(known["X"], subjects=range(50), truth=known["truth"])
    assert result.metrics["f1"] >= 0.9
