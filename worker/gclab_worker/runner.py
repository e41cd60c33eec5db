"""A worker's turn: claim a part, run it, and ask for the next."""

import os
import signal
import threading
from collections.abc import Callable
from typing import Any

from gclab_store import leases
from gclab_store.broker import Broker
from gclab_store.leases import Lease
from gclab_store.store import Store
from gclab_store.workers import Identity
from gclab_worker.fit_process import FitProcess
from gclab_worker.guests import Guests
from gclab_worker.lane import Lane
from gclab_worker.ledger import Ledger


class Runner:
    def __init__(self, store: Store, process: FitProcess, identity: Identity) -> None:
        self.store, self.identity = store, identity
        self.broker, self.ledger = Broker(store), Ledger(store)
        self.guests = Guests(self.ledger, self.broker, identity)
        self._lane, self._turn = Lane(self.ledger, process), threading.Lock()

    @property
    def is_busy(self) -> bool:
        return self._turn.locked()

    def run_named(self, part_id: str) -> bool:
        """The part that a message names. False if it was not this worker's to run."""
        return self._run(leases.claim, part_id)

    def run_next(self) -> bool:
        """The part whose turn it is, with no message. False if there is none."""
        return self._run(leases.claim_next)

    def offer(self) -> None:
        """If it is free, say so, and have its fit process warm by the next job."""
        if self._turn.acquire(blocking=False):
            try:
                self._lane.process.revive()
                if self._can_go_on():
                    self.broker.dispatch(self.identity)
            finally:
                self._turn.release()

    @property
    def fault(self) -> str | None:
        return self._lane.process.fault

    def _can_go_on(self) -> bool:
        """A worker that has lost its device stops, so that it is not listed as able."""
        if self.fault and not self.ledger.stopping.is_set():
            self.ledger.stopping.set()
            os.kill(os.getpid(), signal.SIGTERM)
        return not self.ledger.stopping.is_set()

    def _run(self, claim: Callable[..., Lease | None], *arguments: Any) -> bool:
        with self._turn:
            if self.ledger.stopping.is_set():
                return False
            if not (lease := self.ledger.persist(claim, self.identity, *arguments)):
                return False
            self.guests.host = lease
            try:
                self._lane.run(lease, self.guests.invite)
            finally:
                self.guests.host = None
                freed = self.identity if self._can_go_on() else None
                self.ledger.persist(lambda _: self.broker.dispatch(freed))
            return True
