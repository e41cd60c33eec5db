"""Messages to the workers. One only says "look at this part"; the row is the truth."""

import logging
import time

from celery import Celery
from kombu.transport import sqlalchemy as sql_transport
from sqlalchemy import URL, func, select, update

from gclab_store.store import Store
from gclab_store.tables import PartRow, State

TASK = "gclab.look_at_part"
WAITING_PER_JOB = 2  # so that jobs interleave
BROKER_SECONDS = 2

log = logging.getLogger(__name__)

# Set on the class: as a transport option, kombu would pass it on to create_engine.
sql_transport.Transport.polling_interval = 0.1


class Broker:
    def __init__(self, store: Store) -> None:
        self.store = store
        url = URL.create("sqlite", database=str(store.files / "broker.db"))
        self.celery = Celery("gclab", set_as_current=False)
        self.celery.conf.update(
            broker_read_url=f"sqla+{url}",  # these two outrank a stray CELERY_BROKER_URL
            broker_write_url=f"sqla+{url}",
            broker_transport_options={"connect_args": {"timeout": BROKER_SECONDS}},
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            task_default_queue="gclab",
            task_ignore_result=True,
            task_publish_retry=False,
            task_acks_late=False,  # the lease, not the broker, brings back lost work
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            worker_hijack_root_logger=False,
        )

    def dispatch(self) -> None:
        """Send the queued parts that are next in line. What fails here, the sweeper sends."""
        turn = func.row_number().over(partition_by=PartRow.job_id, order_by=PartRow.position)
        queued = (
            select(PartRow.id, PartRow.sent_at, turn.label("turn"))
            .where(PartRow.state == State.QUEUED)
            .subquery()
        )
        due = select(queued.c.id).where(
            queued.c.turn <= WAITING_PER_JOB, queued.c.sent_at.is_(None)
        )
        try:
            with self.store.database.write() as session:
                part_ids = list(session.scalars(due.order_by(queued.c.turn)))
                sent = update(PartRow).where(PartRow.id.in_(part_ids))
                session.execute(sent.values(sent_at=time.time()))
            for part_id in part_ids:
                self.celery.send_task(TASK, args=[part_id])
        except Exception as error:  # an accepted job must not look refused
            log.warning("Could not send parts to the workers; they will be sent again: %s", error)

    def presume_lost(self, older_than: float) -> None:
        """Have `dispatch` send again the parts that were sent that many seconds ago."""
        with self.store.database.write() as session:
            session.execute(
                update(PartRow)
                .where(PartRow.state == State.QUEUED, PartRow.sent_at <= time.time() - older_than)
                .values(sent_at=None)
            )

    def purge(self) -> None:
        """Empty the broker, which keeps delivered messages too. Unlinked, it deafens workers."""
        with self.celery.connection_for_write() as connection:
            connection.default_channel.queue_purge(self.celery.conf.task_default_queue)
        self.presume_lost(0)
