"""Edges that differ between states, and what is said of states that cannot be compared."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import gccore
from benchmarks import conditions
from gccore.report.words import methods
from gccore.report.words.direction import direction
from gclab import display

QUICK = {"model": "var", "by_label": True, "epochs": 2, "penalties": [0.01]}


def states(rows, effect_in, lag=1, channels=4):
    """x0 drives x1 in one state alone. rows gives each state's length."""
    labels = np.repeat([*rows], [*rows.values()])
    values = np.random.default_rng(0).normal(size=(len(labels), channels))
    values[lag:, 1] += 2 * values[:-lag, 0] * (labels[lag:] == effect_in)
    return pd.DataFrame(values).add_prefix("x").assign(label=labels)


def differing(result):
    return [(edge["source"], edge["target"]) for edge in result.differences]


def outputs(result, folder, capsys):
    display.opening(result)
    display.result(result)
    result.save(folder / "report.html")
    report = (folder / "report.html").read_text()
    texts = ["".join(capsys.readouterr()), report, result._repr_html_()]
    return [text.replace("&#39;", "'") for text in texts]


@pytest.mark.parametrize(
    "rows",
    [{"a": 1000, "b": 1000, "rare": 60}, {"a": 60_000, "rare": 150}],
    ids=["too few rows for bends", "beside a state that is thinned"],
)
def test_a_small_state_is_compared(rows):
    result = gccore.fit(states(rows, "rare"), max_lag=3, fdr=0.01, **QUICK)
    assert differing(result) == [("x0", "x1")]
    assert result.not_compared == []


def test_a_state_that_cannot_be_compared_is_named_in_every_output(tmp_path, capsys):
    result = gccore.fit(states({"a": 500, "b": 500, "rare": 12}, "rare"), max_lag=3, **QUICK)
    assert any("'rare' was not compared" in note for note in result.notes)
    assert (result.differences, result.not_compared) == ([], ["rare"])
    for text in outputs(result, tmp_path, capsys):
        assert "No pair clearly differs between a and b" in text and "Not compared: 'rare'." in text
    result.save(tmp_path / "result.npz")
    assert np.load(tmp_path / "result.npz")["not_compared"].tolist() == ["rare"]


def test_no_comparison_is_not_shown_as_no_difference(tmp_path, capsys):
    result = gccore.fit(states({"a": 500, "rare": 12}, "rare"), max_lag=3, **QUICK)
    assert (result.differences, result.not_compared) == (None, ["a", "rare"])
    for text in outputs(result, tmp_path, capsys):
        assert "The conditions were not compared" in text and "clearly differs" not in text


@pytest.mark.parametrize(("lags", "expected"), [([1, 3], []), ([2, 3], [("x0", "x1")])])
def test_only_the_lags_given_are_compared(lags, expected):
    data = states({"a": 600, "b": 600}, "b", lag=2)
    assert differing(gccore.fit(data, lags=lags, fdr=0.01, **QUICK)) == expected


