"""Edges that differ between states, and what is said of states that cannot be compared."""

import numpy as np
import pandas as pd
import pytest

import gccore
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
    display.result(result)
    result.save(folder / "report.html")
    report = (folder / "report.html").read_text()
    texts = [capsys.readouterr().out, report, result._repr_html_()]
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
        assert "No edge differs between the states 'a', 'b'. Not compared: 'rare'." in text
    result.save(tmp_path / "result.npz")
    assert np.load(tmp_path / "result.npz")["not_compared"].tolist() == ["rare"]


def test_no_comparison_is_not_shown_as_no_difference(tmp_path, capsys):
    result = gccore.fit(states({"a": 500, "rare": 12}, "rare"), max_lag=3, **QUICK)
    assert (result.differences, result.not_compared) == (None, ["a", "rare"])
    for text in outputs(result, tmp_path, capsys):
        assert "The states were not compared" in text and "No edge differs" not in text


@pytest.mark.parametrize(("lags", "expected"), [([1, 3], []), ([2, 3], [("x0", "x1")])])
def test_only_the_lags_given_are_compared(lags, expected):
    data = states({"a": 600, "b": 600}, "b", lag=2)
    assert differing(gccore.fit(data, lags=lags, fdr=0.01, **QUICK)) == expected
