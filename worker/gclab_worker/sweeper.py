"""Finds what no message tells of: lapsed leases, parts whose message was lost, and stray files."""

import logging
import threading
import time

from gclab_store import datasets
from gclab_worker.runner import Runner

SWEEP_SECONDS = 1.0
TIDY_SECONDS = 3600.0

log = logging.getLogger(__name__)


class Sweeper(threading.Thread):
    def __init__(self, runner: Runner) -> None:
        super().__init__(daemon=True)
        self._runner = runner

    def run(self) -> None:
        runner, tidy_at = self._runner, 0.0
        while not runner.stopping.is_set():
            try:
                runner.run_parts()
                if time.monotonic() > tidy_at:
                    tidy_at = time.monotonic() + TIDY_SECONDS
                    runner.store.remove_abandoned()
                    datasets.free_deleted(runner.store)
                    runner.broker.purge()
            except Exception:
                log.exception("A sweep failed, and will be tried again.")
            runner.stopping.wait(SWEEP_SECONDS)
