"""The methods paragraph and the notes say what was done in this fit."""

import html
import re

import numpy as np
import pandas as pd
import pytest

import gccore
from tests.gccore.report.kinds import of_kind

VAR = {"model": "var", "max_lag": 2, "epochs": 2}


def methods(result, folder):
    result.save(folder / "report.html")
    page = (folder / "report.html").read_text()
    return html.unescape(re.search(r"<h2>Methods</h2>\s*<p>(.*?)</p>", page, re.S)[1])


def noise(samples=1000):
    return np.random.default_rng(0).normal(size=(samples, 4))


def test_mechanisms_are_not_described_where_no_edge_is_likely(tmp_path):
    assert "mechanism" not in methods(gccore.fit(noise()), tmp_path)


def test_a_plain_fit_claims_nothing_more(tmp_path):
    text = methods(gccore.fit(noise(), **VAR), tmp_path)
    assert "Each directed pair was tested by a conditional F test." in text
    assert not re.search("HC3|outlier|regressed|unit root", text)


def test_robust_errors_are_named_with_the_graphs_that_used_them(tmp_path):
    values = noise(2000)
    values[1000:] *= np.exp(np.sin(np.arange(1000) / 30))[:, None]
    text = methods(gccore.fit(values[1000:], **VAR), tmp_path)
    assert "HC3" in text and "F test" not in text
    text = methods(gccore.fit(values, window=1000, **VAR), tmp_path)
    assert re.search(r"F test in 1 of the 2 graphs, and by .*HC3.* in 1 of the 2 graphs", text)


@pytest.mark.parametrize("model", ["var", "auto", "redcliff"])
def test_outliers_and_seasons_that_were_removed_are_named(tmp_path, model):
    values = noise() + np.tile(np.random.default_rng(1).normal(size=(50, 1)), (20, 1))
    values[[200, 700]] += 30
    training = {"epochs": 2, "restarts": 1}
    own = {"auto": {}, "var": training, "redcliff": training | {"n_states": 1}}[model]
    result = gccore.fit(values, model=model, max_lag=2, **own)
    text = methods(result, tmp_path)
    assert "left out as outliers" in text and re.search("regressed out: [^.]*a season", text)
    assert any("left out as outliers" in note for note in result.notes)


@pytest.mark.parametrize(
    ("settings", "said", "unsaid"),
    [
        ({}, "linear Granger test.*the classifier found likely.*Every other", "score test|neural"),
        ({"call_by": "test"}, "score test.*the test found likely", "classifier|neural"),
        ({"model": "sparse", "epochs": 2}, "sparse neural network.*mechanism", "Bayesian"),
        ({"blocks": "a:x0+x1,b:x2+x3"}, "Strength is Geweke", "mechanism"),
        (VAR, "Strength is Geweke", "mechanism"),
    ],
)
def test_each_number_is_credited_to_what_gave_it(tmp_path, settings, said, unsaid):
    values = noise()
    values[1:, 1] += values[:-1, 0]
    text = methods(gccore.fit(values, **settings), tmp_path)
    assert re.search(said, text) and not re.search(f"{unsaid}|spline", text)


def test_uneven_steps_have_the_strengths_of_their_test(tmp_path):
    times = np.random.default_rng(1).exponential(size=300).cumsum()
    frame = pd.DataFrame(noise(300), columns=[*"abcd"]).assign(time=times)
    text = methods(gccore.fit(frame), tmp_path)
    assert "from that model in continuous time" in text
    assert not re.search("mechanism|spline|Strength is", text)


def test_no_note_advises_lowering_a_lag_of_one():
    wide = np.random.default_rng(0).normal(size=(30, 40))
    advice = [gccore.fit(wide, **VAR | {"max_lag": lag}).notes for lag in (1, 2)]
    assert [any("Lower max_lag" in note for note in notes) for notes in advice] == [False, True]
    assert any("Keep fewer channels" in note for note in advice[0])


def test_predictors_leaders_and_their_guard_are_described_only_where_they_apply(tmp_path):
    clean, mixed = (methods(of_kind(kind), tmp_path) for kind in ("default", "hub"))
    assert "Predictors were" in clean and "Leaders were called" in clean and "Haufe" not in clean
    assert "by a signed-rank test" in mixed
    assert "Predictors were" not in methods(of_kind("var"), tmp_path)
