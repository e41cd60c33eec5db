import json

import numpy as np
import pandas as pd
import pytest

import gccore
from gccore import InputError, Result
from gccore.report.exports import tables
from tests.gccore.models.quick import quick

QUICK = {"max_lag": 2, "epochs": 30, "penalties": [0.1, 0.01]}


def called(graph):
    return [(edge["source"], edge["target"]) for edge in graph["edges"]]


@pytest.fixture
def turning():
    """x drives y for 400 samples; then y drives x, half as strongly."""
    x, y = np.random.default_rng(0).normal(size=(2, 800))
    y[1:400] += x[:399]
    x[400:] += 0.5 * y[399:-1]
    return pd.DataFrame({"x": x, "y": y})


@pytest.mark.parametrize("model", ["auto", "sparse", "var", "cmlpwf_s"])
def test_windows_follow_an_edge_that_turns_round(turning, model):
    """The test calls the edges, since 200 samples of two channels leave the classifier in doubt."""
    data = turning.assign(time=5 + np.arange(800) / 100)
    settings = quick(model, call_by="test", window=200, fdr=0.01, **QUICK | {"epochs": 100})
    result = gccore.fit(data, **settings)
    windows = result.windows
    assert [called(window) for window in windows] == [[("x", "y")]] * 2 + [[("y", "x")]] * 2
    assert [windows[1][key] for key in ("start", "stop", "start_time", "stop_time")] == [
        200,
        400,
        7,
        9,
    ]
    assert windows[0]["scores"][1, 0] > 1.2 * windows[3]["scores"][0, 1]  # not rescaled
    np.testing.assert_allclose(result.scores, np.mean([w["scores"] for w in windows], axis=0))
    assert [it["leaders"][0]["channel"] for it in windows] == [*"xxyy"]
    assert result.outflow[0, 0] == result.inflow[0, 1] == windows[0]["leaders"][0]["outflow"]


def test_windows_follow_it_by_default_too():
    x, y, z = np.random.default_rng(0).normal(size=(3, 4000))
    y[1:2000] += x[:1999]
    x[2000:] += 0.5 * y[1999:-1]
    windows = gccore.fit(pd.DataFrame({"x": x, "y": y, "z": z}), window=1000).windows
    assert [called(window) for window in windows] == [[("x", "y")]] * 2 + [[("y", "x")]] * 2


def test_a_window_is_the_same_stretch_of_every_trial():
    trials = np.random.default_rng(0).normal(size=(30, 40, 2))
    trials[:, 20:, 1] += trials[:, 19:-1, 0]
    result = gccore.fit(trials, model="var", window=20, step=10, fdr=0.01, **QUICK)
    assert [called(window) for window in result.windows] == [[], [("x0", "x1")], [("x0", "x1")]]


def test_dates_an_empty_window_and_the_files(turning):
    turning.iloc[200:390] = np.nan
    turning.index = pd.date_range("2020-01-01", periods=800)
    result = gccore.fit(turning, model="var", window=200, epochs=5)
    first, empty, *_ = result.windows
    assert (first["start_time"], first["stop_time"]) == ("2020-01-01", "2020-07-18")
    assert empty["scores"] is None and np.isnan(result.inflow[1]).all()
    text = "".join(result.json_pieces())
    assert Result.from_dict(json.loads(text)).to_dict() == result.to_dict()
    header, line, *_ = tables.edges(result)
    assert header.startswith("start,stop,source,target") and line.startswith("0,200,x,y")


def test_a_flat_stretch_and_an_unused_end_are_named(turning):
    turning.loc[300:599, "y"] = 3.0
    result = gccore.fit(turning, model="var", window=300, **QUICK)
    assert any("Constant here" in note and "'y'" in note for note in result.windows[1]["notes"])
    assert any("last 200 samples" in note for note in result.notes)


def test_a_truth_needs_a_graph_for_each_label(turning):
    with pytest.raises(InputError, match="has 3 graphs"):
        gccore.fit(
            turning.assign(label=np.arange(800) // 400), by_label=True, truth=np.ones((3, 2, 2))
        )


def test_a_graph_per_label(turning):
    labels = np.repeat([10, 9], 400)
    result = gccore.fit(turning.assign(label=labels), model="var", by_label=True, fdr=0.01, **QUICK)
    assert [(s["name"], called(s)) for s in result.states] == [
        ("9", [("y", "x")]),
        ("10", [("x", "y")]),
    ]
    assert {(edge["source"], edge["target"]) for edge in result.differences} >= {
        ("x", "y"),
        ("y", "x"),
    }


def test_a_graph_per_label_within_each_window():
    trials = np.random.default_rng(0).normal(size=(40, 40, 2))
    trials[::2, 20:, 1] += trials[::2, 19:-1, 0]
    labels = np.tile(np.repeat(["go", "stop"], 40), 20)
    series = gccore.Series(
        trials.reshape(-1, 2), ("x", "y"), tuple(range(0, 1600, 40)), labels=labels
    )
    result = gccore.fit(series, model="var", window=20, by_label=True, fdr=0.01, **QUICK)
    found = [place for place, graph in result.graphs() if graph.edges]
    assert found == [{"start": 20, "stop": 40, "state": "go"}]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"window": 801}, "longer than a trial of 800"),
        ({"window": 10}, "Too few rows"),
        ({"step": 10}, "Set window"),
        ({"by_label": True}, "needs 2 or more classes"),
        ({"model": "redcliff", "window": 100}, "has no 'window'"),
        ({"n_states": 2}, "has no 'n_states'"),
    ],
)
def test_refusals(turning, settings, cause):
    with pytest.raises(InputError, match=cause):
        gccore.fit(turning, **settings)


def test_figures_of_states_within_windows_take_a_window_a_state_or_both(turning):
    labels = np.tile(np.repeat(["go", "stop"], 100), 4)
    turning.loc[labels == "stop", "y"] = np.random.default_rng(1).normal(size=400)
    data = turning.assign(label=labels)[:400]
    result = gccore.fit(data, model="var", window=200, by_label=True, fdr=0.01, **QUICK)
    first = [state["lag_scores"] for state in result.windows[0]["states"]]
    shown = result.plot("lags", window=0).axes[0].images[0].get_array()
    np.testing.assert_allclose(shown, np.mean(first, axis=0))
    arrows = [len(result.plot("network", state=name).axes[0].patches) for name in ("go", "stop")]
    assert arrows == [len(axes.patches) for axes in result.plot("states", window=1).axes] == [1, 0]
    with pytest.raises(InputError, match="the conditions are 'go', 'stop'"):
        result.plot("network", state="rest")
    with pytest.raises(InputError, match="has no conditions"):
        gccore.fit(turning, model="var", window=200, **QUICK).plot("network", state="go")


def test_windows_and_their_states_are_plain_dicts(turning):
    labelled = turning.assign(label=np.tile(np.repeat(["go", "rest"], 100), 4))
    window = gccore.fit(labelled, model="var", window=400, by_label=True).windows[0]
    assert type(window) is type(window["states"][0]) is dict
    stored = json.loads(json.dumps(window | {"mine": 1}, default=np.ndarray.tolist))
    assert called(stored["states"][0]) == [("x", "y")]


def test_a_figure_refuses_a_selection_that_it_would_not_show(turning):
    result = gccore.fit(turning, model="var", window=400)
    with pytest.raises(InputError, match="network does not take 'source'"):
        result.plot("network", source="x")
