"""One worker: Celery's solo pool, since CUDA does not survive a fork."""

import logging
import threading
import warnings

from celery.exceptions import SecurityWarning
from celery.signals import worker_shutting_down

from gclab_store.broker import TASK, Broker
from gclab_store.config import Config
from gclab_store.store import Store
from gclab_worker.fit_process import FitProcess
from gclab_worker.leases import look_at_part
from gclab_worker.sweeper import Sweeper

log = logging.getLogger(__name__)


def run_worker(config: Config, device: str | None = None) -> None:
    """Work until SIGTERM or SIGINT, which hand the current part back at once."""
    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.WARNING)
    logging.getLogger("gclab_worker").setLevel(logging.INFO)
    store = Store(config)
    broker = Broker(store)
    stopping = threading.Event()
    sweeper = Sweeper(store, broker, stopping)
    process = FitProcess(device)

    def task(part_id: str) -> None:
        with sweeper.busy():
            look_at_part(store, broker, process, part_id, stopping)

    broker.celery.task(name=TASK)(task)
    worker_shutting_down.connect(lambda **_: stopping.set(), weak=False)
    # Celery's warning about running as root is about pickle, and these messages are JSON.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    try:
        log.info("Worker ready, on %s.", process.start())
        sweeper.start()
        broker.celery.Worker(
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
        stopping.set()
        process.stop()
