"""The real service, and what can happen to it."""

import os
import signal
import sqlite3
from contextlib import closing

import gccore
from tests.service import SLOW, Service, alive, until

MEDIUM = {"model": "cmlp_s", "epochs": 500}


def under_way(service, job):
    return until(lambda: service.client.job(job)["progress"] > 0)


def sql(path, statement):
    with closing(sqlite3.connect(path, timeout=30)) as connection, connection:
        return connection.execute(statement).fetchall()


def test_after_sigkill_every_job_has_one_result_and_earlier_ones_are_unchanged(tmp_path, driven):
    with Service(tmp_path, lease_seconds=2) as service:
        dataset = service.client.upload(driven)["id"]
        earlier = service.client.submit(dataset, model="var", epochs=20)["id"]
        service.client.wait(earlier)
        before = service.client.file(earlier, "result.json")
        running = service.client.submit(dataset, **MEDIUM)["id"]
        under_way(service, running)
        waiting = service.client.submit(dataset, model="var", epochs=20)["id"]
        for process in [service.process, *service.descendants()]:
            process.kill()
    database = service.data_dir / "gclab.db"
    assert sql(database, f"SELECT state FROM jobs WHERE id = '{running}'") == [("running",)]

    with Service(tmp_path, lease_seconds=2) as service:
        assert (service.client.wait(running).scores == gccore.fit(driven, **MEDIUM).scores).all()
        assert service.client.wait(waiting).edges == service.client.result(earlier).edges
        assert service.client.file(earlier, "result.json") == before
    stored = sql(database, "SELECT job_id FROM result_pieces WHERE name = 'result.json'")
    assert sorted(stored) == sorted([(earlier,), (running,), (waiting,)])


def test_a_dead_fit_process_and_lost_messages_cost_nothing_and_ctrl_c_stops_all(tmp_path, driven):
    with Service(tmp_path) as service:
        dataset = service.client.upload(driven)["id"]
        first = service.client.submit(dataset, **MEDIUM)["id"]
        under_way(service, first)
        second = service.client.submit(dataset, model="var", epochs=20)["id"]
        sql(service.data_dir / "files" / "broker.db", "DELETE FROM kombu_message")
        service.fit_processes()[0].kill()
        assert service.client.wait(first).scores.argmax() == 1
        assert service.client.wait(second).edges

        assert "already running" in service.gclab("serve", "--port", 0).stderr
        under_way(service, service.client.submit(dataset, **SLOW)["id"])
        children = service.descendants()
        os.killpg(service.process.pid, signal.SIGINT)
        assert service.process.wait(20) == 0
    until(lambda: not any(map(alive, children)), 10)
    assert not sql(service.data_dir / "gclab.db", "SELECT id FROM parts WHERE state = 'running'")
    assert "Traceback" not in (tmp_path / "log").read_text()


def test_nothing_outlives_a_killed_service(tmp_path, driven):
    with Service(tmp_path) as service:
        under_way(service, service.client.submit(service.client.upload(driven)["id"], **SLOW)["id"])
        children = service.descendants()
        service.process.kill()
        assert until(lambda: not any(map(alive, children)), 20)
