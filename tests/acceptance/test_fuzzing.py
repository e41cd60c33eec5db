import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.gccore.readers.formats import WRITERS
from tests.service import GCLAB, Service


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(tmp_path, lab, driven):
    """On PostgreSQL, which refuses more kinds of value than SQLite does."""
    with Service(tmp_path, "--no-worker", **lab) as service:
        service.client.submit(service.client.upload(driven)["id"])
        command = [
            *(Path(GCLAB).with_name("schemathesis"), "run", f"{service.url}/openapi.json"),
            *(
                "--header",
                f"Authorization: Bearer {service.token}",
                "--checks",
                "not_a_server_error",
            ),
            *("--max-examples", "30", "--seed", "0", "--phases", "fuzzing"),
        ]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-8000:]
    assert "Traceback" not in service.log()


@pytest.mark.slow
def test_a_file_with_random_bytes_changed_is_read_or_refused_and_the_service_goes_on(tmp_path):
    rng = np.random.default_rng(0)
    with Service(tmp_path, "--no-worker") as service:
        for name, (write, _) in WRITERS.items():
            write(tmp_path / name, rng.normal(size=(60, 3)), ["a", "b", "c"])
            content = np.fromfile(tmp_path / name, np.uint8)
            content[rng.integers(len(content), size=8)] = rng.integers(256, size=8)
            reply = service.http.post(f"/v1/datasets?filename={name}", content=content.tobytes())
            assert reply.status_code in (201, 413, 422), name
        assert not list(service.data_dir.glob("files/incoming/*"))
