"""Run one part in a fit process, hold its lease meanwhile, and record its end."""

import logging
import time
from collections.abc import Callable

from gclab_store import leases, work
from gclab_store.leases import Lease
from gclab_worker.fit_process import FitProcess
from gclab_worker.ledger import Ledger
from gclab_worker.messages import (
    Combined,
    Died,
    Failed,
    Message,
    Planned,
    Progress,
    Ran,
    Ready,
    Sliced,
)

RENEWAL_SECONDS = 1.0  # also how soon a cancel is noticed
LISTEN_SECONDS = 0.25  # how soon a stop is

log = logging.getLogger(__name__)


class Lane:
    def __init__(self, ledger: Ledger, process: FitProcess) -> None:
        self._ledger, self.process = ledger, process
        self._renewal = min(RENEWAL_SECONDS, ledger.store.config.lease_seconds / 4)

    def run(self, lease: Lease, meanwhile: Callable[[float], None] = lambda seconds: None) -> None:
        """`meanwhile` is told at each renewal how long the part has run."""
        began, record = time.monotonic(), self._ledger.record
        if (given := self._ledger.persist(work.describe, lease)) is None:
            return
        try:
            self.process.send(given)
            answer = self._await_answer(lease, meanwhile)
        except BaseException:
            self.process.stop()
            raise
        match answer:
            case Ran(output_blob):
                record(lease, work.finish_part, output_blob)
                kind, took = given.part["kind"], time.monotonic() - began
                log.info(
                    "Job %s: part %s (%s) took %.1f s.", lease.job_id, lease.part_id, kind, took
                )
            case Sliced(saved_blob, done):
                record(lease, work.finish_slice, saved_blob, done)
            case Planned(parts, has_more):
                record(lease, work.add_page, parts, has_more)
            case Combined(summary, pieces):
                record(lease, work.succeed, summary, pieces)
                log.info("Job %s: its result is made.", lease.job_id)
            case Failed(error, on_gpu=True):
                record(lease, work.hand_back, error)
                log.warning("Job %s: a part failed on the GPU: %r", lease.job_id, error)
                self.process.restart()
            case _ if self.process.fault:
                record(lease, work.hand_back)
            case Failed(error, fatal):
                record(lease, work.fail, error)
                log.warning("Job %s failed: %r", lease.job_id, error)
                if fatal:
                    self.process.restart()
            case _ if self._ledger.stopping.is_set():
                self.process.stop()
                record(lease, work.hand_back)
            case Died(how):
                record(lease, work.hand_back, how)
                log.warning("Job %s: the fit process died (%s).", lease.job_id, how)
            case _:
                self.process.abandon()
                log.info("Job %s: it has ended, or another worker has this part.", lease.job_id)

    def _await_answer(self, lease: Lease, meanwhile: Callable[[float], None]) -> Message | None:
        """None if the lease is lost, as on a cancel, or the worker is stopping."""
        done, persist = 0.0, self._ledger.persist
        began = renewed = reported = time.monotonic()
        while not self._ledger.stopping.is_set():
            message = self.process.receive(timeout=LISTEN_SECONDS)
            if isinstance(message, Progress):
                done = message.done
            elif message is not None and not isinstance(message, Ready):
                return message
            if (now := time.monotonic()) - renewed < self._renewal:
                continue
            if now - reported >= work.CHARGE_SECONDS:
                held, reported = persist(work.report, lease, done), now
            else:
                held = persist(leases.renew, lease)
            if held is False:
                return None
            meanwhile((renewed := time.monotonic()) - began)
        return None
