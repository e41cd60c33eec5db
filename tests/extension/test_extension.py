"""A new measure and a new model are each added in one place, and then show everywhere."""

import gzip
import io
import json
import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright
from scipy.io import loadmat

import gccore
from gccore import Result
from gccore.models.catalog import MODELS
from gccore.readers.formats.catalog import FORMATS, Format
from gccore.results.measures import MEASURES
from gclab import display
from tests.extension import toys
from tests.service import Service


@pytest.fixture(autouse=True)
def with_toys():
    toys.add_measure()
    toys.add_model()
    yield
    del MEASURES["net_scores"], MODELS["correlation"]


def check_files(read, net_score):
    """`read` gives an exported file's bytes. The first edge is x -> y."""
    expected = pytest.approx(net_score)
    assert pd.read_csv(io.BytesIO(read("edges.csv")))["net_score"][0] == expected
    graph = nx.read_graphml(io.BytesIO(read("graph.graphml")))
    assert graph.edges["x", "y"]["net_score"] == expected
    for arrays in (
        np.load(io.BytesIO(read("result.npz"))),
        loadmat(io.BytesIO(read("result.mat"))),
    ):
        assert arrays["net_scores"][0, 1] == arrays["edge_net_score"].flat[0] == expected
    report = read("report.html").decode()
    assert "<th>Net score</th>" in report and f"<td>{net_score:.3g}</td>" in report
    assert "largest lagged correlation" in report


def test_they_are_in_the_edges_and_the_exports(driven, tmp_path, capsys):
    result = gccore.fit(driven, model="correlation", truth=[("x", "y")])
    (edge,) = result.edges
    assert (edge["source"], edge["target"], edge["lag"], result.metrics["f1"]) == ("x", "y", 2, 1)
    assert edge["net_score"] == result.net_scores[0, 1] == result.scores[0, 1] - result.scores[1, 0]
    assert result.to_pandas()["net_score"].tolist() == [edge["net_score"]]
    result.save(tmp_path)
    check_files(lambda name: (tmp_path / name).read_bytes(), edge["net_score"])
    assert Result.load(tmp_path).edges == [edge]
    display.result(result)
    assert "net score" in capsys.readouterr().out


def test_the_model_runs_in_views_and_the_measure_comes_with_other_models(driven):
    labelled = driven.assign(label=np.arange(400) // 100 % 2)
    for settings in ({"model": "correlation"}, {"model": "var", "epochs": 30}):
        result = gccore.fit(labelled, window=200, by_label=True, max_lag=2, **settings)
        assert [graph.edges[0]["net_score"] > 0.1 for _, graph in result.graphs()] == [True] * 4
    with pytest.raises(gccore.InputError, match="has no 'epochs'"):
        gccore.fit(driven, model="correlation", epochs=2)


@pytest.mark.slow
def test_they_are_in_the_api_and_on_the_page(driven, tmp_path):
    # Python runs a sitecustomize at every start, so each process of the service gets the toys.
    (tmp_path / "sitecustomize.py").write_text("import toys; toys.add_measure(); toys.add_model()")
    service = Service(tmp_path)
    service.environment["PYTHONPATH"] = f"{tmp_path}:{Path(toys.__file__).parent}"
    with service:
        for route, name in (("models", "correlation"), ("measures", "net_scores")):
            assert service.http.get(f"/v1/{route}").json()["items"][-1]["name"] == name
        dataset = service.client.upload(driven)["id"]
        job = service.client.submit(dataset, model="correlation")["id"]
        service.client.wait(job)
        (edge,) = service.http.get(f"/v1/jobs/{job}/result").json()["edges"]
        check_files(lambda name: service.client.file(job, name), edge["net_score"])
        if not shutil.which("chromium"):
            pytest.skip("the rest needs chromium on PATH")
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(f"{service.url}/#token={service.token}")
            page.get_by_role("link", name="frame.parquet").first.click()
            page.get_by_role("slider", name="rate").press("ArrowRight")
            expect(page.locator(".edges th").last).to_have_text("Net score")
            expect(page.locator(".edges tbody tr").first).to_contain_text(
                f"{edge['net_score']:.3g}"
            )


def test_a_new_format_is_one_row(driven, tmp_path, request):
    FORMATS.append(Format((".json",), lambda: toys.read_json))
    request.addfinalizer(FORMATS.pop)
    text = json.dumps(driven.assign(flat=1).to_dict("list"))
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(text.encode()))
    assert gccore.read(tmp_path / "a.json.gz").digest() == gccore.read(driven).digest()
