"""Write what a release stores, for `test_released.py` to open in every later one.

Run it once for each released format, with that release installed, and commit the archive:

    python tests/released/write.py tests/released/format2.zip

format1.zip was written by commit 6fd8faa, and format2.zip by 5ae9df8. Never write an archive again
with later code.
"""

import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import gclab

QUICK = {"max_lag": 2, "epochs": 20}
FITS = {
    "static": {"truth": [("x", "y")], **QUICK},
    "kernel": {"model": "lekvar", "threshold": 0.5, **QUICK},
    "windows": {"model": "var", "window": 200, **QUICK},
    "states": {"model": "var", "by_label": True, "truth": np.eye(3, k=-1), **QUICK},
    "states in windows": {"model": "var", "window": 400, "by_label": True, **QUICK},
    "redcliff": {"model": "redcliff", "restarts": 1, "truth": [("x", "y")], **QUICK},
    "events": {"model": "var", "events": "*", "tmax": 0.5, "channels": "x,y", **QUICK},
    # Since format 2:
    "textbook": {"model": "var", "errors": "hac", "horizon": 4, **QUICK},
    "bands": {"by_label": True, "bands": "slow:0-20,fast:20-50", **QUICK},
    "blocks": {"model": "var", "blocks": "first:x,rest:y+z", **QUICK},
}
STUDY = {"by_label": True, "compare": "group,age", "bands": "slow:0-20", "max_lag": 2}


def recording(seed=0):
    """x drives y while the label is "on". One window is missing, and so cannot be fitted."""
    x, y, z = np.random.default_rng(seed).normal(size=(3, 800)).round(3)
    label = np.tile(np.repeat(["on", "off"], 100), 4)
    y[1:] += x[:-1] * (label[1:] == "on")
    z[400:590] = np.nan
    event = np.where(np.arange(800) % 200 == 10, "go", "")
    columns = {"x": x, "y": y.round(3), "z": z, "label": label, "event": event}
    return pd.DataFrame({"time": np.arange(800) / 100, **columns})


def fill(folder, client):
    recording().to_csv(csv := folder / "recording.csv", index=False)
    dataset = client.upload(csv)["id"]
    client.upload([csv, csv])
    client.share(dataset)
    study = client.upload(
        [recording(seed) for seed in range(8)],
        subjects=range(8),
        participants={at: {"group": "ab"[at % 2], "age": 20 + at} for at in range(8)},
        name="study",
        tags=["pilot"],
    )["id"]
    for name, settings in (FITS | {"study": STUDY}).items():
        job = client.submit(study if name == "study" else dataset, name=name, **settings)
        result = client.wait(job["id"])
        (saved := folder / "results" / name).mkdir(parents=True)
        for file in ("result.json", "result.npz"):
            result.save(saved / file)
    half_done = client.submit(dataset, model="cmlp_s", epochs=100, restarts=6)["id"]
    while client.job(half_done)["progress"] < 0.3:
        time.sleep(0.01)
    return dataset


def main(archive):
    with tempfile.TemporaryDirectory() as scratch:
        folder, data = Path(scratch), Path(scratch) / "data"
        command = [sys.executable, "-m", "gclab", "serve", "--port", "0", "--data-dir", data]
        service = subprocess.Popen(command, stdout=subprocess.PIPE)
        service.stdout.readline()
        url, token = ((data / name).read_text().strip() for name in ("url", "token"))
        client = gclab.Client(url, token)
        dataset = fill(folder, client)
        for process in psutil.Process(service.pid).children(recursive=True):
            process.suspend()
        client.submit(dataset, model="var", truth=[("x", "y")])  # it stays queued
        for process in [*psutil.Process(service.pid).children(recursive=True), service]:
            process.kill()
        service.wait()
        with closing(sqlite3.connect(data / "gclab.db", isolation_level=None)) as database:
            database.execute("DELETE FROM workers")  # they are named after the machine
            database.execute("VACUUM")
        for path in [*map(data.joinpath, ("url", "token", "lock")), *data.glob("files/broker*")]:
            path.unlink()
        (data / "files" / "reserve").unlink()  # it is only room, and each start makes it again
        shutil.make_archive(archive.removesuffix(".zip"), "zip", folder)


if __name__ == "__main__":
    main(sys.argv[1])
