"""Celery does the delivering: each part is a task with its id, on a queue that `routing` names.

The database is the ledger. A message that is lost is sent again, and one that is doubled finds its
part taken, so neither costs more than a moment.
"""

import logging
import threading
import time
from collections.abc import Sequence

from celery import Celery
from sqlalchemy import URL

from gclab_store import bells, leases, routing, workers
from gclab_store.config import Config
from gclab_store.database import OUTAGES
from gclab_store.routing import Message
from gclab_store.store import Store
from gclab_store.tables import new_id

TASK = "gclab.part"
BROKER_SECONDS = 2
REST_SECONDS = 3.0  # after a failure to send, during which nothing is sent
SWEEP_SECONDS = 1.0
GRACE_SECONDS = 3.0  # for workers to renew the leases that an outage of the database let lapse

log = logging.getLogger(__name__)


def celery_for(config: Config) -> Celery:
    options: dict[str, object]
    if config.broker_url:
        url = config.broker_url.get_secret_value()
        options = {"socket_timeout": BROKER_SECONDS, "socket_connect_timeout": BROKER_SECONDS}
    else:
        url = f"sqla+{URL.create('sqlite', database=str(config.files / 'broker.db'))}"
        options = {"connect_args": {"timeout": BROKER_SECONDS}}
    celery = Celery("gclab", set_as_current=False)
    celery.conf.update(
        broker_url=url,  # Flower reads this one
        broker_read_url=url,  # these two outrank a stray CELERY_BROKER_URL
        broker_write_url=url,
        broker_transport_options=options | {"max_retries": 0},
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        task_ignore_result=True,
        task_publish_retry=False,
        # The lease brings back lost work. With late acknowledgement, Redis would also hand a long
        # task to a second worker.
        task_acks_late=False,
        worker_disable_prefetch=bool(config.broker_url),
        worker_enable_remote_control=bool(config.broker_url),  # SQLite's broker cannot broadcast
        worker_hijack_root_logger=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
    )
    return celery


class Broker:
    def __init__(self, store: Store) -> None:
        self.store, self.celery = store, celery_for(store.config)
        self._wanted, self._rest_until = threading.Event(), 0.0

    @property
    def is_failing(self) -> bool:
        return time.monotonic() < self._rest_until

    def dispatch(self, freed: workers.Identity | None = None) -> None:
        """Send a part to each free worker. `freed` has just become one."""
        with self.store.database.write() as session:
            if freed:
                workers.set_busy(session, freed, False)
            messages = [] if self.is_failing else routing.choose(self.store, session)
            must_ring = messages and not self.store.config.broker_url
            asleep = workers.free_ids(self.store, session) if must_ring else []
        self._send(messages)
        for worker_id in asleep:
            if not (freed and freed.id == worker_id):  # its own pool rings, once the task has ended
                bells.ring(worker_id)

    def recover(self) -> None:
        """Queue again what was lost, unless the database is only just back."""
        if time.monotonic() - self.store.database.failed_at > GRACE_SECONDS:
            leases.recover(self.store)

    def keep_sweeping(self) -> None:
        """In the background, queue again what was lost, and send what can be sent."""
        threading.Thread(target=self._sweep, daemon=True).start()

    def wake_workers(self) -> None:
        """Sweep now. It returns at once, even with the broker down."""
        self._wanted.set()

    def answers(self) -> bool:
        try:
            with self.celery.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
        except Exception as error:
            log.warning("The broker does not answer: %s", error)
            return False
        return True

    def purge(self, queues: Sequence[str]) -> None:
        """Empty the SQLite broker, which keeps delivered messages. Unlinked, it deafens workers."""
        if not self.store.config.broker_url:
            with self.celery.connection_for_write() as connection:
                for queue in queues:
                    connection.default_channel.queue_purge(queue)

    def _send(self, messages: Sequence[Message]) -> None:
        try:
            for part_id, job_id, kind, queue in messages:
                self.celery.send_task(
                    TASK,
                    args=[part_id],
                    kwargs={"job": job_id, "kind": kind or "planning"},
                    task_id=f"{part_id}-{new_id()}",  # each slice and each try is a task of its own
                    queue=queue,
                )
        except Exception as error:
            log.warning("Could not send to the broker, so workers use the database: %s", error)
            self._rest_until = time.monotonic() + REST_SECONDS

    def _sweep(self) -> None:
        while True:
            self._wanted.wait(SWEEP_SECONDS)
            self._wanted.clear()
            try:
                self.recover()
                self.dispatch()
            except OUTAGES:
                pass  # requests report it, and the next sweep tries again
            except Exception:
                log.exception("A sweep failed, and will be tried again.")
