"""Messages to the workers. One only says "there is work"; the rows say which.

So a lost or doubled message costs nothing but the second until an idle worker looks by itself.
"""

import logging
import threading

from celery import Celery
from kombu.transport import sqlalchemy as sql_transport
from sqlalchemy import URL, func, select

from gclab_store import turns, workers
from gclab_store.store import Store
from gclab_store.tables import Job, PartRow

TASK = "gclab.work"
QUEUE, GPU_QUEUE = "gclab", "gclab-gpu"
BROKER_SECONDS = 2

log = logging.getLogger(__name__)

# Set on the class: as a transport option, kombu would pass it on to create_engine.
sql_transport.Transport.polling_interval = 0.1


class Broker:
    def __init__(self, store: Store) -> None:
        self.store, self._wanted = store, threading.Event()
        options: dict[str, object]
        if store.config.broker_url:
            url = store.config.broker_url.get_secret_value()
            options = {"socket_timeout": BROKER_SECONDS, "socket_connect_timeout": BROKER_SECONDS}
        else:
            url = f"sqla+{URL.create('sqlite', database=str(store.files / 'broker.db'))}"
            options = {"connect_args": {"timeout": BROKER_SECONDS}}
        self.celery = Celery("gclab", set_as_current=False)
        self.celery.conf.update(
            broker_read_url=url,  # these two outrank a stray CELERY_BROKER_URL
            broker_write_url=url,
            broker_transport_options=options,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            task_default_queue=QUEUE,
            task_ignore_result=True,
            task_publish_retry=False,
            task_acks_late=False,  # the lease, not the broker, brings back lost work
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            worker_hijack_root_logger=False,
            worker_cancel_long_running_tasks_on_connection_loss=False,
        )
        threading.Thread(target=self._send_when_asked, daemon=True).start()

    def wake_workers(self) -> None:
        """Tell idle workers of waiting parts. It returns at once, even with the broker down."""
        self._wanted.set()

    def answers(self) -> bool:
        try:
            with self.celery.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
        except Exception as error:
            log.warning("The broker does not answer: %s", error)
            return False
        return True

    def purge(self) -> None:
        """Empty the SQLite broker, which keeps delivered messages. Unlinked, it deafens workers."""
        if not self.store.config.broker_url:
            with self.celery.connection_for_write() as connection:
                for queue in (QUEUE, GPU_QUEUE):
                    connection.default_channel.queue_purge(queue)

    def _send_when_asked(self) -> None:
        while self._wanted.wait():
            self._wanted.clear()
            try:
                self._send()
            except Exception as error:
                log.warning("Could not wake the workers, who will look by themselves: %s", error)

    def _send(self) -> None:
        """A busy worker needs no message: it takes the next part when it has finished."""
        idle = [worker for worker in workers.alive(self.store) if not worker.busy]
        if not idle:
            return
        with self.store.database.read() as session:
            query = select(Job.needs_gpu, func.count()).join(PartRow).group_by(Job.needs_gpu)
            waiting = session.execute(
                query.where(turns.due(self.store.database.now(session)))
            ).all()
        for needs_gpu, parts in waiting:
            able = sum(worker.device != "cpu" or not needs_gpu for worker in idle)
            for _ in range(min(parts, able)):
                self.celery.send_task(TASK, queue=GPU_QUEUE if needs_gpu else QUEUE)
