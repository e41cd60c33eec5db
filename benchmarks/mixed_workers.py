"""What a job loses to workers that cannot run it: a small one, and one of another version.

python -m benchmarks.mixed_workers
"""

import statistics
import tempfile
from pathlib import Path

from benchmarks.cells import print_table
from benchmarks.speed import timed
from gccore.evaluation import simulate
from tests.service import Service, until

REPEATS, TOO_LITTLE_BYTES = 5, 2**20
OTHER_VERSION = "from gclab_store import versions\nversions.own = lambda: '0.0.1'\n"


def main() -> None:
    with tempfile.TemporaryDirectory() as name, Service(Path(name), "--no-worker") as service:
        (service.folder / "sitecustomize.py").write_text(OTHER_VERSION)
        client, rows = service.client, []
        dataset = client.upload(simulate.var(12_000, 10, 1000)[0].values)["id"]
        for added, environment in {
            "One that is able": {},
            "And one that is too small": {"GCLAB_WORKER_MEMORY_BYTES": str(TOO_LITTLE_BYTES)},
            "And one of another version": {"PYTHONPATH": name},
        }.items():
            threads = environment | {"OMP_NUM_THREADS": "1"}
            service.workers.append(service.spawn("worker", "--device", "cpu", threads=threads))
            until(lambda: len([*client.workers()]) == len(service.workers))
            seconds = [
                timed(lambda: client.wait(client.submit(dataset, window=300)["id"]))[0]
                for _ in range(REPEATS)
            ]
            rows.append([added, f"{statistics.median(seconds):.2f}"])
        assert len({it["version"] for it in client.workers()}) == 2
    print_table("A job of 40 windows", ["Workers", "Median seconds"], rows)


if __name__ == "__main__":
    main()
