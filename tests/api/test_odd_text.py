"""NUL and lone surrogates in users' text, on PostgreSQL, which is the stricter database."""

import io
import json

import numpy as np
import pytest

from tests.api.test_http import detail, upload
from tests.service import Service

NUL, SURROGATE = "a\0b", "a\udcb5b"


@pytest.fixture(scope="module")
def service(servers, tmp_path_factory):
    lab = {"database_url": servers[0].new_database(), "broker_url": servers[1].url()}
    with Service(tmp_path_factory.mktemp("odd"), "--no-worker", **lab) as running:
        yield running


def send(service, path, method="POST", **body):
    """httpx's own JSON cannot carry a lone surrogate."""
    headers = {"Content-Type": "application/json"}
    return service.http.request(method, f"/v1/{path}", content=json.dumps(body), headers=headers)


def upload_frame(service, frame):
    return upload(service, frame.to_parquet(), "a.parquet")


def listed(service, kind, **filters):
    return {it["id"]: it for it in getattr(service.client, kind)(**filters)}


def test_a_nul_in_the_data_is_kept_and_harms_no_list(service, driven):
    frame = driven.rename(columns={"x": NUL}).assign(label=[NUL, "rest"] * 200)
    one = upload_frame(service, frame).json()
    assert one["channels"] == ["y", NUL, "z"] and NUL in one["labels"]
    whose = {"names": ["", ""], "subjects": [NUL, "b"], "traits": {NUL: {NUL: NUL}}, "notes": [NUL]}
    study = send(service, "datasets/join", ids=[one["id"]] * 2, roster=whose).json()
    assert listed(service, "datasets")[study["id"]]["subjects"][0]["traits"] == {NUL: NUL}

    forbid = {"forbid": [[NUL, "z"]], "bands": [['"model": "cmlp"', 0, 0.2]]}
    job = service.client.submit(one["id"], model="var", **forbid)["id"]
    assert listed(service, "jobs", model="var")[job]["settings"]["forbid"] == [[NUL, "z"]]
    assert not any(job in listed(service, "jobs", model=it) for it in ("cmlp", "va", "v_r"))


@pytest.mark.parametrize("odd", [NUL, SURROGATE], ids=["NUL", "surrogate"])
def test_neither_is_taken_in_a_name_a_tag_or_a_search(service, driven, odd):
    dataset = upload_frame(service, driven).json()["id"]
    for naming in ({"name": odd}, {"tags": [odd]}):
        assert detail(send(service, "jobs", dataset_id=dataset, **naming), 422)
        assert detail(send(service, f"datasets/{dataset}", "PATCH", **naming), 422)
    assert detail(send(service, "tokens", label=odd), 422)
    assert send(service, "jobs", dataset_id=odd).is_client_error
    for key in ("search", "tag", "model", "dataset_id", "cursor"):
        assert detail(service.http.get(f"/v1/jobs?{key}=a%00b"), 422)


def test_a_lone_surrogate_is_refused_by_name_and_nothing_is_stored(service, driven):
    dataset = upload_frame(service, driven).json()["id"]
    before = listed(service, "datasets"), listed(service, "jobs")
    np.savez(file := io.BytesIO(), x=driven.to_numpy(), labels=np.repeat([SURROGATE, "b"], 200))
    for reply in (
        upload(service, file.getvalue(), "a.npz"),
        send(service, "jobs", dataset_id=dataset, settings={"bands": [[SURROGATE, 0, 0.2]]}),
    ):
        assert r"'a\udcb5b' holds '\udcb5', which is no character" in detail(reply, 422)
    for whose in ({"subjects": [SURROGATE]}, {"participants": {"a": {"age": SURROGATE}}}):
        assert detail(send(service, "datasets/join", ids=[dataset], **whose), 422)
    assert (listed(service, "datasets"), listed(service, "jobs")) == before


def test_rows_that_were_stored_with_either_are_listed(service, driven):
    dataset = upload_frame(service, driven).json()["id"]
    job = service.client.submit(dataset, model="var", channels=["x", "y"])["id"]
    odd = json.dumps(f"{NUL}{SURROGATE}😀")
    for table, column, row in (("jobs", "settings", job), ("datasets", "description", dataset)):
        changed = f"""replace({column}::text, '"x"', '{odd}')::json"""
        assert service.sql(
            f"UPDATE {table} SET {column} = {changed} WHERE id = '{row}' RETURNING 1"
        )
    shown = "a\0ba?b😀"
    for found in (listed(service, "jobs", model="var")[job], service.client.job(job)):
        assert found["settings"]["channels"] == [shown, "y"]
    assert listed(service, "datasets")[dataset]["channels"] == ["y", shown, "z"]
    service.client.delete_job(job)
    service.client.delete_dataset(dataset)
