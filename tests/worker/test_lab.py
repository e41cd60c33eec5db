"""What running it for a lab takes: Celery's tools, versions, a move, and a read-only install."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gccore
from gclab_store.tables import Base
from tests.service import SLOW, Service, until


@pytest.mark.slow
def test_celery_shows_the_part_and_a_crash_costs_one_slice(tmp_path, driven, lab):
    asked = {"model": "cmlp_s", "penalties": [0.01], "epochs": 60_000}
    with Service(tmp_path, lease_seconds=2, **lab) as service:
        job = service.client.submit(service.client.upload(driven)["id"], **asked)["id"]
        ((part,),) = until(lambda: service.sql("SELECT id FROM parts WHERE saved_blob IS NOT NULL"))
        service.fit_processes()[0].kill()
        assert (service.client.wait(job).scores == gccore.fit(driven, **asked).scores).all()
        assert service.log().count(f"part {part}") == 1 and "died" in service.log()

        job = service.client.submit(service.client.upload(driven)["id"], **SLOW)["id"]
        inspect = [sys.executable, "-m", "celery", "-A", "gclab_worker", "inspect", "active"]

        def active():
            return subprocess.run(inspect, env=service.environment, capture_output=True, text=True)

        assert until(lambda: all(it in active().stdout for it in (job, "gclab.part", "Search")), 90)


@pytest.mark.slow
def test_a_worker_of_another_version_says_so_and_takes_nothing(tmp_path, driven):
    with Service(tmp_path, "--no-worker") as service:
        assert service.http.get("/readyz").json()["status"] == "degraded"
        shutil.copytree(Path(gccore.__file__).parent, tmp_path / "other" / "gccore")
        (tmp_path / "other/gccore/base/version.py").write_text('__version__ = "9.9"')
        service.environment["PYTHONPATH"] = str(tmp_path / "other")
        service.add_worker()
        job = service.client.submit(service.client.upload(driven)["id"])["id"]
        until(lambda: "takes no parts" in service.log())
        (worker,) = service.client.workers()
        assert worker["version"].startswith("9.9+") and not worker["takes_parts"]
        assert "service's version" in service.client.job(job)["waiting_for"]
        assert "service's version" in service.gclab("worker", "--check").stderr
        assert service.client.job(job)["state"] == "queued"


@pytest.mark.slow
def test_one_command_moves_everything_to_postgresql(tmp_path, driven, lab):
    def rows(service):
        kept = sorted(Base.metadata.tables.keys() - {"workers"})
        return {table: service.sql(f"SELECT count(*) FROM {table}") for table in kept}

    moved = Service(tmp_path, "--no-worker", **lab)
    with Service(tmp_path) as service:
        dataset = service.client.upload(driven, name="é")["id"]
        done = service.client.submit(dataset, model="var", truth=[("x", "y")], tags=["a"])["id"]
        service.client.wait(done)
        assert "is running" in moved.gclab("move-database").stderr
    with Service(tmp_path, "--no-worker") as service:
        waiting, token = service.client.submit(dataset, model="var")["id"], service.token
        before = rows(service), [*service.client.jobs()], service.client.file(done, "result.json")
        assert "is running" in moved.gclab("move-database").stderr
    assert "jobs: 2" in moved.gclab("move-database").stdout
    assert "already" in moved.gclab("move-database").stderr
    assert "Set GCLAB_DATABASE_URL" in service.gclab("worker").stderr
    with moved:
        assert moved.token == token
        assert before == (
            rows(moved),
            [*moved.client.jobs()],
            moved.client.file(done, "result.json"),
        )
        moved.add_worker()
        assert moved.client.wait(waiting).edges == moved.client.result(done).edges


@pytest.mark.slow
def test_it_serves_from_a_read_only_install_and_home(tmp_path, driven):
    (install := tmp_path / "install").mkdir()
    shutil.copytree(
        Path(gccore.__file__).parent, install / "gccore", ignore=lambda *_: ["__pycache__"]
    )
    if subprocess.run(
        ["mount", "--bind", "-o", "ro", install, install], capture_output=True
    ).returncode:
        pytest.skip("needs the right to mount a folder read-only")
    try:
        service = Service(tmp_path)
        service.environment |= {"PYTHONPATH": str(install), "HOME": str(install)}
        service.environment.pop("XDG_CACHE_HOME", None)
        with service:
            job = service.client.submit(service.client.upload(driven)["id"], model="var")["id"]
            assert service.client.wait(job).edges and service.client.file(job, "network.png")
        assert any((service.data_dir / "files" / "kernels").rglob("*.nbi"))
    finally:
        subprocess.run(["umount", "--lazy", install], check=True)
