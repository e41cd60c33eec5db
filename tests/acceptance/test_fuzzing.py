import subprocess
from pathlib import Path

import pytest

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
