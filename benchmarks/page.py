"""How long the page takes to open a large result, from a service that has not loaded it.

The results are kept, and fitted only once.
"""

import argparse
import shutil
import time
from collections.abc import Iterator

from playwright.sync_api import sync_playwright

from benchmarks.cells import RESULTS, print_table
from gccore.evaluation import simulate
from tests.service import Service, until

QUICK = {"model": "var", "max_lag": 3, "epochs": 20}
LARGE = {
    "warm-up": (simulate.var(300, 4)[0], QUICK),
    "500 channels": (simulate.var(2500, 500)[0], QUICK),
    "1,000 windows of 10 channels": (simulate.var(20_180)[0], QUICK | {"window": 200, "step": 20}),
}
STAGES = {
    "Answer": "h1:has-text('→')",
    "Edges": ".edges tbody tr",
    "First figure": "figure img",
    "Every figure": "main:not(:has([aria-busy=true]))",
}


def openings(service: Service) -> Iterator[list[str]]:
    client = service.client
    jobs = {job["name"]: job["id"] for job in client.jobs() if job["name"] in LARGE}
    for name, (series, settings) in LARGE.items():
        if name not in jobs:
            jobs[name] = client.submit(client.upload(series)["id"], name=name, **settings)["id"]
        until(lambda name=name: client.job(jobs[name])["state"] == "succeeded", 900)
    client.file(jobs.pop("warm-up"), "network.svg")  # a service's first figure loads matplotlib
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for name, job in jobs.items():
            page.goto(f"{service.url}/#token={service.token}")
            page.wait_for_selector(".drop")
            began, times = time.perf_counter(), []
            page.goto(f"{service.url}/#/jobs/{job}")
            for selector in STAGES.values():
                page.wait_for_selector(selector)
                times.append(f"{time.perf_counter() - began:.1f}")
            yield [name, f"{len(client.file(job, 'result.json')) / 1e6:.0f}", *times]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    RESULTS.mkdir(exist_ok=True)
    with Service(RESULTS / "page") as service:
        print_table("Seconds until each is shown", ["Result", "MB", *STAGES], openings(service))


if __name__ == "__main__":
    main()
