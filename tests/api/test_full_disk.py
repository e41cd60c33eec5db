"""Finished results, read while the disk has no room at all."""

import io
import os

import numpy as np
import pandas as pd
import pytest

from gclab_store import pieces
from tests.service import Service
from tests.worker.test_faults import small_disk  # noqa: F401

pytestmark = pytest.mark.usefixtures("small_disk")


def fill(disk):
    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(bytes(12 << 20))


@pytest.mark.slow
def test_every_view_figure_and_file_is_served(tmp_path, driven, backend):
    service = Service(tmp_path, **backend)
    service.environment["TMPDIR"] = str(service.data_dir)
    with service:
        client, dataset = service.client, service.client.upload(driven)["id"]
        job, other = (client.submit(dataset, model="var", max_lag=lag)["id"] for lag in (2, 3))
        result, _ = client.gather([job, other])
        fill(service.data_dir)

        def view(path):
            return service.http.get(f"/v1/jobs/{job}/{path}").raise_for_status().json()

        overview = view("overview")
        assert overview["answer"].startswith("x → y (lag 2 samples)")
        assert view("graph")["tables"][0]["rows"][0][:2] == ["x", "y"]
        assert view("edge?source=x&target=y")["rows"][0][:2] == ["Found to be", "an edge"]
        assert "<svg" in view("figures/network")["svg"]
        assert view(f"comparison?other={other}")["tables"][0]["rows"][0][:2] == ["x", "y"]
        files = {name: client.file(job, name) for name in [*overview["files"], "network.png"]}
    assert all(files.values()) and files["network.png"].startswith(b"\x89PNG")
    assert len(pd.read_csv(io.BytesIO(files["pairs.csv"]))) == 6
    np.testing.assert_array_equal(np.load(io.BytesIO(files["result.npz"]))["scores"], result.scores)


def test_a_large_file_waits_on_the_disk_only_while_that_has_room(tmp_path):
    disk, file = tmp_path / "data", os.urandom(20 << 20)
    spool = pieces.Spool(disk)
    for piece in pieces.compressed([file]):
        spool.add(piece)
    assert not os.statvfs(disk).f_bavail
    assert b"".join(pieces.expanded(spool)) == file
    assert os.statvfs(disk).f_bavail == os.statvfs(disk).f_blocks
