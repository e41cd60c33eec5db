"""Claim a part, hold its lease while it runs, record its end, and go on to the next."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from gclab_store import work
from gclab_store.broker import Broker
from gclab_store.database import OUTAGES, cause, is_full
from gclab_store.errors import DISK_FULL
from gclab_store.store import Store
from gclab_store.work import Lease, Work
from gclab_store.workers import Identity
from gclab_worker.fit_process import FitProcess
from gclab_worker.messages import Combined, Died, Failed, Message, Planned, Progress, Ran, Ready

HEARTBEAT_SECONDS = 0.5  # also how soon a cancel is noticed
RETRY_SECONDS = 0.5

log = logging.getLogger(__name__)


class Runner:
    def __init__(
        self, store: Store, broker: Broker, process: FitProcess, identity: Identity
    ) -> None:
        self.store, self.broker, self.identity = store, broker, identity
        self.stopping = threading.Event()
        self._process, self._turn, self._outage = process, threading.Lock(), False

    def run_parts(self) -> None:
        """Until none is left for this worker."""
        with self._turn:
            self._process.revive()  # so that it is warm by the next job
            while not self.stopping.is_set() and (
                claimed := self._persist(work.claim, self.identity)
            ):
                self.broker.wake_workers()
                self._run(*claimed)

    def _run(self, lease: Lease, given: Work) -> None:
        began, task = time.monotonic(), given.part["kind"] if given.part else "planning"
        try:
            self._process.send(given)
            answer = self._await_answer(lease)
        except BaseException:
            self._process.stop()
            raise
        match answer:
            case Ran(output_blob):
                self._record(lease, work.finish_part, output_blob)
                log.info(
                    "Job %s: part %s (%s) took %.1f s.",
                    lease.job_id,
                    lease.part_id,
                    task,
                    time.monotonic() - began,
                )
            case Planned(parts):
                self._record(lease, work.start_stage, parts)
            case Combined(summary, pieces):
                self._record(lease, work.succeed, summary, pieces)
                log.info("Job %s: its result is made.", lease.job_id)
            case Failed(error, fatal):
                self._record(lease, work.fail, error)
                log.warning("Job %s failed: %r", lease.job_id, error)
                if fatal:
                    self._process.restart()
            case _ if self.stopping.is_set():
                self._process.stop()
                self._record(lease, work.hand_back)
            case Died(how):
                self._record(lease, work.hand_back, how)
                log.warning("Job %s: the fit process died (%s).", lease.job_id, how)
            case _:
                self._process.abandon()
                log.info("Job %s: it has ended, or another worker has this part.", lease.job_id)

    def _await_answer(self, lease: Lease) -> Message | None:
        """None if the lease is lost, as on a cancel, or the worker is stopping."""
        done, renewed = 0.0, time.monotonic()
        while not self.stopping.is_set():
            message = self._process.receive(timeout=HEARTBEAT_SECONDS / 4)
            if isinstance(message, Progress):
                done = message.done
            elif message is not None and not isinstance(message, Ready):
                return message
            if time.monotonic() - renewed >= HEARTBEAT_SECONDS:
                if self._persist(work.renew, lease, done) is False:
                    return None
                renewed = time.monotonic()
        return None

    def _record(self, lease: Lease, write: Callable[..., None], *arguments: Any) -> None:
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

        self._persist(or_fail)

    def _persist(self, call: Callable[..., Any], *arguments: Any) -> Any:
        """Try through an outage of the database, while the fit goes on. None if told to stop."""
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
