"""What a worker does beside its tasks: show that it is alive, and mend what a fault has left."""

import logging
import threading
import time

from gclab_store import datasets, disk, routing, versions, workers
from gclab_store.store import Store
from gclab_worker.runner import Runner

LOOK_SECONDS = 1.0  # between looks at the database, while the broker is down
TIDY_SECONDS = 600.0

log = logging.getLogger(__name__)


class Upkeep:
    def __init__(self, runner: Runner) -> None:
        self._runner, self._stopping = runner, runner.ledger.stopping
        self.connected = threading.Event()  # to the broker
        self._undelivered = False  # a message for this worker's queue was on its way, at a beat
        self._tidy_at, self._services_version = 0.0, runner.identity.version
        self._threads = [
            threading.Thread(target=it, daemon=True) for it in (self._beat, self._look)
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def join(self) -> None:
        for thread in self._threads:
            thread.join()

    def _beat(self) -> None:
        while not self._stopping.is_set():
            try:
                self._runner.ledger.persist(self._one_beat)
            except Exception:
                log.exception("A heartbeat failed, and will be tried again.")
            self._stopping.wait(self._runner.store.config.lease_seconds / 3)

    def _one_beat(self, store: Store) -> None:
        """An API sweeps more often, but jobs must go on without one."""
        runner, identity = self._runner, self._runner.identity
        workers.beat(store, identity, runner.is_busy)
        self._check_version(versions.of_service(store) or identity.version)
        if not runner.is_busy:
            with store.database.read() as session:
                self._undelivered = bool(routing.on_its_way(session, identity.queues))
        runner.broker.recover()
        runner.offer()
        runner.guests.rest()
        if time.monotonic() > self._tidy_at:
            is_first, self._tidy_at = not self._tidy_at, time.monotonic() + TIDY_SECONDS
            store.remove_abandoned()
            datasets.free_deleted(store)
            disk.keep_reserve(store)
            if not is_first:  # the messages for this very worker would go too
                runner.broker.purge(identity.queues)

    def _check_version(self, services: str) -> None:
        own = self._runner.identity.version
        if services not in (own, self._services_version):
            log.error(
                "This worker is gclab %s and the service is %s, so it takes no parts. Install the "
                "same version on both, and start them again.",
                *(own, services),
            )
        self._services_version = services

    def _look(self) -> None:
        """Only while messages do not get through does a worker look for parts by itself."""
        while not self._stopping.wait(LOOK_SECONDS):
            try:
                if self._undelivered or self._is_cut_off():
                    self._undelivered = False
                    while (
                        not self._runner.is_busy and self._runner.run_next() and self._is_cut_off()
                    ):
                        pass
            except Exception:
                log.exception("A part failed, and will be queued again.")

    def _is_cut_off(self) -> bool:
        return not self.connected.is_set() or self._runner.broker.is_failing
