"""Which workers are alive, and what each of them has."""

from dataclasses import asdict, dataclass, field

from sqlalchemy import bindparam, delete, select, update
from sqlalchemy.orm import Session

from gclab_store import routing, versions
from gclab_store.store import Store
from gclab_store.tables import Worker

GUEST_SHARE = 1 / 6  # of a worker's memory, which no job may take: a small one must fit beside it

_SET_BUSY = update(Worker).where(Worker.id == bindparam("its_id")).values(busy=bindparam("is_busy"))
_FREE = select(Worker.id).where(~Worker.busy, Worker.alive_until > bindparam("now"))


def memory_for_jobs(whole: int) -> int:
    return round(whole * (1 - GUEST_SHARE))


@dataclass(frozen=True)
class Identity:
    id: str
    name: str  # its host and process
    device: str
    memory_bytes: int  # that one job may take
    cores: int
    version: str = field(default_factory=versions.own)

    @property
    def has_gpu(self) -> bool:
        return self.device != "cpu"

    @property
    def queues(self) -> tuple[str, str]:
        return routing.queues_for(self.has_gpu, self.version, self.memory_bytes)

    @property
    def reserved_bytes(self) -> int:
        return round(self.memory_bytes * GUEST_SHARE / (1 - GUEST_SHARE))


def beat(store: Store, worker: Identity, busy: bool) -> None:
    """It counts as alive for the length of a lease. `busy` counts only if it had no row."""
    with store.database.write() as session:
        row = session.get(Worker, worker.id) or Worker(**asdict(worker), busy=busy)
        row.alive_until = store.database.now(session) + store.config.lease_seconds
        session.add(row)


def set_busy(session: Session, worker: Identity, busy: bool) -> None:
    session.connection().execute(_SET_BUSY, {"its_id": worker.id, "is_busy": busy})


def free_ids(store: Store, session: Session) -> list[str]:
    return [*session.connection().scalars(_FREE, {"now": store.database.now(session)})]


def alive(store: Store, only_able: bool = False) -> list[Worker]:
    with store.database.read() as session:
        query = select(Worker).where(Worker.alive_until > store.database.now(session))
        query = query.where(versions.agrees(Worker.version)) if only_able else query
        return list(session.scalars(query.order_by(Worker.name)))


def able(store: Store) -> list[Worker]:
    """Those that are alive, and of the service's version."""
    return alive(store, only_able=True)


def leave(store: Store, worker: Identity) -> None:
    """Take this worker off the list, with any that have died."""
    with store.database.write() as session:
        dead = Worker.alive_until < store.database.now(session)
        session.execute(delete(Worker).where((Worker.id == worker.id) | dead))
