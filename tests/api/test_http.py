import io
from concurrent.futures import ThreadPoolExecutor, wait

import pandas as pd
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.service import SLOW, until


def upload(service, content, filename="a.csv", **options):
    query = {"filename": filename, **options}
    return service.http.post("/v1/datasets", params=query, content=content)


def detail(reply, status):
    assert (reply.status_code, reply.headers["content-type"]) == (
        status,
        "application/problem+json",
    )
    return reply.json()["detail"]


@pytest.fixture(scope="module")
def uploaded(service):
    rows = "".join(f"{at / 10},{at * at % 7},{at**3 % 11},{at**5 % 13},4\n" for at in range(60))
    reply = upload(service, "time,a,b,c,flat\n" + rows)
    assert reply.status_code == 201
    return reply.json()


def test_an_upload_says_how_it_was_read(uploaded):
    assert uploaded["channels"] == ["a", "b", "c"]
    assert (uploaded["n_trials"], uploaded["n_samples"], uploaded["sampling_rate"]) == (1, 60, 10)
    assert "Left out, as constant: 'flat'." in uploaded["notes"]


def test_reread_and_join_make_new_datasets(service, uploaded):
    body = {"options": {"exclude": ["b"]}}
    again = service.http.post(f"/v1/datasets/{uploaded['id']}/reread", json=body).json()
    assert again["channels"] == ["a", "c"]
    joined = service.http.post("/v1/datasets/join", json={"ids": [again["id"]] * 2}).json()
    assert (joined["n_trials"], joined["n_samples"]) == (2, 120)


def test_other_sites_are_refused(service):
    assert detail(service.http.get("/healthz", headers={"Host": "lab.example"}), 400)
    assert detail(service.http.get("/v1/jobs", headers={"Origin": "http://lab.example"}), 403)
    assert service.http.get("/v1/jobs", headers={"Origin": service.url}).status_code == 200


@pytest.mark.parametrize(
    ("content", "query", "cause"),
    [
        (b"", {}, "empty"),
        (b"Just some words.\nAnd more of them.\n", {}, "no table of numbers"),
        (b"not an array", {"filename": "a.npz"}, "is not a .npz file"),
        (b"1,2", {"colour": "red"}, "Unknown read option 'colour'"),
    ],
)
def test_a_bad_upload_names_its_cause_and_leaves_nothing(service, content, query, cause):
    before = set(service.data_dir.glob("files/[di]*/*"))
    assert cause in detail(upload(service, content, **query), 422)
    assert set(service.data_dir.glob("files/[di]*/*")) == before


def test_an_upload_past_the_limit_is_refused_with_or_without_its_length(service):
    assert "limit" in detail(upload(service, b"1" * 20_000_001), 413)
    assert "limit" in detail(upload(service, iter([b"1" * 1_000_000] * 21)), 413)


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ('"settings": {"lag": 2}', "Unknown setting 'lag'"),
        ('"settings": {"fdr": NaN}', "fdr"),
        ('"settings": {"max_lag": 50}', "Too few rows"),
        ('"truth": {"edges": [["a", "q"]]}', "'q'"),
        ('"settings": {', "JSON"),
    ],
)
def test_a_job_that_cannot_work_is_refused_at_submit(service, uploaded, rest, cause):
    body = f'{{"dataset_id": "{uploaded["id"]}", {rest}}}'
    reply = service.http.post(
        "/v1/jobs", content=body, headers={"Content-Type": "application/json"}
    )
    assert cause in detail(reply, 422)


def test_cancel_frees_the_worker(service, uploaded):
    # A process cannot stop while it loads torch, and is replaced. So a short fit warms it first.
    service.client.wait(service.client.submit(uploaded["id"], **SLOW | {"epochs": 1})["id"])
    reply = service.http.post("/v1/jobs", json={"dataset_id": uploaded["id"], "settings": SLOW})
    assert reply.status_code == 202
    job = f"/v1/jobs/{reply.json()['id']}"
    until(lambda: service.http.get(job).json()["progress"] > 0)
    assert "running" in detail(service.http.get(f"{job}/result"), 409)
    process = service.fit_processes()
    assert service.http.post(f"{job}/cancel").json()["state"] == "cancelled"
    assert "cancelled" in detail(service.http.get(f"{job}/result"), 409)
    after = service.client.submit(uploaded["id"], model="var", epochs=5)["id"]
    assert service.client.wait(after).channels == ["a", "b", "c"]
    assert service.fit_processes() == process  # it stayed warm
    assert service.http.delete(job).status_code == 204
    assert detail(service.http.get(job), 404)


def test_lists_come_in_pages(service, uploaded):
    everything = [dataset["id"] for dataset in service.client.datasets()]
    first = service.http.get("/v1/datasets", params={"limit": 1}).json()
    rest = service.http.get("/v1/datasets", params={"cursor": first["next"]}).json()
    assert [dataset["id"] for dataset in first["items"] + rest["items"]] == everything
    assert rest["next"] is None


