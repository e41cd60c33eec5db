"""Which parts go to which queue, and when.

A part is sent only when a worker is free for it. So the order is decided at the last moment, and a
job that comes late is not stuck behind a long line in the broker.
"""

from typing import NamedTuple

from sqlalchemy import bindparam, func, select, update
from sqlalchemy.orm import Session

from gclab_store import turns, versions
from gclab_store.store import Store
from gclab_store.tables import Need, PartRow, PartState, Worker
from gclab_store.turns import Room

CPU_QUEUE, GPU_QUEUE = "cpu", "gpu"
DELIVERY_SECONDS = 2.0  # a message that no worker has taken by then is given up for lost


class Message(NamedTuple):
    part_id: str
    job_id: str
    kind: str | None
    queue: str


_ON_GPU, _IS_FREE = (Worker.device != "cpu").label("on_gpu"), ~Worker.busy
_WORKERS = (
    select(_ON_GPU, func.count().filter(_IS_FREE), func.max(Worker.memory_bytes).filter(_IS_FREE))
    .where(Worker.alive_until > bindparam("now"), versions.agrees(Worker.version))
    .group_by("on_gpu")
)
_UNDER_WAY = (PartRow.lease_until > 0, PartRow.state == PartState.SENT)
_SENT = select(PartRow.queue, func.count()).where(*_UNDER_WAY).group_by(PartRow.queue)
_SEND = (
    update(PartRow)
    .where(PartRow.id.in_(bindparam("ids", expanding=True)))
    .values(state=PartState.SENT, queue=bindparam("to"), lease_until=bindparam("until"))
    .returning(PartRow.id, PartRow.job_id, PartRow.kind)
)


def queue_for(has_gpu: bool) -> str:
    return GPU_QUEUE if has_gpu else CPU_QUEUE


def room_for(has_gpu: bool, memory_bytes: int, has_cpu_workers: bool) -> Room:
    """A GPU is too dear for a part that cannot use it, unless there is no other worker."""
    if not has_gpu:
        return Room(Need.CPU, Need.EITHER, memory_bytes)
    return Room(Need.EITHER if has_cpu_workers else Need.CPU, Need.GPU, memory_bytes)


def choose(store: Store, session: Session) -> list[Message]:
    """Mark a part as sent for each free worker that no message is on its way to."""
    connection, now = session.connection(), store.database.now(session)
    # In this order, a claim between the two reads can only make for too few messages, not too many.
    sent = dict(connection.execute(_SENT).all())
    free = {bool(on_gpu): rest for on_gpu, *rest in connection.execute(_WORKERS, {"now": now})}
    messages = []
    for has_gpu, (count, memory_bytes) in sorted(free.items(), reverse=True):
        queue, room = queue_for(has_gpu), room_for(has_gpu, memory_bytes, False in free)
        wanted = count - sent.get(queue, 0)
        while wanted > 0 and (ids := turns.next_parts(session, room, wanted)):
            marks = {"ids": ids, "to": queue, "until": now + DELIVERY_SECONDS}
            messages += [Message(*row, queue) for row in connection.execute(_SEND, marks)]
            wanted -= len(ids)
    return messages


def on_its_way(session: Session, queue: str) -> list[str]:
    """The parts that were sent there, and that no worker has taken yet."""
    query = select(PartRow.id).where(*_UNDER_WAY, PartRow.queue == queue)
    return [*session.scalars(query.order_by(PartRow.lease_until))]
