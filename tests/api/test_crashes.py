"""A process that aborts as it exits, and a job that is deleted while it is being read."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api.test_http import detail, upload
from tests.service import Service

# A library's thread aborts the interpreter's teardown only now and then. This does so every time.
ABORTS_IN_TEARDOWN = """
import os

class Aborts:
    def __del__(self, abort=os.abort):
        abort()

os.aborts = Aborts()
"""
BAD_CELL = "a,b\n" + "".join(f"{at % 7},{'oops' if at == 50 else at % 5}\n" for at in range(99))


@pytest.mark.slow
def test_an_abort_in_teardown_changes_no_answer(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(ABORTS_IN_TEARDOWN)
    (tmp_path / "bad.csv").write_text(BAD_CELL)
    (tmp_path / "good.csv").write_text(BAD_CELL.replace("oops", "1"))
    service = Service(tmp_path, "--no-worker")
    service.environment["PYTHONPATH"] = str(tmp_path)
    with service:
        assert "'oops'" in detail(upload(service, BAD_CELL), 422)
    bad, good = (service.gclab("inspect", name) for name in ("bad.csv", "good.csv"))
    assert (service.process.returncode, bad.returncode, good.returncode) == (0, 1, 0)
    assert "'oops'" in bad.stderr and "Channels: a, b" in good.stdout


def test_a_job_that_is_deleted_while_its_figure_is_drawn_gives_the_figure_or_a_404(service, driven):
    job = service.client.submit(service.client.upload(driven)["id"], model="var")["id"]
    service.client.wait(job)
    paths = [f"/v1/jobs/{job}/{end}" for end in ("files/network.svg", *["result"] * 30)]
    with ThreadPoolExecutor(6) as pool:
        replies = [pool.submit(service.http.get, path) for path in paths]
        replies[1].result()
        service.client.delete_job(job)
    assert {reply.result().status_code for reply in replies} <= {200, 404}
