"""The questions through HTTP and the command."""

import json

import pandas as pd
import pytest

from gclab import ServiceError
from tests.gccore.asking.systems import chain, monthly
from tests.service import until

NAME = "=b$x$"


@pytest.fixture(scope="module")
def incident():
    return monthly(chain(40, 1).assign(b=0.25), "2030-01").rename(columns={"b": NAME})


@pytest.fixture(scope="module")
def job(service):
    dataset = service.client.upload(monthly(chain(600)).rename(columns={"b": NAME}))
    return service.client.submit(dataset["id"])["id"]


def test_the_service_replies_as_the_result_does(service, job, incident):
    result, data = service.client.wait(job), service.client.upload(incident)["id"]
    asked = {
        "forecast": {"steps": 3, "data": data},
        "what_if": {"steps": 3, "push": {"a": 1}},
        "paths": {"steps": 5, "source": "a", "target": "c"},
        "root_causes": {"data": data},
    }
    for name, given in asked.items():
        reply = service.client.ask(job, name, **given)
        ours = getattr(result, name)(**given | {"data": incident} if "data" in given else given)
        assert reply["answer"] == ours.attrs["answer"] and reply["columns"] == [*ours]
        numbers = ours.select_dtypes("number")
        pd.testing.assert_frame_equal(
            pd.DataFrame(reply["rows"])[[*numbers]], numbers, check_dtype=False
        )
    assert reply["rows"][0] | {"surprise": 0, "q_value": 0} == {
        "channel": NAME,
        "surprise": 0,
        "onset": "2030-02-01",
        "q_value": 0,
        "explained_by": None,
    }
    with pytest.raises(ServiceError, match="outside what was seen"):
        service.client.ask(job, "what_if", steps=3, hold={"a": 99})


def test_no_question_reads_another_users_dataset(service, incident):
    secret = service.client.upload(incident)["id"]
    with service.as_user("asker") as asker:
        table = chain(300).rename(columns={"b": NAME}).to_csv(index=False)
        dataset = asker.post("/v1/datasets", params={"filename": "a.csv"}, content=table).json()[
            "id"
        ]
        url = "/v1/jobs/" + asker.post("/v1/jobs", json={"dataset_id": dataset}).json()["id"]
        until(lambda: asker.get(url).json()["state"] == "succeeded")
        assert asker.post(f"{url}/root-causes", json={"data": secret}).status_code == 404
        assert asker.post(f"{url}/forecast", json={"steps": 1, "data": secret}).status_code == 404
        saved = asker.post(f"{url}/root-causes?format=csv", json={"data": dataset})
        assert (
            f"'{NAME}," in saved.text and "root_causes.csv" in saved.headers["content-disposition"]
        )


def test_the_commands_answer_from_a_job_or_a_saved_result(service, job, incident, tmp_path):
    service.client.wait(job).save(saved := tmp_path / "result.json")
    incident.to_csv(tmp_path / "new.csv")
    done = service.gclab("root-causes", job, tmp_path / "new.csv", "--out", tmp_path / "why")
    assert f"Answer: {NAME} is the likeliest cause: it is stuck at one value" in done.stderr
    assert (tmp_path / "why" / "root_causes.png").read_bytes().startswith(b"\x89PNG")
    rows = json.loads(service.gclab("forecast", saved, "--steps", "2", "--json").stdout)["rows"]
    assert rows[-1]["time"] == "2010-02-01" and len(rows) == 8
    done = service.gclab("what-if", saved, "--push", f"{NAME}=1", "--out", tmp_path / "effects.svg")
    assert "raises c" in done.stderr and NAME in (tmp_path / "effects.svg").read_text()
    assert f"a → {NAME} → c" in service.gclab("paths", saved, "a", "c").stdout
