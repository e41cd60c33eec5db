"""Which parts go to which queue, and when.

A part is sent only when a worker is free for it. So the order is decided at the last moment, and a
job that comes late is not stuck behind a long line in the broker.

A worker must never take a message that it cannot run. So each version has its own queues, and a
part that is too large for some worker goes to the queue of the workers of one size.
"""

from typing import NamedTuple

from sqlalchemy import bindparam, desc, func, select, update
from sqlalchemy.orm import Session

from gclab_store import turns, versions
from gclab_store.store import Store
from gclab_store.tables import Job, Need, PartRow, PartState, Worker
from gclab_store.turns import Room

DELIVERY_SECONDS = 2.0  # a message that no worker has taken by then is given up for lost


class Message(NamedTuple):
    part_id: str
    job_id: str
    kind: str | None
    queue: str


_WORKERS = (
    select(
        (Worker.device != "cpu").label("on_gpu"),
        Worker.version,
        Worker.memory_bytes,
        func.count().filter(~Worker.busy),
    )
    .where(Worker.alive_until > bindparam("now"), versions.agrees(Worker.version))
    .group_by("on_gpu", Worker.version, Worker.memory_bytes)
    .order_by(desc("on_gpu"), Worker.memory_bytes)  # so that the large are left for large jobs
)
_BYTES = select(Job.estimated_bytes).join(PartRow).where(PartRow.id == bindparam("part_id"))
_UNDER_WAY = (PartRow.lease_until > 0, PartRow.state == PartState.SENT)
_SENT = select(PartRow.queue, func.count()).where(*_UNDER_WAY).group_by(PartRow.queue)
_SEND = (
    update(PartRow)
    .where(PartRow.id.in_(bindparam("ids", expanding=True)))
    .values(state=PartState.SENT, queue=bindparam("to"), lease_until=bindparam("until"))
    .returning(PartRow.id, PartRow.job_id, PartRow.kind)
)


def queues_for(has_gpu: bool, version: str, memory_bytes: int) -> tuple[str, str]:
    """The queue that a worker shares with all of its kind, and that of its own size."""
    shared = f"{'gpu' if has_gpu else 'cpu'}-{version}"
    return shared, f"{shared}-{memory_bytes}"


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
    kinds = connection.execute(_WORKERS, {"now": now}).all()
    least = {bool(on_gpu): memory_bytes for on_gpu, _, memory_bytes, _ in kinds[::-1]}
    messages = []
    for on_gpu, version, memory_bytes, free in kinds:
        shared, own = queues_for(has_gpu := bool(on_gpu), version, memory_bytes)
        room, wanted = (
            room_for(has_gpu, memory_bytes, False in least),
            max(free - sent.get(own, 0), 0),
        )
        served = min(wanted, sent.get(shared, 0))
        wanted, sent[shared] = wanted - served, sent.get(shared, 0) - served
        while wanted > 0 and (ids := turns.next_parts(session, room, wanted)):
            smallest = least[has_gpu]
            fits_all = (
                memory_bytes == smallest
                or connection.execute(_BYTES, {"part_id": ids[0]}).scalar_one() <= smallest
            )
            queue = shared if fits_all else own
            marks = {"ids": ids, "to": queue, "until": now + DELIVERY_SECONDS}
            messages += [Message(*row, queue) for row in connection.execute(_SEND, marks)]
            wanted -= len(ids)
    return messages


def on_its_way(session: Session, queues: tuple[str, ...]) -> list[str]:
    """The parts that were sent there, and that no worker has taken yet."""
    query = select(PartRow.id).where(*_UNDER_WAY, PartRow.queue.in_(queues))
    return [*session.scalars(query.order_by(PartRow.lease_until))]