def test_a_repeated_key_makes_one_dataset_and_one_job(service, uploaded):
    def post(path, key, **how):
        return service.http.post(f"/v1/{path}", headers={"Idempotency-Key": key}, **how)

    body = {"dataset_id": uploaded["id"], "settings": {"model": "var", "forbid": ["a->b"]}}
    with ThreadPoolExecutor(6) as pool:
        assert len({*pool.map(lambda _: post("jobs", "k", json=body).json()["id"], range(6))}) == 1
    assert "different request" in detail(post("jobs", "k", json=body | {"settings": {}}), 409)
    joins = [post("datasets/join", "k", json={"ids": [uploaded["id"]] * 2}) for _ in range(2)]
    assert joins[0].json() == joins[1].json()


def test_a_job_for_a_gpu_says_that_none_is_alive_and_holds_up_nothing(service, uploaded):
    if until(lambda: [*service.client.workers()])[0]["device"] != "cpu":
        pytest.skip("this worker has a GPU")
    job = service.client.submit(uploaded["id"], device="gpu")
    assert job["waiting_for"] == "No GPU worker is alive."
    assert service.client.wait(service.client.submit(uploaded["id"], model="var")["id"])
    assert service.client.job(job["id"]) == job
    service.client.cancel(job["id"])


def test_a_time_limit_fails_the_job_and_shows_in_the_metrics_and_the_log(service, uploaded):
    def metrics():
        families = text_string_to_metric_families(service.http.get("/metrics").text)
        return {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}

    before = metrics()
    body = {"dataset_id": uploaded["id"], "settings": SLOW, "time_limit": 1}
    assert "Lower epochs" in detail(service.http.post("/v1/jobs", json=body), 422)
    job = service.client.submit(uploaded["id"], **SLOW)["id"]
    service.sql(f"UPDATE jobs SET time_limit = 1 WHERE id = '{job}' RETURNING id")
    assert "time limit of 1 s" in str(*service.client.gather([job]))
    after = metrics()
    for key in [("gclab_jobs_ended_total", "failed"), ("gclab_job_wait_seconds_count",)]:
        assert after[key] >= before[key] + 1
    assert after["gclab_job_run_seconds_sum",] >= before["gclab_job_run_seconds_sum",] + 1
    assert after["gclab_workers", "cpu"] + after["gclab_workers", "gpu"] == 1
    assert job in service.log() and service.token not in service.log()
    assert service.http.get("/readyz").json() == {"status": "ready", "broker": True, "workers": 1}


def test_files_are_made_on_request_at_any_rate(service, driven):
    job = service.client.submit(dataset := service.client.upload(driven)["id"], model="var")["id"]
    service.client.wait(job)
    assert service.client.file(job, "matrix.png").startswith(b"\x89PNG")
    assert [
        service.client.file(job, "edges.csv", **rate).count(b"\n") for rate in ({}, {"fdr": 0.9999})
    ] == [2, 7]
    files = f"/v1/jobs/{job}/files"
    assert "'network.png'" in detail(service.http.get(f"{files}/kernel.svg"), 404)
    assert "no windows" in detail(service.http.get(f"{files}/network.svg?window=3"), 422)
    renderers = [*service.processes_of("gclab_api.renderer")]
    with ThreadPoolExecutor() as pool:  # they die with the request already on its way to one
        for renderer in renderers:
            renderer.suspend()
        report = pool.submit(service.client.file, job, "report.html")
        wait([report], timeout=0.5)
        for renderer in renderers:
            renderer.kill()
    assert "x → y (lag 2 samples)".encode() in report.result()
    preview = service.http.get(f"/v1/datasets/{dataset}/preview").json()
    assert preview["high"] == driven.T.to_numpy().tolist()


def test_predictors_and_leaders_are_served_at_any_rate(service, faint):
    job = service.client.submit(service.client.upload(faint)["id"], max_lag=1)["id"]
    result = service.client.wait(job)

    def table(name, **rate):
        return pd.read_csv(io.BytesIO(service.client.file(job, name, **rate)))

    assert table("predictors.csv")[["source", "target"]].values.tolist() == [["z", "w"]]
    assert table("predictors.csv", fdr=1e-9).query("source == 'z'").empty
    leaders = table("leaders.csv")
    assert leaders["net"].tolist() == pytest.approx([it["net"] for it in result.leaders])
    assert leaders["called"][0] and not table("leaders.csv", fdr=1e-300)["called"].any()
    assert service.client.file(job, "leaders.png").startswith(b"\x89PNG")
    summary = service.client.job(job)["summary"]
    assert (summary["n_edges"], summary["n_predictors"]) == (1, 1) and summary["n_leaders"]
