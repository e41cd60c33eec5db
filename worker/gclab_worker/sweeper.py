"""Sends again what has fallen through: expired leases and lost messages. Each worker runs one."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from gclab_store import jobs
from gclab_store.broker import Broker
from gclab_store.store import Store

SWEEP_SECONDS = 1.0
# An idle worker would have had a message within moments. Behind a busy one it may only be waiting.
LOST_WHEN_IDLE_SECONDS = 3.0
LOST_WHEN_BUSY_SECONDS = 300.0
TIDY_SECONDS = 3600.0

log = logging.getLogger(__name__)


class Sweeper(threading.Thread):
    def __init__(self, store: Store, broker: Broker, stopping: threading.Event) -> None:
        super().__init__(daemon=True)
        self._store, self._broker, self._stopping = store, broker, stopping
        self._idle_from = time.monotonic()

    @contextmanager
    def busy(self) -> Iterator[None]:
        self._idle_from = float("inf")
        try:
            yield
        finally:
            self._idle_from = time.monotonic()

    def run(self) -> None:
        tidied = time.monotonic()
        while not self._stopping.wait(SWEEP_SECONDS):
            try:
                if time.monotonic() - tidied > TIDY_SECONDS:
                    tidied = time.monotonic()
                    self._broker.purge()
                    self._store.remove_abandoned()
                self.sweep()
            except Exception:
                log.exception("A sweep failed, and will be tried again.")

    def sweep(self) -> None:
        idle = time.monotonic() - self._idle_from > LOST_WHEN_IDLE_SECONDS
        jobs.expire_leases(self._store)
        self._broker.presume_lost(LOST_WHEN_IDLE_SECONDS if idle else LOST_WHEN_BUSY_SECONDS)
        self._broker.dispatch()
