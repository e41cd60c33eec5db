import base64
import csv
import html
import json
import re
import shlex
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

import gccore
from gccore import InputError, Result
from gccore.evaluation import examples
from gccore.report.figures import catalog as figures
from gccore.report.figures import scalp
from gccore.report.figures.style import labels
from gccore.report.words import methods, prose
from gclab import cli
from tests.gccore.report.kinds import of_kind

NAMES = ["=1+1", "<b>x</b>", "$a_b^$", "é&ü"]
EDGES = {("=1+1", "<b>x</b>"), ("$a_b^$", "é&ü")}
KINDS = {
    "one graph": {"model": "lekvar", "truth": sorted(EDGES)},
    "windows": {"model": "var", "window": 200, "fdr": 1e-4, "bands": {"$b^$": "0.1-0.2"}},
    "states": {"model": "redcliff", "restarts": 1, "bands": "<b>:0.1-0.2"},
    "textbook": {"model": "var", "fdr": 1e-4, "horizon": 3, "bands": "=b:0-0.3"},
    "states in windows": {"model": "var", "window": 400, "by_label": True, "fdr": 1e-4},
}


def frame():
    values = np.random.default_rng(3).normal(size=(800, 4))
    values[2:, [1, 3]] += values[:-2, [0, 2]] * [1, -1]
    return pd.DataFrame(values, columns=NAMES).assign(
        label=np.tile(np.repeat(["$u^$", "<i>"], 100), 4)
    )


@pytest.fixture(scope="module", params=KINDS)
def saved(request, tmp_path_factory):
    result = gccore.fit(frame(), max_lag=2, epochs=40, **KINDS[request.param])
    result.save(folder := tmp_path_factory.mktemp("saved"))
    return result, folder


def texts(svg):
    return {"".join(each.itertext()) for each in ElementTree.fromstring(svg).findall(".//{*}text")}


