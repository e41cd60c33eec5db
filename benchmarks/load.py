"""The API under load: 100,000 jobs stored, 50 clients polling with no pause, a 1 GiB upload under
way, and a result of 2,000 channels being fetched."""

import argparse
import asyncio
import random
import time
from collections import Counter
from concurrent.futures import Future, ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import httpx
import numpy as np
from sqlalchemy import insert, select

from benchmarks.cells import print_table
from benchmarks.service import running
from gccore import Result
from gccore.results.graph import Graph
from gclab_store import leases, results, work
from gclab_store.config import Config
from gclab_store.store import Store
from gclab_store.tables import Job, User, new_id
from gclab_store.workers import Identity
from tests.service import Service

JOBS, CLIENTS, CHANNELS, UPLOAD_BYTES = 100_000, 50, 2000, 2**30


def fill(service: Service) -> tuple[list[str], str]:
    """Returns jobs to poll, half of them unfinished, and the one with the large result."""
    store = Store(
        Config(
            data_dir=service.data_dir, database_url=service.environment.get("GCLAB_DATABASE_URL")
        )
    )
    rng = np.random.default_rng(0)
    dataset = service.client.upload(rng.normal(size=(100, 3)))["id"]
    large = service.client.submit(dataset)["id"]
    scores, p_values, q_values = rng.random((3, CHANNELS, CHANNELS))
    result = Result(
        Graph(
            [*map(str, range(CHANNELS))],
            {"scores": scores, "p_values": p_values, "q_values": q_values},
        )
    )
    pieces = [*results.pack(result)]  # first, since it takes longer than a lease lasts
    work.succeed(store, leases.claim_next(store, Identity("w", "w", "cpu", 2**40, 1)), {}, pieces)
    with store.database.read() as session:
        common = {
            "user_id": session.scalar(select(User.id)),
            "dataset_name": "a.csv",
            "settings": {},
            "state": "succeeded",
            "finished_at": 0,
        }
    ids = [new_id() for _ in range(JOBS)]
    for start in range(0, JOBS, 5000):
        with store.database.write() as session:
            session.execute(
                insert(Job), [{"id": each, **common} for each in ids[start : start + 5000]]
            )
    store.close()
    return random.sample(ids, 200) + [
        service.client.submit(dataset)["id"] for _ in range(200)
    ], large


def upload(url: str, token: str, path: Path) -> list[int]:
    with path.open("rb") as file:
        headers = {"Authorization": f"Bearer {token}"}
        return [
            httpx.post(
                f"{url}/v1/datasets?filename=a.npy", content=file, headers=headers, timeout=None
            ).status_code
        ]


def fetch(url: str, token: str, job: str, stop: Path) -> list[int]:
    statuses = []
    while not stop.exists():
        with httpx.stream(
            "GET",
            f"{url}/v1/jobs/{job}/result",
            headers={"Authorization": f"Bearer {token}"},
            timeout=None,
        ) as reply:
            assert sum(map(len, reply.iter_raw())) > 200e6
            statuses.append(reply.status_code)
    return statuses


async def poll(
    service: Service, jobs: list[str], until: Future, found: list[tuple[str, int, float]]
) -> None:
    """On a bare socket: an HTTP library's own work would swamp what is measured."""
    reader, writer = await asyncio.open_connection("127.0.0.1", service.port)
    headers = f"Host: localhost\r\nAuthorization: Bearer {service.token}\r\n"
    while not until.done():
        for kind, path in (("health", "/healthz"), ("status", f"/v1/jobs/{random.choice(jobs)}")):
            began = time.perf_counter()
            writer.write(f"GET {path} HTTP/1.1\r\n{headers}\r\n".encode())
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
            found.append((kind, int(head.split()[1]), time.perf_counter() - began))
    writer.close()


def measure(service: Service) -> list[list[str]]:
    (jobs, large), path, stop = fill(service), service.folder / "a.npy", service.folder / "stop"
    np.save(path, np.random.default_rng(0).normal(size=(UPLOAD_BYTES // 800, 100)))
    found: list[tuple[str, int, float]] = []
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        list(pool.map(time.sleep, [1, 1]))
        fetching = pool.submit(fetch, service.url, service.token, large, stop)
        uploading = pool.submit(upload, service.url, service.token, path)

        async def everyone() -> None:
            await asyncio.gather(*(poll(service, jobs, uploading, found) for _ in range(CLIENTS)))

        began = time.perf_counter()
        asyncio.run(everyone())
        seconds = time.perf_counter() - began
        stop.touch()
    statuses = Counter([status for _, status, _ in found] + uploading.result() + fetching.result())
    health, status = (
        np.quantile([s for kind, _, s in found if kind == name], 0.95)
        for name in ("health", "status")
    )
    peak = next(
        line
        for line in Path(f"/proc/{service.process.pid}/status").read_text().splitlines()
        if "VmHWM" in line
    )
    return [
        ["Replies by status", f"{dict(statuses)} in {seconds:.0f} s"],
        [
            "p95 of `/healthz`, and of a job's status",
            f"{1000 * health:.0f} ms, {1000 * status:.0f} ms: {status / health:.1f} times",
        ],
        ["The API's peak memory", f"{int(peak.split()[1]) / 1024:.0f} MiB"],
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lab", action="store_true", help="on PostgreSQL and Redis")
    with running(parser.parse_args().lab) as service:
        print_table("Under load", ["What", "Measured"], measure(service))


if __name__ == "__main__":
    main()
