"""Edges, likely edges, predictors and leaders are told apart in every table, figure and file."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gccore
from gccore import Result, report
from gccore.report import Listing, Selection
from gccore.report.words import prose
from gccore.results import calling
from gccore.results.flows import Flows
from gccore.results.graph import Graph, Window
from gccore.results.spectra import Band
from gclab import display
from tests.gccore.report.kinds import switching

NAMES = ["=a", "<b>", "$c^$", "d"]
A, B, C, D = range(4)
SETTINGS = {"model": "auto", "fdr": 0.05, "threshold": None, "max_lag": 3}


def graph(names=NAMES, **measures):
    """a → b is an edge, a → c is likely, b → c is a predictor, a → d is both, and a leads."""

    def of_pairs(rest, *values):
        matrix = np.full((4, 4), rest, float)
        matrix[[B, C, C, D], [A, A, B, A]] = values
        return matrix

    strengths = of_pairs(0, 0.4, 0.1, 0.2, 0.3)
    measures |= {
        "scores": strengths,
        "strengths": strengths,
        "strengths_low": 0.5 * strengths,
        "strengths_high": 1.5 * strengths,
        "strength_biases": 0 * strengths,
        "strength_errors": np.full((4, 4), 0.04),
        "probabilities": of_pairs(0.01, 0.99, 0.6, 0.1, 0.7),
        "q_values": of_pairs(1, 0.01, 0.24, 1, 0.15),
        "predictor_p_values": of_pairs(0.9, 1e-9, 0.5, 1e-3, 1e-6),
        "time_reversal": np.zeros((4, 4)),
        "signs": of_pairs(np.nan, 1, 1, -1, 1),
        "lags": of_pairs(1, 2, 1, 3, 2),
        "first_lags": of_pairs(np.nan, np.nan, np.nan, np.nan, 1),
        "last_lags": of_pairs(np.nan, np.nan, np.nan, np.nan, 3),
    }
    return Graph(names, measures, flows=Flows.of(measures, None, None))


def result_of(whole):
    provenance = {"sampling_rate": 100, "n_rows": 500}
    return Result(calling.at_rate(whole, 0.05), settings=SETTINGS, provenance=provenance)


@pytest.fixture
def result():
    return result_of(graph())


def tables(result, **listing):
    view = report.graph_view(result, Listing(**listing))
    return {table["kind"]: table["rows"] for table in view["tables"]}


def facts(result, source, target, **selection):
    edge = report.edge_view(result, Selection(source=source, target=target, **selection))
    return {row[0]: row[1] for row in edge["rows"]}


def test_each_kind_has_its_table_and_the_number_that_called_it(result):
    found = tables(result)
    assert [*found] == ["edges", "likely", "predictors", "leaders"]
    assert found["edges"] == [["=a", "<b>", "20 ms", "+", "0.4 (0.2 to 0.6)", "0.990"]]
    assert [(row[1], row[-1]) for row in found["likely"]] == [("d", "0.700"), ("$c^$", "0.600")]
    assert found["predictors"] == [
        ["=a", "d", "10 to 30 ms", "+", "0.3 (0.15 to 0.45)", "1.1e-05"],
        ["<b>", "$c^$", "30 ms", "−", "0.2 (0.1 to 0.3)", "0.0055"],
    ]
    assert [(row[0], row[-1]) for row in found["leaders"][:2]] == [("=a", "yes"), ("<b>", "no")]


def test_the_rate_and_the_filters_apply_to_every_kind(result):
    assert [row[1] for row in tables(result, fdr=0.001)["predictors"]] == ["<b>", "d"]
    assert "likely" not in tables(result, fdr=0.3)
    ours = tables(
        result, channel="$c^$"
    )  # the edge that this hides does not turn into a likely one
    assert {kind: len(rows) for kind, rows in ours.items()} == {
        "likely": 1,
        "predictors": 1,
        "leaders": 1,
    }
    assert ours["predictors"][0][-1] == "0.0055"
    strong = report.graph_view(result, Listing(least_strength=0.25))["tally"]
    assert strong.startswith("1 direct edge, 1 likely edge, 1 predictor and 1 leader, at")
    assert not tables(result, least_strength=5)


def test_a_pairs_view_says_its_kind_and_time_reversal_only_where_it_decides(result):
    kinds = {
        ("=a", "<b>"): "a direct edge",
        ("=a", "$c^$"): "a likely edge",
        ("=a", "d"): "a likely edge and a predictor",
        ("<b>", "$c^$"): "a predictor",
        ("d", "=a"): "not called",
    }
    for pair, kind in kinds.items():
        assert facts(result, *pair)["Found to be"] == kind
        assert "Time reversal" not in facts(result, *pair)
    assert "reversal" not in result._repr_html_()
    mixed = result_of(graph(reversal_p_values=np.full((4, 4), 0.001)))
    assert facts(mixed, "<b>", "$c^$")["Time reversal"] == "0.001"
    assert "Time reversal" not in facts(mixed, "=a", "<b>")
    assert "time reversal" in mixed._repr_html_()


def test_a_bands_edges_are_predictors_and_no_count_of_nothing_precedes_them(result):
    strengths = result.graph.measures["strengths"]
    measures = {"strengths": strengths, "q_values": np.where(strengths > 0.35, 0.01, 1)}
    bands = [Band("slow", 1, 4, measures)]
    banded = result_of(Graph(NAMES, {"scores": strengths}, bands=bands))
    assert tables(banded) == {"bands": [["slow", "=a", "<b>", "0.4", "0.01"]]}
    assert report.graph_view(banded, Listing())["tally"].startswith("1 predictor in the bands, at")
    assert facts(banded, "=a", "<b>", band="slow")["Found to be"] == "a predictor"
    assert banded.to_pandas("predictors")[["band", "source"]].values.tolist() == [["slow", "=a"]]
    assert legend(banded.plot("bands")) == ["predictor"]


def legend(figure):
    return [text.get_text() for text in figure.legends[0].texts]


def test_the_network_tells_the_kinds_apart_without_colour(result):
    figure = result.plot("network")
    kinds = ["direct edge", "likely edge", "likely edge and predictor", "predictor", "leader"]
    assert legend(figure)[:5] == kinds
    shafts = [it for it in figure.axes[0].patches if it.get_linewidth()]
    assert len({str(it.get_linestyle()) for it in shafts}) == len(shafts) == 4


def test_leaders_are_bars_or_on_a_head_or_channel_by_time(result):
    (bars,) = result.plot("leaders").axes
    assert [bar.get_width() for bar in bars.patches] == [it["net"] for it in result.leaders]
    assert [bar.get_linewidth() > 0 for bar in bars.patches] == [True, False, False, False]

    on_head = result_of(graph(["T3", "Cz", "T4", "O1"])).plot("leaders")
    assert np.argmax(on_head.axes[0].collections[0].get_linewidths()) == A
    assert len(on_head.to_map()["spots"]) == 4

    windows = [replace(graph(), window=Window(at, at + 9)) for at in (0, 9)]
    windows.insert(1, Graph(NAMES, window=Window(4, 13)))  # it was not fitted
    moving = result_of(replace(Graph.mean_of(windows), windows=windows))
    axes = moving.plot("leaders").axes[0]
    np.testing.assert_allclose(axes.collections[0].get_array()[0].filled(0), [0.8, 0, 0.8])
    assert axes.lines[0].get_xydata().tolist() == [[4.5, 0], [13.5, 0]]
    assert moving.plot("leaders", window=2).axes[0].patches
    assert moving.to_pandas("leaders")["start"].fillna(-1).unique().tolist() == [-1, 0, 9]


def test_the_files_follow_the_rate_and_keep_names_as_text(result, tmp_path):
    assert result.to_pandas("predictors").to_dict("records") == result.predictors
    assert result.to_pandas("leaders").drop(columns="called").to_dict("records") == result.leaders
    assert result.at_fdr(1e-6).to_pandas("predictors")["target"].tolist() == ["<b>"]
    assert not result.at_fdr(1e-30).to_pandas("leaders")["called"].any()
    for name in ("predictors.csv", "leaders.csv", "any.svg", "result.npz"):
        result.save(tmp_path / name)
    assert pd.read_csv(tmp_path / "predictors.csv")["source"][0] == "'=a"
    assert pd.read_csv(tmp_path / "leaders.csv")[["channel", "called"]].values[0].tolist() == [
        "'=a",
        True,
    ]
    assert "direct edge" in (tmp_path / "any.svg").read_text()
    with np.load(tmp_path / "result.npz") as arrays:
        assert arrays["predicting"][C, B] and arrays["net_flows"].argmax() == A


def test_a_contrast_of_leaders_is_listed_and_exported():
    result = gccore.fit(switching(), model="var", max_lag=1, by_label=True)
    (row,) = tables(result, channel="a")["leader_contrasts"]
    assert row[:2] == ["a", "higher in task than in rest"]
    table = result.to_pandas("leader_contrasts").set_index("channel")
    assert table["called"].to_dict() == {"a": True, "b": True, "c": False}
    assert table.loc["a", "net: task"] > 0.2 > table.loc["a", "net: rest"]
    assert [row[0] for row in tables(result, state="task")["leaders"]] == ["task"] * 3
    assert prose.comparison(result) is None  # the answer has said it


def test_the_command_and_a_notebook_put_the_answer_first_and_the_tables_in_order(result, capsys):
    display.opening(result)
    display.result(result)
    printed, titles = capsys.readouterr(), ["Direct edges", "Likely edges", "Predictors", "Leaders"]
    assert printed.err.startswith(f"Answer: {result.answer}\n")
    assert [line for line in printed.out.splitlines() if line in titles] == titles
    notebook = result._repr_html_()
    assert re.findall("<h3>(.*)</h3>", notebook) == titles
    assert notebook.index('id="answer"') < notebook.index("<img") and "<b>" not in notebook


@pytest.mark.parametrize(
    ("settings", "words"),
    [({}, "acts directly on"), ({"model": "var"}, "Granger test"), ({"threshold": 0.5}, "0.5")],
)
def test_what_an_edge_means_depends_on_what_called_it(driven, settings, words):
    assert words in prose.meaning(gccore.fit(driven, max_lag=2, **settings))
