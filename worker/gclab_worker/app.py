"""One worker. Its fits run in a spawned child, since CUDA does not survive a fork."""

import logging
import math
import os
import signal
import socket
from contextlib import suppress

from gccore.base import GclabError
from gclab_store import datasets, workers
from gclab_store.config import Config
from gclab_store.database import OUTAGES
from gclab_store.logs import set_up_logging
from gclab_store.store import Store
from gclab_store.tables import new_id
from gclab_worker.consuming import consume
from gclab_worker.fit_process import FitProcess
from gclab_worker.runner import Runner
from gclab_worker.upkeep import Upkeep

log = logging.getLogger(__name__)


def run_worker(config: Config, device: str | None = None) -> None:
    """Work until SIGTERM or SIGINT, which hand the current part back at once."""
    set_up_logging()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # until Celery sets its own
    store = Store(config, patience=math.inf)
    if config.database_url:
        datasets.require_files(store)
    # Where neither the install nor the home can be written, compiled code is kept here.
    os.environ.setdefault("GCCORE_SPARE_CACHE", str(store.files / "kernels"))
    memory_bytes = workers.memory_for_jobs(config.worker_memory())
    serve(store, FitProcess(device, memory_bytes, store.files / "cards"))


def check_worker(config: Config) -> None:
    store = Store(config)
    alive, able = (
        {worker.name.rpartition(":")[0] for worker in find(store)}
        for find in (workers.alive, workers.able)
    )
    if socket.gethostname() not in able:
        which = " of the service's version" * (socket.gethostname() in alive)
        raise GclabError(f"No worker{which} is alive on this host.")


def serve(store: Store, process: FitProcess) -> None:
    try:
        ready, name = process.start(), f"{socket.gethostname()}:{os.getpid()}"
        identity = workers.Identity(
            new_id(), name, ready.description, process.memory_bytes, ready.cores
        )
        _work(Runner(store, process, identity))
    finally:
        process.stop()


def _work(runner: Runner) -> None:
    identity, upkeep = runner.identity, Upkeep(runner)
    log.info("Worker %s is ready, on %s.", identity.name, identity.device)
    upkeep.start()
    try:
        consume(runner, upkeep.connected)
    finally:
        runner.ledger.stopping.set()
        upkeep.join()
        runner.guests.stop()
        with suppress(*OUTAGES):
            workers.leave(runner.store, identity)
        if runner.fault:
            raise GclabError(f"The worker has lost its device, and stops: {runner.fault}")
