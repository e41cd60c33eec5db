"""What a released gclab stored opens, whole, in this one. This test is kept for good."""

import json
import shutil
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest

from gccore import InputError, Result
from gccore.report import Listing, answer, graph_view
from gccore.report.figures.catalog import available, caption, unselected
from gccore.report.words import methods
from tests.released.write import FITS, STUDY
from tests.service import Service

ARCHIVES = sorted(Path(__file__).parent.glob("format*.zip"))
PNG = b"\x89PNG"


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda path: path.stem)
def released(request, tmp_path_factory):
    shutil.unpack_archive(request.param, folder := tmp_path_factory.mktemp("released"))
    return folder


def holds(loaded, stored):
    """Whether every stored key is there with its value. A later release may add keys."""
    if isinstance(stored, dict):
        return all(key in loaded and holds(loaded[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(loaded) == len(stored) and all(map(holds, loaded, stored))
    return loaded == stored and type(loaded) is type(stored)


def saved_results():
    """Each archive has the kinds of result that its release could make."""
    for archive in ARCHIVES:
        with ZipFile(archive) as opened:
            files = sorted(opened.namelist())
        for file in files:
            if file.endswith("/result.json"):
                name = Path(file).parent.name
                yield pytest.param(archive, name, id=f"{archive.stem}-{name}")


@pytest.mark.parametrize(("released", "name"), [*saved_results()], indirect=["released"])
def test_a_saved_result_gives_back_every_key_and_draws_its_figures(released, name, tmp_path):
    folder = released / "results" / name
    stored = json.loads((folder / "result.json").read_text())
    for file in ("result.json", "result.npz"):
        result = Result.load(folder / file)
        assert holds(result.to_dict(), stored)
        assert all(hasattr(result, key) for key in stored)
    result.save(tmp_path / "result.npz")
    with np.load(folder / "result.npz") as old, np.load(tmp_path / "result.npz") as new:
        for key in old.keys() - {"json"}:
            np.testing.assert_array_equal(new[key], old[key])
    one_graph = {"window": 0} if result.windows else {}
    one_graph |= {"state": names[-1]} if (names := result.state_names()) else {}
    for figure in available(result):
        assert result.plot(figure, **{} if figure in unselected(result) else one_graph).axes
    assert len(result.at_fdr(0.9).to_pandas()) > 0


@pytest.mark.parametrize(("released", "name"), [*saved_results()], indirect=["released"])
def test_a_saved_result_says_what_was_done_then(released, name):
    result = Result.load(released / "results" / name)
    text = methods.paragraph(result)
    assert "mechanism" not in text and "the tests looked at" not in text
    if result.settings["model"] == "auto":
        assert "a hierarchical Bayesian regression" in text
        assert ("a sparse neural network" in text) == (name != "study")
        assert ("robust score test" in text) == (name != "study")
        assert "Score" in graph_view(result, Listing())["tables"][0]["header"]
        assert "score" in caption(result, "matrix")


def test_a_saved_result_says_to_fit_again_for_a_forecast(released):
    with pytest.raises(InputError, match="an earlier gclab made it"):
        Result.load(released / "results" / "static").forecast(1)


def test_a_saved_result_keeps_its_own_order_of_edges(released):
    """Here the edge with the higher score is the weaker."""
    stored = json.loads((released / "results" / "static" / "result.json").read_text())
    (first,) = stored["edges"]
    stored["scores"][2][0] = first["score"] / 2
    stored["edges"].append(first | {"target": "z", "score": first["score"] / 2})
    if "strengths" in stored:
        stored["strengths"][2][0] = stored["edges"][1]["strength"] = 2 * first["strength"]
    result = Result.from_dict(stored)
    assert [edge["target"] for edge in result.edges] == ["y", "z"]
    assert [row[1] for row in graph_view(result, Listing())["tables"][0]["rows"]] == ["y", "z"]
    assert answer(result).startswith("x → y")


@pytest.mark.slow
def test_a_data_folder_keeps_its_results_datasets_and_unfinished_jobs(released):
    with closing(sqlite3.connect(released / "data" / "gclab.db")) as database:
        states = dict(database.execute("SELECT id, state FROM jobs"))
        pieces = database.execute("SELECT job_id, name, data FROM result_pieces").fetchall()
        assert database.execute("SELECT id FROM parts WHERE output_blob IS NOT NULL").fetchall()
    assert {*states.values()} == {"queued", "running", "succeeded"}
    with Service(released) as service:
        client = service.client
        for job, name, data in pieces:  # each file is small enough to be one piece
            assert client.file(job, name) == zlib.decompress(data)
        for job, state in states.items():
            result, settings = client.wait(job), client.job(job)["settings"]
            assert result.scores[1, 0] > result.scores[0, 1]
            if state == "queued":
                assert result.metrics["auroc"] == 1  # its truth was stored with it
            elif state == "succeeded" and settings.get("by_label"):
                assert client.file(job, "states.png").startswith(PNG)
                assert b"<h2>Methods</h2>" in client.file(job, "report.html")

        before = Result.load(released / "results" / "states")
        for dataset in client.datasets():
            assert service.http.get(f"/v1/datasets/{dataset['id']}/preview").is_success
            if dataset["name"] == "study":
                again = client.wait(client.submit(dataset["id"], **STUDY)["id"])
                assert again.study == Result.load(released / "results" / "study").study
                continue
            clean = before.settings.get("clean", False)  # format 1 filled no holes
            again = client.wait(client.submit(dataset["id"], **FITS["states"], clean=clean)["id"])
            assert [edge["target"] for edge in again.differences] == ["y"]
            if not dataset["joined"]:
                np.testing.assert_allclose(again.scores, before.scores, atol=1e-4)


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.stem)
@pytest.mark.slow
def test_an_unfinished_job_of_auto_finishes_or_names_the_setting_to_change(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    asked = {"queued": {}, "running": {"neural_weight": 0.5}}
    if archive.stem == "format2":
        asked = {"queued": {"epochs": 20}, "running": {"max_lag": 2}}
    with closing(sqlite3.connect(tmp_path / "data" / "gclab.db")) as database, database:
        states = dict(database.execute("SELECT id, state FROM jobs WHERE state != 'succeeded'"))
        for job, state in states.items():
            database.execute(
                "UPDATE jobs SET settings = ? WHERE id = ?", (json.dumps(asked[state]), job)
            )
    with Service(tmp_path) as service:
        for state, outcome in zip(states.values(), service.client.gather(states), strict=True):
            if lost := asked[state].keys() - {"max_lag"}:
                assert f"'{lost.pop()}'" in str(outcome) and "model=sparse" in str(outcome)
            else:
                assert outcome.settings["model"] == "auto" and outcome.edges
        assert all(job["settings"] is not None for job in service.client.jobs())
