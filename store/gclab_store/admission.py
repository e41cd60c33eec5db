"""Whether the service can run a job at all, and how long the job has left."""

import time
from typing import Any

from gccore.analysis import Cost, Machine
from gclab_store import workers
from gclab_store.store import Store
from gclab_store.tables import ACTIVE, Job

USUAL_CORES = 2  # of a worker, while none is alive to tell
# No GPU has been timed. Where one may run a job, only what is hopeless even so is refused.
GPU_HOPE = 100
TELLING_PROGRESS, TELLING_SECONDS = 0.1, 5.0  # after these, a job's own pace says something


def admit(store: Store, job: Job, cost: Cost) -> None:
    """Refuse what fits on no worker or cannot end in time, and else note the estimates."""
    able = workers.able(store)
    usual = Machine(workers.memory_for_jobs(store.config.worker_memory()), USUAL_CORES)
    best = max(
        (
            Machine(it.memory_bytes, it.cores)
            for it in able
            if it.device != "cpu" or not job.needs_gpu
        ),
        default=usual,
    )
    has_gpu = job.needs_gpu or any(it.device != "cpu" for it in able)
    on_gpu = has_gpu and job.settings.get("device") != "cpu"
    cost.require(best, job.time_limit, GPU_HOPE if on_gpu else 1)
    job.estimated_seconds = float(f"{cost.seconds_on(best):.2g}")
    job.estimated_bytes = cost.least_bytes


def seconds_left(job: Any) -> float | None:
    """By the clock, if the job goes on getting as much of the workers as it has. job is its row."""
    if job.state not in ACTIVE or job.estimated_seconds is None:
        return None
    whole = (1 - job.progress) * job.estimated_seconds + job.spent
    if job.progress > TELLING_PROGRESS:
        whole = max(whole, job.spent / job.progress)
    # Progress can run ahead of the time, as when one long test is all that remains.
    left = max(whole * (1 - job.progress), abs(job.estimated_seconds - job.spent) / 3)
    if job.spent > TELLING_SECONDS:
        left *= max(time.time() - job.started_at, 0) / job.spent
    return float(f"{left:.2g}")
