"""The compose file and the documented backup, with plain processes in place of containers."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from gclab import Client
from tests.servers import DEBIANS, free_port
from tests.service import GCLAB, Service, until

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]


def compose(**variables):
    if not shutil.which("docker-compose"):
        pytest.skip("needs docker-compose, but no Docker engine")
    command = [
        "docker-compose",
        "--env-file",
        os.devnull,
        "--profile",
        "gpu",
        "config",
        "--format",
        "json",
    ]
    return subprocess.run(
        command,
        cwd=ROOT,
        env={"PATH": os.environ["PATH"], **variables},
        capture_output=True,
        text=True,
    )


def test_compose_has_no_default_password_and_publishes_only_the_api():
    assert "REDIS_PASSWORD" in compose(POSTGRES_PASSWORD="a").stderr
    assert "POSTGRES_PASSWORD" in compose(REDIS_PASSWORD="a").stderr
    services = json.loads(compose(POSTGRES_PASSWORD="a", REDIS_PASSWORD="b").stdout)["services"]
    assert [name for name, each in services.items() if "ports" in each] == ["api"]
    assert [name for name, each in services.items() if "healthcheck" not in each] == ["migrate"]
    (device,) = services["gpu-worker"]["deploy"]["resources"]["reservations"]["devices"]
    assert device["capabilities"] == ["gpu"]
    stages = dict(
        re.findall(r"FROM \S+ AS (\w+)\n(.*?)(?=FROM|\Z)", (ROOT / "Dockerfile").read_text(), re.S)
    )
    assert all(
        "USER gclab" in stages[each["build"]["target"]]
        for each in services.values()
        if "build" in each
    )


def test_composes_commands_make_a_working_service(tmp_path, servers, driven):
    postgresql, redis = servers
    config, port = (
        compose(POSTGRES_PASSWORD=postgresql.password, REDIS_PASSWORD=redis.password).stdout,
        free_port(),
    )
    for theirs, ours in {
        "postgres:5432/gclab": postgresql.new_database().partition("@")[2],
        "redis:6379": f"127.0.0.1:{redis.port}",
        '"0.0.0.0"': '"127.0.0.1"',
        '"8000"': f'"{port}"',
        ":8000/": f":{port}/",
    }.items():
        config = config.replace(theirs, ours)
    services = json.loads(config)["services"]

    def start(name, command=None):
        environment = services[name]["environment"] | {
            "GCLAB_DATA_DIR": str(tmp_path),
            "PATH": str(Path(sys.executable).parent),
        }
        return subprocess.Popen(command or [GCLAB, *services[name]["command"]], env=environment)

    def healthy(name):
        return start(name, services[name]["healthcheck"]["test"][1:]).wait() == 0

    assert start("migrate").wait() == 0
    assert not healthy("worker") and not healthy("api")
    with ExitStack() as stack:
        for name in ("api", "worker"):
            stack.callback(stack.enter_context(start(name)).terminate)
            until(lambda: healthy(name))  # noqa: B023
        with Client(f"http://127.0.0.1:{port}", (tmp_path / "token").read_text()) as client:
            assert client.fit(driven, model="var").edges[0]["source"] == "x"


def test_two_apis_serve_the_same_jobs(tmp_path, backend, driven):
    with (
        Service(tmp_path, "--no-worker", **backend) as one,
        Service(tmp_path, "--no-worker", **backend) as other,
    ):
        job = other.client.submit(one.client.upload(driven)["id"], model="var")
        assert job["waiting_for"] == "No worker is alive."
        one.add_worker()
        assert one.url != other.url and one.client.wait(job["id"]).edges


def test_the_documented_backup_serves_the_same_results_elsewhere(
    tmp_path, backend, driven, request
):
    if not backend and not shutil.which("sqlite3"):
        pytest.skip("needs the sqlite3 command")
    manual = (ROOT / "docs" / "operations.md").read_text()
    heading = "### With PostgreSQL" if backend else "### With SQLite"
    back_up, restore = re.findall(r"```sh\n(.*?)```", manual.partition(heading)[2], re.S)[:2]

    def run(script, service):
        environment = service.environment | {"PATH": f"{DEBIANS}:{os.environ['PATH']}"}
        subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=environment, check=True)

    with Service(tmp_path / "here", **backend) as service:
        dataset, token = service.client.upload(driven)["id"], service.token
        service.client.wait(done := service.client.submit(dataset, model="var")["id"])
        before = service.client.file(done, "result.json")
        running = service.client.submit(dataset, model="cmlp_s", epochs=1500, restarts=4)["id"]
        until(lambda: service.client.job(running)["progress"] > 0.2)
        run(back_up, service)
        scores = service.client.wait(running).scores
    shutil.rmtree(tmp_path / "here")
    moved = backend and backend | {
        "database_url": request.getfixturevalue("servers")[0].new_database()
    }
    run(restore, elsewhere := Service(tmp_path / "elsewhere", lease_seconds=2, **moved))
    with elsewhere, Client(elsewhere.url, token) as client:
        assert client.file(done, "result.json") == before
        assert (client.wait(running).scores == scores).all()
