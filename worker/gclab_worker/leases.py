"""From a message to a finished part: claim it, hold its lease while it runs, record the end."""

import logging
import threading
import time

from gclab_store import jobs
from gclab_store.broker import Broker
from gclab_store.store import Store
from gclab_worker.fit_process import FitProcess
from gclab_worker.messages import Combined, Died, Failed, Message, Planned, Progress, Ran, Ready

HEARTBEAT_SECONDS = 0.5  # also how soon a cancel is noticed

log = logging.getLogger(__name__)


def look_at_part(
    store: Store, broker: Broker, process: FitProcess, part_id: str, stopping: threading.Event
) -> None:
    claimed = jobs.claim(store, part_id)
    if claimed is None:
        return
    lease, work = claimed
    broker.dispatch()  # the claim has made room for the job's next part
    answer = None
    try:
        process.send(work)
        answer = _await_answer(store, process, lease, stopping)
    finally:
        if answer is None:  # a late answer must not be taken for the next part's
            process.stop()
    match answer:
        case Ran(output_blob):
            jobs.finish_part(store, lease, output_blob)
        case Planned(parts):
            jobs.start_stage(store, lease, parts)
        case Combined(summary, pieces):
            jobs.succeed(store, lease, summary, pieces)
            log.info("Job %s has its result.", lease.job_id)
        case Failed(error):
            jobs.fail(store, lease, error)
            log.info("Job %s stopped: %s", lease.job_id, error)
        case Died(how) if not stopping.is_set():
            jobs.hand_back(store, lease, crash=how)
            log.warning("Job %s: the fit process died (%s).", lease.job_id, how)
        case _:
            jobs.hand_back(store, lease)
    broker.dispatch()


def _await_answer(
    store: Store, process: FitProcess, lease: jobs.Lease, stopping: threading.Event
) -> Message | None:
    """None if the lease is lost, as on a cancel, or the worker is stopping."""
    done, renewed = 0.0, time.monotonic()
    while not stopping.is_set():
        message = process.receive(timeout=HEARTBEAT_SECONDS / 4)
        if isinstance(message, Progress):
            done = message.done
        elif message is not None and not isinstance(message, Ready):
            return message
        if time.monotonic() - renewed >= HEARTBEAT_SECONDS:
            if not jobs.renew(store, lease, done):
                return None
            renewed = time.monotonic()
    return None
