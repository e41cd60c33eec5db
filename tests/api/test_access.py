"""Who may see and do what, on every route that the schema lists."""

import httpx
import pytest

from gclab import Client, GclabError
from tests.service import until

PUBLIC = {"/healthz", "/readyz"}


@pytest.fixture(scope="module")
def routes(service):
    paths = service.http.get("/openapi.json").json()["paths"]
    return [(method.upper(), path) for path in paths.keys() - PUBLIC for method in paths[path]]


def upload(http, name="secret.csv"):
    rows = "".join(f"{at * at % 7},{at**3 % 11},{at**5 % 13}\n" for at in range(60))
    return http.post("/v1/datasets", params={"filename": name}, content="a,b,c\n" + rows)


def submit(http, dataset, **settings):
    return http.post("/v1/jobs", json={"dataset_id": dataset, "settings": settings})


def test_no_route_answers_without_a_valid_token(service, routes):
    assert len(routes) > 20
    with httpx.Client(base_url=service.url) as stranger:
        for method, path in routes:
            for headers in (
                {},
                {"Authorization": "Bearer wrong"},
                {"Authorization": service.token},
            ):
                assert stranger.request(method, path, headers=headers).status_code == 401


@pytest.mark.parametrize("admin", [False, True])
def test_no_route_shows_or_changes_another_users_data(service, routes, admin):
    with service.as_user(f"zoe{admin}") as zoe, service.as_user(f"eve{admin}") as eve:
        service.client.change_user(f"eve{admin}", admin=admin)
        dataset = upload(zoe).json()["id"]
        job = submit(zoe, dataset, model="var").json()["id"]
        until(lambda: zoe.get(f"/v1/jobs/{job}").json()["state"] == "succeeded")
        token = zoe.get("/v1/tokens").json()["items"][0]["id"]
        bodies = {
            ("POST", "/v1/jobs"): {"dataset_id": dataset},
            ("POST", "/v1/datasets/join"): {"ids": [dataset]},
            ("POST", "/v1/datasets/{dataset_id}/reread"): {"options": {}},
            ("POST", "/v1/datasets/{dataset_id}/correct"): {},
            ("PATCH", "/v1/datasets/{dataset_id}"): {"shared": True},
            ("PATCH", "/v1/jobs/{job_id}"): {"name": "mine"},
            ("POST", "/v1/jobs/{job_id}/forecast"): {"steps": 1},
            ("POST", "/v1/jobs/{job_id}/what-if"): {"steps": 1, "push": {"a": 1}},
            ("POST", "/v1/jobs/{job_id}/paths"): {"steps": 1, "source": "a", "target": "b"},
            ("POST", "/v1/jobs/{job_id}/root-causes"): {"data": dataset},
            ("POST", "/v1/tokens"): {"user": f"zoe{admin}"},
            ("PATCH", "/v1/users/{name}"): {"quota_jobs": 0},
        }

        def hers():
            return [zoe.get(f"/v1/{each}").json() for each in ("datasets", "jobs", "tokens", "me")]

        before = hers()
        for method, path in routes:
            if admin and path.startswith(("/v1/users", "/v1/tokens", "/v1/admin")):
                continue  # an admin manages people, but sees no one's data
            name = f"zoe{admin}" if "users" in path else "edges.csv"
            url = path.format(dataset_id=dataset, job_id=job, token_id=token, name=name)
            reply = eve.request(method, url, json=bodies.get((method, path)))
            if url != path or (method, path) in bodies:
                assert reply.status_code in (403, 404), (method, path)
            else:
                assert not any(
                    word in reply.text for word in (dataset, job, token, "secret", "zoe")
                )
        assert hers() == before


def test_a_shared_dataset_can_be_used_but_not_changed_by_others(service):
    with service.as_user("bo") as bo, service.as_user("cy") as cy:
        dataset = upload(bo, "common.csv").json()["id"]
        url = f"/v1/datasets/{dataset}"
        assert bo.patch(url, json={"shared": True}).json()["shared"]
        assert [each["owner"] for each in cy.get("/v1/datasets").json()["items"]] == ["bo"]
        job = submit(cy, dataset, model="var").json()["id"]
        assert bo.get(f"/v1/jobs/{job}").status_code == 404
        tries = [
            cy.delete(url),
            cy.patch(url, json={"shared": False}),
            cy.post(f"{url}/reread", json={"options": {}}),
            cy.post(f"{url}/correct", json={}),
            cy.get(f"{url}/design"),
        ]
        assert [each.status_code for each in tries] == [403] * 5
        bo.patch(url, json={"shared": False})
        assert cy.get(url).status_code == submit(cy, dataset).status_code == 404


def test_quotas_answer_413_and_429(service):
    with service.as_user("di") as di:
        dataset = upload(di).json()
        service.client.change_user("di", quota_jobs=0, quota_bytes=dataset["stored_bytes"] + 100)
        assert upload(di).status_code == 413
        endless = di.post("/v1/datasets?filename=a.csv", content=iter([b"1,2\n" * 100]))
        assert endless.status_code == 413 and "storage quota" in endless.text
        assert submit(di, dataset["id"]).status_code == 429
        di.delete(f"/v1/datasets/{dataset['id']}")
        assert upload(di).status_code == 201


@pytest.mark.slow
def test_many_jobs_at_once_fill_the_quota_and_do_not_pass_it(service, driven):
    with Client(service.url, service.client.create_token("flo")["token"]) as flo:
        dataset = flo.upload(driven)
        service.client.change_user("flo", quota_bytes=dataset["stored_bytes"] + 170_000)
        request = {"dataset_id": dataset["id"], "model": "var", "max_lag": 2, "spectrum": True}
        outcomes = flo.gather(flo.submit_many([request] * 12))
    refusals = [str(it) for it in outcomes if isinstance(it, GclabError)]
    assert 0 < len(refusals) < 9 and all("storage quota" in it for it in refusals)
    assert not any("failed" in it for it in refusals)  # a job that is let in has its room
    ((results,),) = service.sql(
        "SELECT sum(length(data)) FROM result_pieces JOIN jobs ON jobs.id = job_id "
        f"WHERE dataset_id = '{dataset['id']}'"
    )
    (user,) = (it for it in service.client.users() if it["name"] == "flo")
    assert dataset["stored_bytes"] + results < user["stored_bytes"] <= user["quota_bytes"]
