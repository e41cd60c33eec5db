"""Which workers are alive, and on what devices."""

from dataclasses import asdict, dataclass

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from gclab_store.store import Store
from gclab_store.tables import Worker


@dataclass(frozen=True)
class Identity:
    id: str
    name: str  # its host and process
    device: str

    @property
    def has_gpu(self) -> bool:
        return self.device != "cpu"


def mark(store: Store, session: Session, worker: Identity, busy: bool) -> None:
    """It counts as alive for the length of a lease."""
    until = store.database.now(session) + store.config.lease_seconds
    known = session.get(Worker, worker.id)
    if known and known.busy == busy and until - known.alive_until < store.config.lease_seconds / 3:
        return  # an idle worker's every look need not reach the disk
    session.merge(Worker(**asdict(worker), busy=busy, alive_until=until))


def alive(store: Store) -> list[Worker]:
    with store.database.read() as session:
        query = select(Worker).where(Worker.alive_until > store.database.now(session))
        return list(session.scalars(query.order_by(Worker.name)))


def leave(store: Store, worker: Identity) -> None:
    """Take this worker off the list, with any that have died."""
    with store.database.write() as session:
        dead = Worker.alive_until < store.database.now(session)
        session.execute(delete(Worker).where((Worker.id == worker.id) | dead))
