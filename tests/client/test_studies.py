"""Studies, names, tags and filters, through a real service."""

import json

import numpy as np
import pytest

import gccore
from gccore.evaluation import EXAMPLE, example_study
from gccore.report import write_example_study
from gclab import ServiceError
from tests.service import Service

QUICK = {"model": "var", "max_lag": 2}


def test_a_folder_gives_the_same_study_as_with_no_service(service, tmp_path):
    folder = tmp_path / "study"
    recordings = (it for it in example_study(200, subjects=7) if it[0].endswith("rest"))
    write_example_study(recordings, EXAMPLE.truth(), folder, tmp_path / "truth.csv")
    (folder / "sub-07_task-rest.csv").write_text("nothing here")
    there = service.client.fit(folder, compare="group", **QUICK)
    here = gccore.fit(folder, compare="group", **QUICK)
    assert there.study == here.study and [*there.study["left_out"]] == ["sub-07_task-rest.csv"]
    assert there.contrasts == here.contrasts and there.state_names() == ["control", "patient"]
    assert there.provenance["files"] == ["study"]
    assert there.provenance["data_sha256"] == here.provenance["data_sha256"]
    assert [it["name"] for it in service.client.datasets(search="sub-0")] == []


def test_trials_of_one_upload_can_be_subjects(service):
    values = np.random.default_rng(0).normal(size=(6, 50, 2))
    dataset = service.client.upload(values, subjects=[1, 1, 2, 2, 3, 3])
    assert [it["n_trials"] for it in dataset["subjects"]] == [2, 2, 2]
    with pytest.raises(ServiceError, match="cannot be compared"):
        service.client.submit(dataset["id"], compare="age")


def test_names_tags_and_filters(tmp_path, backend, driven):
    with Service(tmp_path, "--no-worker", **backend) as service:
        client = service.client
        dataset = client.upload(driven, name="Ärger 100%", tags=["a,b", "raw"])
        first = client.submit(dataset["id"], name="Pilot", tags="paper, fig 2", **QUICK)
        second = client.submit(dataset["id"], tags=["paper_"])
        client.cancel(second["id"])

        def found(**filters):
            return [job["id"] for job in client.jobs(**filters)]

        assert first["tags"] == ["paper", "fig 2"] and dataset["tags"] == ["a,b", "raw"]
        for filters in (
            {"tag": ["PAPER", "fig 2"]},
            {"model": "VAR"},
            {"state": "queued"},
            {"search": "pil 100%"},
        ):
            assert found(**filters) == [first["id"]], filters
        assert found(dataset_id=dataset["id"], limit=1) == [second["id"], first["id"]]
        assert found(search="%x") == found(tag="pape_") == found(dataset_id="none") == []
        assert len([*client.datasets(tag="a,b", search="Ärger")]) == 1

        assert client.change_job(second["id"], name="Second")["tags"] == ["paper_"]
        client.change_dataset(dataset["id"], name="no ending", tags=[])
        assert client.job(first["id"])["dataset_name"] == "no ending"
        again = service.http.post(f"/v1/datasets/{dataset['id']}/reread", json={"options": {}})
        assert again.json()["channels"] == ["y", "x", "z"]
        assert (
            service.http.patch(f"/v1/jobs/{first['id']}", json={"name": "a\nb"}).status_code == 422
        )
        with service.as_user("other") as other:
            assert other.patch(f"/v1/jobs/{first['id']}", json={"name": "x"}).status_code == 404
            assert other.get("/v1/jobs?tag=paper").json()["items"] == []


def test_the_command_lists_and_compares(service, driven):
    dataset = service.client.upload(driven)["id"]
    jobs = [
        service.client.submit(dataset, model="var", max_lag=lag, name=f"lag {lag}", tags="pair")
        for lag in (1, 2)
    ]
    table = service.client.compare(*jobs)
    assert table[["source", "target", "lag 1", "lag 2"]].to_numpy().tolist() == [
        ["x", "y", False, True]
    ]
    shown = service.gclab("compare", *(job["id"] for job in jobs)).stdout
    assert "Called in every run: 0 edges" in shown and "not called (q = " in shown
    listed = service.gclab("jobs", "--tag", "pair", "--search", "2").stdout.splitlines()
    assert len(listed) == 2 and "lag 2" in listed[1] and "max_lag=2" in listed[1]
    assert json.loads(service.client.file(jobs[0]["id"], "result.json"))["subjects"] is None
