"""Tables and figures give each number once, and what is called strongest has the most strength."""

import re

import numpy as np
import pandas as pd
import pytest

import gccore
from gccore import Result, report
from gccore.results.graph import Graph, Window


def chain(samples=1000):
    values = np.random.default_rng(0).normal(size=(samples, 3))
    values[1:, 1] += 0.6 * values[:-1, 0]
    for row in range(1, samples):  # its own past tells nearly all
        values[row, 2] += 0.95 * values[row - 1, 2]
    return values


def headings(result):
    """On the page, and in the report."""
    table = re.search(r"<thead>.*?</thead>", result._repr_html_(), re.S)[0]
    on_page = report.graph_view(result, report.Listing())["tables"][0]["header"]
    return on_page, re.findall(r"<th>(.*?)</th>", table)


def test_auto_shows_its_strength_once_and_no_empty_column():
    result = gccore.fit(chain())
    for names in headings(result):
        assert names == ["From", "To", "Lag", "Sign", "Strength (95% interval)", "Probability"]
    edge = report.edge_view(result, report.Selection(source="x0", target="x1"))
    assert "Score" not in [row[0] for row in edge["rows"]]
    assert "sparse" not in " ".join(edge["remarks"])
    assert not any(name.startswith("path") for name in report.names_for(result))


def test_var_keeps_its_scores_and_does_not_repeat_its_linear_strength():
    for names in headings(gccore.fit(chain(), model="var", epochs=2)):
        assert names == ["From", "To", "Lag", "Sign", "Score", "Strength (95% interval)", "q"]


def test_the_flows_of_states_that_call_nothing_have_no_empty_cell():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 3)), columns=[*"abc"])
    result = gccore.fit(frame.assign(label=np.repeat([*"uv"], 300)), by_label=True, fdr=1e-6)
    page = result._repr_html_()
    assert (
        "which may be chance" in page and "<th>Condition</th>" in page and "<td></td>" not in page
    )


def test_the_matrix_is_in_nats_on_the_scale_of_the_edges():
    result = gccore.fit(chain())
    matrix, key = result.plot("matrix").axes
    assert key.get_ylabel() == "strength (nats)"
    assert matrix.images[0].norm.vmax == result.edges[0]["strength"] < result.scores[2, 2] / 3


@pytest.mark.parametrize("in_windows", [False, True])
def test_the_strongest_edge_leads_whatever_the_scores(in_windows):
    scores = np.array([[0, 0, 0], [0.9, 0, 0], [0.1, 0, 0]])
    measures = {"scores": scores, "strengths": scores[[0, 2, 1]]}
    graph = Graph([*"abc"], measures, scores > 0)
    if in_windows:
        window = Graph([*"abc"], measures, scores > 0, window=Window(0, 9))
        graph = Graph([*"abc"], measures, windows=[window])
    result = Result(graph, settings={"model": "var", "fdr": 0.05})
    assert report.answer(result).startswith("a → c")
    (view,) = report.graph_view(result, report.Listing(window=0 if in_windows else None))["tables"]
    assert [row[1] for row in report.findings(result, 2)[0].rows] == ["c", "b"]
    assert view["sort"] == "-strength" and [row[1] for row in view["rows"]] == ["c", "b"]
    weaker, stronger = result.plot("network").axes[0].patches
    assert weaker._posA_posB[1][1] > 0 and weaker.get_linewidth() < stronger.get_linewidth()
