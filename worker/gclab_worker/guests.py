"""A second lane, for another user's small job while the first is held by a long part.

Only training can be cut into slices. A test or a regression on large data may take minutes, and
nobody with a job of seconds should wait for that.
"""

import logging
import threading
import time

from gclab_store import leases
from gclab_store.broker import Broker
from gclab_store.leases import Lease
from gclab_store.workers import Identity
from gclab_worker.fit_process import FitProcess
from gclab_worker.lane import Lane
from gclab_worker.ledger import Ledger

PATIENCE_SECONDS = 4.0  # longer than a slice, so that slices need no second process
IDLE_SECONDS = 60.0  # after which its process ends, and gives its memory back

log = logging.getLogger(__name__)


class Guests:
    def __init__(self, ledger: Ledger, broker: Broker, identity: Identity) -> None:
        self._ledger, self._broker, self._identity = ledger, broker, identity
        self._lane = Lane(ledger, FitProcess("cpu", identity.reserved_bytes))
        self._turn, self._used_at = threading.Lock(), 0.0
        self.host: Lease | None = None  # the part in the first lane

    def invite(self, seconds: float) -> None:
        """The host has run for so long."""
        if seconds >= PATIENCE_SECONDS and self._turn.acquire(blocking=False):
            threading.Thread(target=self._serve, daemon=True).start()

    def rest(self) -> None:
        if time.monotonic() - self._used_at > IDLE_SECONDS and self._turn.acquire(blocking=False):
            self._lane.process.stop()
            self._turn.release()

    def stop(self) -> None:
        with self._turn:
            self._lane.process.stop()

    def _serve(self) -> None:
        persist, host = self._ledger.persist, self.host
        try:
            while host and host is self.host and not self._ledger.stopping.is_set():
                if not (lease := persist(leases.claim_guest, self._identity, host)):
                    break
                self._lane.run(lease)
                self._used_at = time.monotonic()
                persist(lambda _: self._broker.dispatch())
        except Exception:
            log.exception("A part in the second lane failed, and will be queued again.")
        finally:
            self._turn.release()
