"""One user does their worst, and another must still be served. benchmarks/hogging.py times it."""

import asyncio
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import numpy as np
import pytest

from gclab import Client, ServiceError
from gclab_api.turns import Turns
from tests.api.test_http import detail
from tests.service import SLOW, Service, until

MIB = 2**20


def client_of(service, name):
    return Client(service.url, service.client.create_token(name)["token"])


def children(service, module):
    parents = service.processes_of(module)
    return [each for each, parent in parents.items() if parent in parents]


def test_users_go_in_rotation_and_a_dropped_request_holds_nothing():
    async def play():
        turns, order = Turns(1), []

        async def go(user):
            async with turns.of(user):
                order.append(user)
                await asyncio.sleep(0)

        tasks = [asyncio.create_task(go(user)) for user in "aaaaxbbc"]
        await asyncio.sleep(0)
        tasks[4].cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await go("d")
        return "".join(order)

    assert asyncio.run(play()) == "abcabaad"


def test_an_upload_and_a_figure_pass_another_users_that_never_end(service, driven):
    with client_of(service, "hog") as hog, ThreadPoolExecutor(8) as pool:
        theirs, ours = (
            it.submit(it.upload(driven)["id"], model="var")["id"] for it in (hog, service.client)
        )
        hog.wait(theirs), service.client.wait(ours), hog.file(theirs, "network.svg")
        stuck = children(service, "gclab_api.renderer")[-1:]
        stuck[0].suspend()
        waiting = [pool.submit(hog.file, theirs, "network.svg") for _ in range(4)]
        slow = np.random.default_rng(0).normal(size=(400_000, 3))
        waiting += [pool.submit(hog.upload, slow) for _ in range(4)]
        stuck += until(lambda: children(service, "gclab_api.parser"))
        stuck[-1].suspend()
        try:
            assert service.client.upload(driven)["n_samples"] == len(driven)
            assert service.client.file(ours, "network.svg")
            assert not any(each.done() for each in waiting[:4])
        finally:
            for process in stuck:
                process.resume()
        assert all(each.result() for each in waiting)


def test_a_figure_that_nobody_waits_for_is_not_drawn(service, driven):
    job = service.client.submit(service.client.upload(driven)["id"], model="var")["id"]
    service.client.wait(job), service.client.file(job, "network.svg")
    (renderer := children(service, "gclab_api.renderer")[-1]).suspend()
    with pytest.raises(httpx.ReadTimeout):
        service.http.get(f"/v1/jobs/{job}/files/report.html", timeout=0.3)
    assert until(lambda: not renderer.is_running(), 10)


def test_stalled_requests_hold_no_more_than_the_quota(service):
    token = service.client.create_token("staller")["token"]
    service.client.change_user("staller", quota_bytes=10 * MIB)
    with ExitStack() as stack:
        for path in ["datasets?filename=a.csv", "jobs"] * 4:
            line = stack.enter_context(socket.create_connection(("127.0.0.1", service.port)))
            head = (
                f"POST /v1/{path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
            )
            line.sendall(f"{head}Content-Length: {4 * MIB}\r\n\r\n".encode() + b"1" * 3 * MIB)
        until(lambda: service.sql("SELECT bytes FROM holds") == [(4 * MIB,)] * 2)
        assert (
            sum(it.stat().st_size for it in service.data_dir.glob("files/incoming/*/*")) < 8 * MIB
        )
        with Client(service.url, token) as staller, pytest.raises(ServiceError, match="under way"):
            staller.upload(np.zeros((200_000, 2)))
    assert until(lambda: not service.sql("SELECT id FROM holds"))


@pytest.mark.slow
def test_a_small_job_ends_beside_a_part_that_never_does(tmp_path, driven):
    """On a service of its own: the shared one may still be fitting the admin's example."""
    with Service(tmp_path) as service, client_of(service, "hog") as hog:
        long = hog.submit(hog.upload(driven)["id"], **SLOW)["id"]
        until(
            lambda: service.sql("SELECT id FROM parts WHERE state = 'running' AND kind = 'Search'")
        )
        time.sleep(0.2)
        (stuck := service.fit_processes()[0]).suspend()
        try:
            small = service.client.submit(service.client.upload(driven)["id"], model="var")
            assert service.client.wait(small["id"]).edges
        finally:
            stuck.resume()
            hog.cancel(long)


def test_an_admin_sees_every_jobs_size_and_can_stop_it_and_nothing_more(service, driven):
    with client_of(service, "hog") as hog, service.as_user("bo") as bo:
        job = hog.submit(hog.upload(driven)["id"], name="secret", forbid="z->y", **SLOW)
        assert job["estimated_seconds"] == pytest.approx(job["seconds_left"], rel=0.1)
        assert "admin" in detail(bo.get("/v1/admin/jobs"), 403)
        assert "admin" in detail(bo.post(f"/v1/admin/jobs/{job['id']}/cancel"), 403)
        (seen,) = service.client.all_jobs(["queued", "running"], "hog")
        assert (seen["id"], seen["owner"], seen["n_samples"]) == (job["id"], "hog", len(driven))
        assert "secret" not in str(seen) and "forbid" not in str(seen)
        assert "3 × 400" in service.gclab("queue", "list").stdout
        assert service.client.cancel_any(job["id"])["state"] == "cancelled"
        with pytest.raises(ServiceError, match="An admin cancelled it"):
            hog.wait(job["id"])
