"""The queue at size, on PostgreSQL and Redis: the cost of a claim, and how busy many workers stay.

The workers are real, but for their fit processes, which only wait.
"""

import argparse
import multiprocessing
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import psycopg

from benchmarks.cells import print_table
from gclab_store import leases, parts, routing, users, work, workers
from gclab_store.broker import Broker
from gclab_store.config import Config
from gclab_store.store import Store
from gclab_store.tables import Dataset, Job, State, new_id
from gclab_worker.app import serve
from gclab_worker.messages import Ran, Ready
from tests import servers
from tests.service import until

PART = {"kind": "StandIn", "share": 0.0, "can_use_gpu": True}
PART_SECONDS, SETTLE_SECONDS = 3.0, 10.0
# Users, each one's jobs, and each job's parts.
BACKLOGS = [(1, 1, 100), (1, 1, 100_000), (10, 100, 100), (10, 10_000, 1)]


def fill(store: Store, user_count: int, job_count: int, part_count: int) -> None:
    for user_at in range(user_count):
        with store.database.write(alone=True) as session:
            user_id = users.named(session, f"user {user_at}").id
            empty: dict[str, Any] = {"options": {}, "description": {}, "outline": {}}
            session.add(dataset := Dataset(user_id=user_id, name="a", series_blob="a", **empty))
            session.flush()
            common = {"user_id": user_id, "dataset_id": dataset.id, "dataset_name": "a"}
            common |= {"settings": {}, "state": State.RUNNING, "time_limit": 1e9, "planned": 0}
            session.add_all(jobs := [Job(id=new_id(), **common) for _ in range(job_count)])
            session.flush()
            for job in jobs:
                parts.add(session, job, [PART] * part_count)


def claim_seconds(config: Config, backlog: tuple[int, int, int]) -> float:
    """To choose a part, mark it as sent, and take it. The median of 80."""
    worker, times = workers.Identity("w", "w", "cpu", 2**40, 1), []
    with closing(Store(config)) as store:
        fill(store, *backlog)
        workers.beat(store, worker, busy=False)
        for _ in range(80):
            began = time.perf_counter()
            with store.database.write() as session:
                workers.set_busy(session, worker, False)
                (message,) = routing.choose(store, session)
            lease = leases.claim(store, worker, message.part_id)
            times.append(time.perf_counter() - began)
            assert lease
            work.finish_part(store, lease, "output")
    return statistics.median(times)


class StandIn:
    """In place of a fit process. It counts the seconds for which it has had a part."""

    memory_bytes = 2**40

    def __init__(self, busy_seconds: Any) -> None:
        self._busy_seconds, self._ends_at = busy_seconds, 0.0

    def start(self) -> Ready:
        return Ready("cpu", 1)

    def send(self, given: work.Work) -> None:
        self._ends_at = time.monotonic() + PART_SECONDS

    def receive(self, timeout: float) -> Ran | None:
        time.sleep(waited := max(min(timeout, self._ends_at - time.monotonic()), 0))
        self._busy_seconds.value += waited
        return Ran("output") if time.monotonic() >= self._ends_at else None

    def revive(self) -> None:
        pass

    stop = abandon = revive


def _stand_in(config: Config, busy_seconds: Any) -> None:
    with suppress(SystemExit):
        serve(Store(config), StandIn(busy_seconds))  # type: ignore[arg-type]


def busy_share(config: Config, count: int, backlog: tuple[int, int, int], seconds: float) -> float:
    with closing(Store(config)) as store:
        fill(store, *backlog)
    fork = multiprocessing.get_context("fork")
    counters = [fork.RawValue("d") for _ in range(count)]
    running = [fork.Process(target=_stand_in, args=(config, each)) for each in counters]
    for process in running:
        process.start()
    try:
        with closing(Store(config)) as store:
            until(lambda: len(workers.alive(store)) == count, 300)
            Broker(store).keep_sweeping()  # as an API does
            time.sleep(SETTLE_SECONDS)
            before, began = sum(each.value for each in counters), time.monotonic()
            time.sleep(seconds)
            return (
                float(sum(it.value for it in counters) - before)
                / (time.monotonic() - began)
                / count
            )
    finally:
        for process in running:
            process.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["claims", "workers"])
    parser.add_argument("--workers", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=60)
    given = parser.parse_args()
    with (
        servers.PostgreSQL() as postgresql,
        servers.Redis() as redis,
        tempfile.TemporaryDirectory() as top,
    ):
        with psycopg.connect(postgresql.url("postgres"), autocommit=True) as connection:
            connection.execute(f"ALTER SYSTEM SET max_connections = {3 * given.workers + 20}")
        postgresql.stop()
        postgresql.start()

        def config(on_postgresql: bool = True) -> Config:
            urls: dict[str, Any] = {
                "database_url": postgresql.new_database(),
                "broker_url": redis.url(),
            }
            return Config(data_dir=Path(top) / new_id(), **urls if on_postgresql else {})

        def claims() -> Iterator[list[str]]:
            for backlog in BACKLOGS:
                times = (claim_seconds(config(it), backlog) for it in (True, False))
                yield [
                    " × ".join(f"{it:,}" for it in backlog),
                    *(f"{1000 * it:.1f}" for it in times),
                ]

        if "claims" in given.tables:
            print_table(
                "A claim, in ms", ["Users × jobs × parts", "PostgreSQL", "SQLite"], claims()
            )
        if "workers" in given.tables:
            share = busy_share(config(), given.workers, BACKLOGS[1], given.seconds)
            print(f"\n{given.workers} workers, on one job of 100,000 parts: {share:.1%} busy")


if __name__ == "__main__":
    main()
