import httpx
import pytest

from gclab_store import tokens
from gclab_store.config import Config
from gclab_store.store import Store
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


def test_every_route_needs_a_token(service):
    paths = service.http.get("/openapi.json").json()["paths"]
    assert service.http.get("/healthz").json() == {"status": "ok"}
    for path in paths.keys() - {"/healthz"}:
        for method in paths[path]:
            for token in ("", "Bearer wrong"):
                reply = service.http.request(method, path, headers={"Authorization": token})
                assert "token" in detail(reply, 401).lower()


def test_other_sites_are_refused(service):
    assert detail(service.http.get("/healthz", headers={"Host": "lab.example"}), 400)
    assert detail(service.http.get("/v1/jobs", headers={"Origin": "http://lab.example"}), 403)
    assert service.http.get("/v1/jobs", headers={"Origin": service.url}).status_code == 200


def test_users_see_only_their_own(service, uploaded):
    store = Store(Config(data_dir=service.data_dir))
    headers = {"Authorization": f"Bearer {tokens.create(store, 'other')}"}
    store.close()
    dataset, job = uploaded["id"], next(service.client.jobs())["id"]
    with httpx.Client(base_url=f"{service.url}/v1", headers=headers) as other:
        assert other.get("jobs").json()["items"] == other.get("datasets").json()["items"] == []
        for reply in [
            other.get(f"datasets/{dataset}"),
            other.delete(f"datasets/{dataset}"),
            other.post(f"datasets/{dataset}/reread", json={"options": {}}),
            other.post("datasets/join", json={"ids": [dataset]}),
            other.post("jobs", json={"dataset_id": dataset}),
            other.get(f"jobs/{job}"),
            other.get(f"jobs/{job}/result"),
            other.get(f"jobs/{job}/files/edges.csv"),
            other.post(f"jobs/{job}/cancel"),
            other.delete(f"jobs/{job}"),
        ]:
            assert "There is no" in detail(reply, 404)


@pytest.mark.parametrize(
    ("content", "query", "cause"),
    [
        (b"", {}, "empty"),
        (b"Just some words.\nAnd more of them.\n", {}, "no table of numbers"),
        (b"not an array", {"filename": "a.npz"}, "not a whole NumPy array"),
        (b"1,2", {"colour": "red"}, "Unknown read option 'colour'"),
    ],
)
def test_a_bad_upload_names_its_cause_and_leaves_nothing(service, content, query, cause):
    before = set(service.data_dir.glob("files/datasets/*"))
    assert cause in detail(upload(service, content, **query), 422)
    assert set(service.data_dir.glob("files/datasets/*")) == before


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
    reply = service.http.post("/v1/jobs", json={"dataset_id": uploaded["id"], "settings": SLOW})
    assert reply.status_code == 202
    job = f"/v1/jobs/{reply.json()['id']}"
    until(lambda: service.http.get(job).json()["progress"] > 0)
    assert "running" in detail(service.http.get(f"{job}/result"), 409)
    assert service.http.post(f"{job}/cancel").json()["state"] == "cancelled"
    assert "cancelled" in detail(service.http.get(f"{job}/result"), 409)
    after = service.client.submit(uploaded["id"], model="var", epochs=5)["id"]
    assert service.client.wait(after).channels == ["a", "b", "c"]
    assert service.http.delete(job).status_code == 204
    assert detail(service.http.get(job), 404)


def test_lists_come_in_pages(service, uploaded):
    everything = [dataset["id"] for dataset in service.client.datasets()]
    first = service.http.get("/v1/datasets", params={"limit": 1}).json()
    rest = service.http.get("/v1/datasets", params={"cursor": first["next"]}).json()
    assert [dataset["id"] for dataset in first["items"] + rest["items"]] == everything
    assert rest["next"] is None
