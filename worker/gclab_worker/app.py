"""One worker: Celery's solo pool, since CUDA does not survive a fork."""

import logging
import math
import os
import signal
import socket
import warnings
from contextlib import suppress

from celery.exceptions import CPendingDeprecationWarning, SecurityWarning
from celery.signals import worker_shutting_down

from gccore.base import GclabError
from gclab_store import datasets, workers
from gclab_store.broker import GPU_QUEUE, QUEUE, TASK, Broker
from gclab_store.config import Config
from gclab_store.database import OUTAGES
from gclab_store.logs import set_up_logging
from gclab_store.store import Store
from gclab_store.tables import new_id
from gclab_worker.fit_process import FitProcess
from gclab_worker.runner import Runner
from gclab_worker.sweeper import Sweeper

log = logging.getLogger(__name__)


def run_worker(config: Config, device: str | None = None) -> None:
    """Work until SIGTERM or SIGINT, which hand the current part back at once."""
    set_up_logging()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # until Celery sets its own
    store = Store(config, patience=math.inf)
    if config.database_url:
        datasets.require_files(store)
    process = FitProcess(device)
    try:
        identity = workers.Identity(
            new_id(), f"{socket.gethostname()}:{os.getpid()}", process.start()
        )
        _serve(Runner(store, Broker(store), process, identity))
    finally:
        process.stop()


def check_worker(config: Config) -> None:
    hosts = {worker.name.rpartition(":")[0] for worker in workers.alive(Store(config))}
    if socket.gethostname() not in hosts:
        raise GclabError("No worker is alive on this host.")


def _serve(runner: Runner) -> None:
    celery, identity, sweeper = runner.broker.celery, runner.identity, Sweeper(runner)

    def task() -> None:
        runner.run_parts()

    celery.task(name=TASK)(task)
    worker_shutting_down.connect(lambda **_: runner.stopping.set(), weak=False)
    # Celery's warning about running as root is about pickle, and these messages are JSON.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    # On each lost connection it warns of late acknowledgement, which is not used.
    warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)
    log.info("Worker %s is ready, on %s.", identity.name, identity.device)
    sweeper.start()
    try:
        celery.Worker(
            queues=[GPU_QUEUE, QUEUE] if identity.has_gpu else [QUEUE],
            pool="solo",
            concurrency=1,
            quiet=True,
            loglevel="WARNING",
            redirect_stdouts=False,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()
    finally:
        runner.stopping.set()
        sweeper.join()
        with suppress(*OUTAGES):
            workers.leave(runner.store, identity)
