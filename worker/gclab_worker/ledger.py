"""A worker's calls to the database, which go on through an outage."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from gclab_store import work
from gclab_store.database import OUTAGES, cause, is_full
from gclab_store.errors import DISK_FULL
from gclab_store.leases import Lease
from gclab_store.store import Store

RETRY_SECONDS = 0.5

log = logging.getLogger(__name__)


class Ledger:
    def __init__(self, store: Store) -> None:
        self.store, self.stopping, self._outage = store, threading.Event(), False

    def persist(self, call: Callable[..., Any], *arguments: Any) -> Any:
        """Try until the database answers, while the fit goes on. None if told to stop."""
        while True:
            try:
                answer = call(self.store, *arguments)
            except OUTAGES as error:
                if not self._outage:
                    log.warning("Waiting for the database: %s", cause(error))
                self._outage = True
                if self.stopping.wait(RETRY_SECONDS):
                    return None
            else:
                if self._outage:
                    log.info("The database is back.")
                self._outage = False
                return answer

    def record(self, lease: Lease, write: Callable[..., None], *arguments: Any) -> None:
        """What does not fit on the disk fails its job, which takes less room to say."""

        def or_fail(store: Store) -> None:
            try:
                write(store, lease, *arguments)
            except OUTAGES as error:
                if not is_full(error):
                    raise
                log.warning("Job %s failed: %r", lease.job_id, DISK_FULL)
                store.job_folder(lease.job_id).remove()
                work.fail(store, lease, DISK_FULL)

        self.persist(or_fail)
