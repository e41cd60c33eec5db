"""How an edge acts shows wherever the edge does, but only if it is not the plain case."""

import numpy as np
import pandas as pd
import pytest

import gccore
from benchmarks.mechanisms import fit_given
from gccore.report import Listing, Selection, edge_view, graph_view
from tests.gccore.report.kinds import of_kind


@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        ("variance", "variance (+ with size)"),
        ("mean and variance", "mean and variance (+ with size)"),
        ("sign flip", "changing mean (turns from positive to negative near sample "),
        ("sets in", "changing mean (grows near sample "),
        ("swings in windows", "changing mean (turns from positive to negative near sample "),
    ],
)
def test_the_table_the_pairs_view_and_the_files_say_how(kind, cell, tmp_path):
    result = of_kind(kind)
    table = graph_view(result, Listing(sort="acts_on"))["tables"][0]
    assert table["header"][-1] == "Acts on" and table["rows"][0][-1].startswith(cell)
    one = {"source": "x0", "target": "x1"} | ({"window": 0} if result.windows else {})
    facts = {row[0]: row[1] for row in edge_view(result, Selection(**one))["rows"]}
    assert facts["Acts on"].startswith(cell) and result.plot("responses", **one).axes
    for name in ("edges.csv", "result.npz", "result.mat", "graph.graphml"):
        result.save(tmp_path / name)
    way = cell.split(" (")[0]
    assert pd.read_csv(tmp_path / "edges.csv").acts_on[0] == way
    assert np.load(tmp_path / "result.npz")["edge_acts_on"][0] == way


def test_a_plain_edge_says_nothing_of_it():
    result = of_kind("default")
    assert result.edges[0]["acts_on"] == "mean" and result.changes == []
    assert "Acts on" not in graph_view(result, Listing())["tables"][0]["header"]
    assert "Acts on" not in str(edge_view(result, Selection(source="a", target="b"))["rows"])


def test_the_mean_of_several_graphs_does_not_draw_a_variances_sign_as_the_means():
    x, y = np.random.default_rng(0).normal(size=(2, 3000))
    result = fit_given(np.column_stack([x, y * np.exp(np.roll(x, 1) / 2)]), [(1, 0)], window=1000)
    (legend,) = result.plot("network").legends
    words = {it.get_text() for it in legend.get_texts()}
    assert "acts on the variance" in words and "raises" not in words


def test_a_population_acts_as_most_of_its_subjects_do():
    noises = np.random.default_rng(0).normal(size=(6, 2, 800))
    values = [np.column_stack([x, y * np.exp(np.roll(x, 2) / 2)]) for x, y in noises]
    result = fit_given(values, [(1, 0)], subjects=[*"abcdef"])
    (edge,) = result.edges
    assert (edge["acts_on"], edge["lag"], edge["sign"]) == ("variance", 2, 1)


@pytest.mark.parametrize("subjects", [None, np.arange(12) // 2], ids=["one", "six"])
def test_a_variance_in_one_condition_is_drawn_and_is_said_not_to_be_compared(subjects, tmp_path):
    noises = np.random.default_rng(0).normal(size=(12, 2, 800))
    values = [
        np.column_stack([x, y * np.exp(at % 2 * np.roll(x, 1) / 2)])
        for at, (x, y) in enumerate(noises)
    ]
    values = np.array(values) if subjects is None else values
    result = gccore.fit(values, subjects=subjects, labels=[*"ab" * 6], by_label=True)
    assert "the effect of x0 → x1 on the variance is not compared" in result.answer
    assert result.plot("network").axes
