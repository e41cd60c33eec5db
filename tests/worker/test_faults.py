"""The real service, and what can happen to it."""

import multiprocessing
import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gccore
from gclab import ServiceError
from gclab_worker.fit_process import FitProcess
from tests.service import SLOW, Service, alive, until

SHORT = {"model": "cmlp_s", "epochs": 700}
DEGRADED = {"status": "degraded", "broker": False, "workers": 1}
MEDIUM = SHORT | {"restarts": 3}


def under_way(service, job, progress=0):
    return until(lambda: service.client.job(job)["progress"] > progress)


@pytest.mark.slow
def test_after_sigkill_finished_parts_and_results_are_kept(tmp_path, driven, backend):
    with Service(tmp_path, lease_seconds=2, **backend) as service:
        dataset = service.client.upload(driven)["id"]
        earlier = service.client.submit(dataset, model="var")["id"]
        service.client.wait(earlier)
        before = service.client.file(earlier, "result.json")
        running = service.client.submit(dataset, **MEDIUM)["id"]
        under_way(service, running, 0.25)
        waiting = service.client.submit(dataset, model="var")["id"]
        for process in service.descendants():
            process.kill()
        service.kill()
        assert service.sql("SELECT id FROM parts WHERE output_blob IS NOT NULL")
        with ThreadPoolExecutor() as pool:  # the client waits through the restart
            result = pool.submit(service.client.wait, running)
            service.start()
        assert (result.result().scores == gccore.fit(driven, **MEDIUM).scores).all()
        assert service.client.wait(waiting).edges == service.client.result(earlier).edges
        assert service.client.file(earlier, "result.json") == before
        stored = service.sql("SELECT job_id FROM result_pieces WHERE name = 'result.json'")
    assert sorted(stored) == sorted([(earlier,), (running,), (waiting,)])
    parts = re.findall(r"part (\w+) \(\w+\) took", service.log())
    assert len(parts) == len(set(parts)) > 10


@pytest.mark.slow
def test_a_dead_fit_process_costs_nothing_and_ctrl_c_stops_all(tmp_path, driven, backend):
    with Service(tmp_path, **backend) as service:
        dataset = service.client.upload(driven)["id"]
        under_way(service, first := service.client.submit(dataset, **SHORT)["id"])
        service.fit_processes()[0].kill()
        assert service.client.wait(first).scores.argmax() == 1

        assert "already running" in service.gclab("serve", "--port", 0).stderr
        under_way(service, service.client.submit(dataset, **SLOW)["id"])
        children = service.descendants()
        os.killpg(service.process.pid, signal.SIGINT)
        assert service.process.wait(20) == 0
    until(lambda: not any(map(alive, children)), 10)
    assert not service.sql("SELECT id FROM parts WHERE state = 'running'")
    assert "Traceback" not in service.log()


@pytest.mark.slow
def test_nothing_outlives_a_killed_service(tmp_path, driven):
    with Service(tmp_path) as service:
        under_way(service, service.client.submit(service.client.upload(driven)["id"], **SLOW)["id"])
        children = service.descendants()
        service.process.kill()
        assert until(lambda: not any(map(alive, children)), 20)


@pytest.mark.slow
def test_jobs_go_on_without_redis_and_through_a_crash_of_postgresql(tmp_path, driven, lab, servers):
    postgresql, redis = servers
    with Service(tmp_path, **lab) as service:
        dataset = service.client.upload(driven)["id"]
        service.client.wait(service.client.submit(dataset, model="var")["id"])
        redis.stop()
        try:
            assert service.http.get("/readyz").json() == DEGRADED
            under_way(service, job := service.client.submit(dataset, **SHORT)["id"])
            postgresql.stop()
            statuses = [
                service.http.get(path).status_code for path in ("/healthz", "/readyz", "/v1/jobs")
            ]
            postgresql.start()
            assert statuses == [200, 503, 503]
            assert service.client.wait(job).edges
        finally:
            redis.start()
    for secret in (postgresql.password, redis.password, service.token):
        assert secret not in service.log()


@pytest.fixture
def small_disk(tmp_path):
    (folder := tmp_path / "data").mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=12m", "none", folder], capture_output=True
    ).returncode:
        pytest.skip("needs the right to mount a small disk")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.slow
def test_a_full_disk_fails_the_request_or_the_job_and_harms_nothing(
    tmp_path, small_disk, driven, backend
):
    with Service(tmp_path, **backend) as service:
        dataset = service.client.upload(driven)["id"]
        earlier = service.client.submit(dataset, model="var")["id"]
        before, spare = service.client.wait(earlier), service.client.upload(driven)["id"]
        with pytest.raises(ServiceError, match="disk is full") as refusal:
            service.client.upload(np.random.default_rng(0).normal(size=(600_000, 3)))
        assert refusal.value.status == 507
        under_way(service, job := service.client.submit(dataset, **MEDIUM)["id"])
        with pytest.raises(OSError, match="No space"):
            (small_disk / "filler").write_bytes(bytes(12 << 20))
        until(lambda: "disk is full" in service.log())
        assert service.client.result(earlier).edges == before.edges
        assert service.http.get("/readyz").status_code == 503
        service.client.delete_job(earlier)
        service.client.delete_dataset(spare)
        (small_disk / "filler").unlink()
        (outcome,) = service.client.gather([job])
        assert "disk is full" in str(outcome) or outcome.edges
        assert (
            service.client.wait(service.client.submit(dataset, model="var")["id"]).edges
            == before.edges
        )
        assert backend or service.sql("PRAGMA integrity_check") == [("ok",)]


@pytest.mark.slow
def test_no_api_or_worker_starts_on_a_folder_that_lacks_the_datasets(tmp_path, driven, lab):
    with Service(tmp_path, "--no-worker", **lab) as service:
        service.client.upload(driven)
    for command in (["serve", "--port", 0], ["worker"]):
        assert "same data folder" in Service(tmp_path / "other", **lab).gclab(*command).stderr


@pytest.mark.slow
def test_a_fit_process_that_is_killed_while_it_loads_is_started_again():
    process = FitProcess("cpu", 2**30)
    with ThreadPoolExecutor() as pool:
        device = pool.submit(process.start)
        (first,) = until(multiprocessing.active_children)
        first.kill()
        assert device.result().device == "cpu"
    assert multiprocessing.active_children() not in ([], [first])
    process.stop()


@pytest.mark.slow
def test_a_lowered_limit_bounds_the_lag_that_a_worker_chooses(tmp_path, driven):
    driven["z"] += np.roll(driven["x"], 6)
    assert gccore.fit(driven, model="var", epochs=2).settings["max_lag"] == 6
    with Service(tmp_path, "--no-worker", max_lag=2) as service:
        del service.environment["GCLAB_MAX_LAG"]  # the limit is the API's, and goes with the job
        service.add_worker()
        dataset = service.client.upload(driven)["id"]
        for settings in ({}, {"model": "var"}, {"model": "cmlp_s"}, {"window": 200}):
            job = service.client.submit(dataset, **settings)
            assert service.client.wait(job["id"]).settings["max_lag"] == 2
