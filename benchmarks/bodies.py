"""The API's delay and memory under large JSON bodies. It starts its own service, on loopback."""

import argparse
import json
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import httpx
import numpy as np

from benchmarks.cells import print_table
from benchmarks.service import running
from tests.service import Service

CHANNELS = 2000
MIB = 2**20
FULL = 64 * MIB - 1000  # leaves room for the rest of a body


def repeated(item: str, size: int = FULL) -> str:
    """A list of that item which takes up to `size` bytes."""
    return "[" + f"{item}," * (size // (len(item) + 1) - 1) + item + "]"


def square(cell: object, *graphs: int, **style: object) -> str:
    matrix: list[object] = [[cell] * CHANNELS] * CHANNELS
    return json.dumps([matrix] * graphs[0] if graphs else matrix, **style)


def edges(count: int) -> str:
    pairs = np.random.default_rng(0).permutation(CHANNELS**2)[:count].tolist()
    return "[" + ", ".join(f'["x{at // CHANNELS}", "x{at % CHANNELS}"]' for at in pairs) + "]"


def cases(wide: str, small: str) -> Iterator[tuple[str, str, Callable[[], str]]]:
    """Each is a name, a path, and what makes the body."""

    def job(key: str, value: str, part: str = "truth") -> str:
        settings = '"settings": {"model": "var", "max_lag": 1}, ' * (part == "truth")
        return f'{{"dataset_id": "{wide}", {settings}"{part}": {{"{key}": {value}}}}}'

    def keys(count: int) -> str:
        return "{" + ",".join(f'"{at}":0' for at in range(count)) + "}"

    def weights() -> str:
        return json.dumps((np.random.default_rng(0).random((CHANNELS,) * 2)).round(10).tolist())

    def setting(key: str, item: str, size: int = MIB - 1000) -> Callable[[], str]:
        return lambda: job(key, repeated(item, size), "settings")

    jobs = {
        "2,000 × 2,000 zeros": lambda: job("matrix", square(0)),
        "2,000 × 2,000 booleans": lambda: job("matrix", square(False)),
        "2,000 × 2,000 floats": lambda: job("matrix", weights()),
        "2,000 × 2,000 of 1e308": lambda: job("matrix", square(1e308)),
        "2,000 × 2,000 nulls": lambda: job("matrix", square(None)),
        "3 × 2,000 × 2,000 floats": lambda: job("matrix", square(1.0, 3)),
        "8 × 2,000 × 2,000 zeros": lambda: job("matrix", square(0, 8, separators=",:")),
        "100,000 edges": lambda: job("edges", edges(100_000)),
        "3.5 million edges": lambda: job("edges", edges(3_500_000)),
        "One edge, 5 million times": lambda: job("edges", repeated('["x0","x1"]')),
        "22 million empty lists": lambda: job("matrix", repeated("[]")),
        "Lists nested 30 million deep": lambda: job("matrix", "[" * 30 * MIB + "]" * 30 * MIB),
        "5 million unknown keys": lambda: keys(5_000_000),
        "One string": lambda: job("model", f'"😀{"a" * FULL}"', "settings"),
        "`forbid`, of 16 million nulls": setting("forbid", "null", FULL),
        "`forbid`, of 200,000 nulls": setting("forbid", "null"),
        "`forbid`, of 100,000 edges": setting("forbid", '"x0->x1"'),
        "`channels`, of 2,000 in capitals": setting("channels", '"X1999"', 16_000),
        "`lags`, of 500,000": setting("lags", "1"),
    }
    for name, make in jobs.items():
        yield name, "jobs", make
    yield (
        "Read options, of 350,000 empty lists",
        f"datasets/{small}/reread",
        lambda: f'{{"options": {{"exclude": {repeated("[]", MIB - 1000)}}}}}',
    )
    yield "A join of 10,000 ids", "datasets/join", partial(json.dumps, {"ids": [small] * 10_000})


def measure(service: Service, path: str, body: bytes, at_once: int) -> list[str]:
    """The statuses, the slowest answer, the slowest /healthz, and the API's peak memory."""
    process, done, waits = Path(f"/proc/{service.process.pid}"), threading.Event(), [0.0]
    (process / "clear_refs").write_text("5")  # resets the peak

    def watch() -> None:
        while not done.wait(0.02):
            waits.append(service.http.get("/healthz").elapsed.total_seconds())

    def send(_: int) -> tuple[int, float]:
        began = time.perf_counter()
        headers = {"Content-Type": "application/json", "Content-Length": str(len(body))}
        pieces = (body[at : at + MIB] for at in range(0, len(body), MIB))
        reply: httpx.Response = service.http.post(f"/v1/{path}", content=pieces, headers=headers)
        return reply.status_code, time.perf_counter() - began

    with ThreadPoolExecutor(at_once + 1) as pool:
        watching = pool.submit(watch)
        try:
            statuses, seconds = zip(*pool.map(send, range(at_once)), strict=True)
        finally:
            done.set()
        watching.result()
    peak = int((process / "status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
    return [
        ", ".join(f"{count} × {status}" for status, count in sorted(Counter(statuses).items())),
        f"{max(seconds):.2f} s",
        f"{max(waits):.2f} s",
        f"{peak:.0f} MiB",
    ]


def rows(service: Service, at_once: int) -> Iterator[list[str]]:
    rng = np.random.default_rng(0)
    wide, small = (
        service.client.upload(rng.normal(size=(60, channels)))["id"] for channels in (CHANNELS, 3)
    )
    for name, path, make in cases(wide, small):
        body = make().encode()
        yield [name, f"{len(body) / MIB:.1f} MiB", *measure(service, path, body, at_once)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--at-once", type=int, default=1, help="copies of each body to send")
    parser.add_argument("--lab", action="store_true", help="on PostgreSQL and Redis")
    arguments = parser.parse_args()
    with running(arguments.lab) as service:
        header = ["Body", "Size", "Status", "Answered in", "Slowest `/healthz`", "Peak memory"]
        print_table(
            f"JSON bodies, {arguments.at_once} at once", header, rows(service, arguments.at_once)
        )


if __name__ == "__main__":
    main()