def drifting(seed, pieces=16, trials=True, added=0.0):
    """Each piece has couplings of its own, as real EEG has, and a label that is drawn by lot."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.resize(["a", "b"], pieces))
    values = rng.normal(size=(pieces, 300, 3))
    couplings = rng.normal(0.4, 0.2, (2, pieces, 1))
    values[:, 1:, 1] += (couplings[0] + added * (labels == "b")[:, None]) * values[:, :-1, 0]
    values[:, 1:, 2] += couplings[1] * values[:, :-1, 1]
    starts = tuple(range(0, 300 * pieces, 300)) if trials else (0,)
    return gccore.Series(
        values.reshape(-1, 3), ("x0", "x1", "x2"), starts, labels=labels.repeat(300)
    )


def fit_with_bands(series, **settings):
    return gccore.fit(series, max_lag=1, spectrum_order=1, bands="0-.2,.2-.5", **QUICK | settings)


@pytest.mark.parametrize(
    "design", [{}, {"pieces": 12, "trials": False}], ids=["trials", "few runs of one recording"]
)
@pytest.mark.slow
def test_drift_from_trial_to_trial_is_no_difference_but_a_real_change_is(design):
    """At a rate of 0.05, over 3 of 16 call one with a chance of 0.007. By the rows, most do."""
    assert sum(bool(fit_with_bands(drifting(at, **design)).differences) for at in range(16)) <= 3
    changed = fit_with_bands(drifting(0, added=0.8, **design))
    assert {(it["source"], it["target"], bool(it["band"])) for it in changed.differences} >= {
        ("x0", "x1", False),
        ("x0", "x1", True),
    }


@pytest.mark.slow
def test_random_labels_of_real_trials_seldom_differ_and_an_added_channel_does(shared):
    """At a rate of 0.05, over 4 of 25 call one with a chance of 0.007."""
    case = partial(conditions.task_trials, shared / "userfiles/bci2000_64ch_annotations.edf", 4)
    assert sum(conditions.of_real(case(at), conditions.BANDS)[2] for at in range(25)) <= 4
    added = (conditions.with_added(case, 0.5, at) for at in range(10))
    assert sum(conditions.of_real(it, None)[0] for it in added) >= 8


def test_the_notes_and_the_methods_say_what_was_relabelled():
    many, few = (gccore.fit(drifting(0, pieces), **QUICK) for pieces in (16, 4))
    assert "labels over trials or runs" in methods.paragraph(many)
    assert "labels over blocks of time" in methods.paragraph(few)
    assert [any("occurs only 2 times" in it for it in each.notes) for each in (many, few)] == [
        False,
        True,
    ]


def test_a_difference_is_not_credited_to_a_short_state_whose_strength_is_chance():
    answers, misleading = set(), 0
    for seed in range(8):
        labels = np.repeat(["rest", "task", "blink"], [1500, 1500, 40])
        values = np.random.default_rng(seed).normal(size=(len(labels), 4))
        values[1:, 1] += 0.25 * values[:-1, 0] * (labels[1:] == "task")
        result = gccore.fit(values, labels=labels, max_lag=2, **QUICK)
        (found,) = (it for it in result.differences if (it["source"], it["target"]) == ("x0", "x1"))
        strengths = found["strengths"]
        misleading += max(strengths, key=strengths.get) == "blink"
        answers.add(direction(result, found))
    assert misleading and answers == {"stronger in task than in rest"}


@pytest.mark.parametrize("model", ["auto", "var"])
def test_a_change_of_sign_reads_the_same_at_a_stricter_rate(model):
    """The edge is too weak in either state to be called at the stricter one."""
    labels = np.arange(4000) // 100 % 2
    values = np.random.default_rng(0).normal(size=(4000, 3))
    values[1:, 1] += 0.09 * values[:-1, 0] * (1 - 2 * labels[1:])
    fit = partial(gccore.fit, values, labels=labels, by_label=True, model=model, max_lag=1)
    usual = fit(call_by="test")
    for result in (usual, usual.at_fdr(2e-4), fit(call_by="test", fdr=2e-4)):
        assert result.answer.startswith("x0 → x1 changes sign: positive in 0, negative in 1 (q")
    assert not all(state["edges"] for state in result.states)


def test_a_difference_is_not_hidden_where_its_source_is_louder_in_one_state():
    """Relabelling must cost little against the test on rows, which finds it nine times in ten."""
    found = 0
    for seed in range(10):
        labels = np.arange(2400) // 100 % 2
        values = np.random.default_rng(seed).normal(size=(2400, 3))
        values[:, 0] *= 1 + 5 * labels
        values[1:, 1] += (0.3 + 0.15 * labels[1:]) * values[:-1, 0]
        found += ("x0", "x1") in differing(gccore.fit(values, labels=labels, max_lag=1, **QUICK))
    assert found >= 8