@pytest.mark.slow
def test_names_stay_text_in_every_figure_and_in_the_report(saved):
    result, folder = saved
    for name in figures.unselected(result):
        shown = " ".join(texts((folder / f"{name}.svg").read_bytes()))
        if name in ("network", "matrix", "lags", "states", "windows", "leaders"):
            assert all(channel in shown for channel in NAMES)
        if name in ("states", "weights"):
            assert "Condition $u^$" in shown and "Condition <i>" in shown
        assert (folder / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    assert {"from", "to"} <= texts((folder / "matrix.svg").read_bytes())
    for page in ((folder / "report.html").read_text(), result._repr_html_()):
        assert all(html.escape(name) in page for name in NAMES)
        assert not re.search(r"<b>|<i>|<script|<link|(href|src)=.(?!data:)", page)
        assert all(texts(base64.b64decode(each)) for each in re.findall(r'base64,([^"]+)', page))


def test_other_programs_read_the_edges_the_right_way_round(saved):
    result, folder = saved
    assert (
        {*nx.read_graphml(folder / "graph.graphml").edges()}
        == {*result.to_networkx().edges()}
        == EDGES
    )
    assert {*result.to_pandas()[["source", "target"]].itertuples(index=False, name=None)} == EDGES
    with (folder / "edges.csv").open(encoding="utf-8") as file:
        assert {row["source"] for row in csv.DictReader(file)} == {"'=1+1", "$a_b^$"}
    with np.load(folder / "result.npz", allow_pickle=False) as npz:
        for arrays in (dict(npz), loadmat(folder / "result.mat", squeeze_me=True)):
            assert list(arrays["channels"]) == NAMES
            assert {*zip(arrays["edge_source"], arrays["edge_target"], strict=True)} == EDGES
            np.testing.assert_array_equal(arrays["scores"], result.scores)
            called = arrays["adjacency"].reshape(-1, 4, 4).any(axis=0)
            assert np.argwhere(called).tolist() == [[1, 0], [3, 2]]


def test_the_table_of_pairs_has_each_predictors_own_q_value(tmp_path):
    of_kind("default").save(tmp_path)
    pairs, predictors = (pd.read_csv(tmp_path / f"{it}.csv") for it in ("pairs", "predictors"))
    both = pairs.query("predictor_q_value <= 0.05").merge(predictors, "outer", ["source", "target"])
    assert len(both) and both["predictor_q_value"].equals(both["q_value_y"])


def test_the_tidy_tables_and_arrays_hold_what_the_result_does(saved):
    result, folder = saved
    place, graph = next(result.graphs())

    def first(name):
        table = pd.read_csv(folder / name).query("source == '$a_b^$' and target == 'é&ü'")
        return table[(table[[*place]] == pd.Series(place, dtype=object)).all(axis=1)]

    assert first("pairs.csv")["strength"].item() == pytest.approx(graph.measures["strengths"][3, 2])
    if not graph.bands:
        assert not (folder / "bands.csv").exists()
        return
    np.testing.assert_allclose(first("spectrum.csv")["value"], graph.spectrum.values[3, 2])
    assert first("bands.csv")["called"].item()
    arrays, led = loadmat(folder / "result.mat"), "graph_" * bool(place)
    assert arrays[f"{led}band_adjacency"].reshape(-1, 4, 4)[0, 3, 2]
    assert arrays[f"{led}spectrum_values"].shape[-1] == arrays["spectrum_frequencies"].size
    if "coefficients" in graph.measures:
        assert first("coefficients.csv")["coefficient"].tolist() == pytest.approx([0, -1], abs=0.2)


def test_an_edges_figures_show_that_edge(saved):
    result, _ = saved
    where = {"window": 0} if result.windows else {}
    where |= {"state": result.state_names()[0]} if result.state_names() else {}
    edge = {"source": "=1+1", "target": "<b>x</b>"}
    for name in {"spectrum", "time_frequency", "responses", "impulses"} & {
        *figures.available(result)
    }:
        assert "=1+1 → <b>x</b>" in texts(result.plot(name, **where, **edge).to_bytes("svg"))
    if where:
        with pytest.raises(InputError, match="Select it by window=, state= or both"):
            result.plot("responses")


def test_a_saved_result_loads_whole(saved):
    result, folder = saved
    for path in (folder, folder / "result.json", folder / "result.npz"):
        assert Result.load(path).to_dict() == json.loads("".join(result.json_pieces()))
    with pytest.raises(InputError, match="not a gclab result"):
        Result.load(folder / "edges.csv")


def test_the_figures_point_from_source_to_target(driven):
    result = gccore.fit(driven, model="var")  # x, the second channel, drives y, the first
    axes = result.plot("matrix").axes[0]
    assert axes.lines[0].get_xydata().tolist() == [[1, 0]]
    assert np.nanargmax(axes.images[0].get_array()) == 1
    axes = result.plot("network").axes[0]
    (arrow,), places = axes.patches, {text.get_text(): text.xy for text in axes.texts}
    np.testing.assert_allclose(arrow._posA_posB, [places["x"], places["y"]], atol=1e-12)


def test_another_rate_calls_the_edges_that_a_fit_at_that_rate_would(driven):
    for settings in ({}, {"window": 200}):
        fitted, loose = (
            gccore.fit(driven, model="var", fdr=fdr, **settings) for fdr in (0.05, 0.9)
        )
        columns = ["source", "target", "q_value"]
        assert fitted.at_fdr(0.9).to_pandas()[columns].equals(loose.to_pandas()[columns])
        assert len(loose.to_pandas()) > len(fitted.to_pandas())
        assert "fdr=0.9" in prose.command(fitted.at_fdr(0.9))


def test_the_reports_command_repeats_the_fit(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame().to_csv("my 'data'.csv", index=False)
    settings = {"model": "var", "forbid": [("é&ü", "=1+1")], "difference": 1, "seed": 4}
    result = gccore.fit("my 'data'.csv", read={"exclude": ["label"]}, **settings)
    cli.app([*shlex.split(prose.command(result))[1:], "--local", "--json"], standalone_mode=False)
    again = Result.from_dict(json.loads(capsys.readouterr().out))
    assert (again.edges, again.settings) == (result.edges, result.settings)
    assert all(
        words in methods.paragraph(result)
        for words in ("4 channels", "differenced", "F test", "0.05")
    )


def test_electrodes_lie_on_a_head_and_other_names_do_not():
    def positions(names):
        values = np.random.default_rng(0).normal(size=(100, len(names)))
        return scalp.positions(gccore.fit(values, read={"names": names}, model="var", max_lag=1))

    places = dict(zip(examples.ELECTRODES, positions([*examples.ELECTRODES]), strict=True))
    assert places["T3"][0] < places["C3"][0] < 0 < places["C4"][0]
    assert places["O1"][1] < places["Pz"][1] < 0 < places["Fp1"][1]
    assert positions(["EEG Fp1-REF", "Cz..", "o2", "ECG"])[3, 1] < -1
    for names in (["x0", "x1", "x2"], ["c1", "c2", "c3"], ["Fp1-F7", "F7-T3", "T3-T5"]):
        assert positions(names) is None


def test_a_result_with_no_edges_or_tests_still_gives_every_file(tmp_path):
    result = gccore.fit(np.random.default_rng(0).normal(size=(30, 12)), model="var", max_lag=5)
    assert result.p_values is None
    assert "report.html" in result.save(tmp_path)
    assert "could be tested" in (tmp_path / "report.html").read_text()


def test_long_names_that_differ_only_in_the_middle_stay_apart():
    names = [
        f"Left prefrontal electrode number {at:02} referenced to the mastoids" for at in (1, 2)
    ]
    first, second = labels(names).values()
    assert "01" in first and "02" in second and len(first) <= 24
