"""The schema. A change here needs a revision in gclab_migrations. Times are Unix seconds."""

import re
import secrets
import time
from collections.abc import Iterable
from enum import IntEnum, StrEnum
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    ColumnElement,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    String,
    false,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship


class State(StrEnum):
    """Of a job."""

    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


class PartState(StrEnum):
    QUEUED = "queued"
    SENT = "sent"  # its message is in the broker
    RUNNING = "running"
    SUCCEEDED = "succeeded"


class Need(IntEnum):
    """Where a part can run. In this order, what a worker can take is a range."""

    CPU = 0
    EITHER = 1
    GPU = 2


ACTIVE = (State.QUEUED, State.RUNNING)
ID_LENGTH = 16

# A part of a fit, as JSON. The service reads only its "kind", "share" and "can_use_gpu".
Spec = dict[str, Any]


def new_id() -> str:
    return secrets.token_hex(ID_LENGTH // 2)


def is_id(given: str) -> bool:
    """Checked before a query, since PostgreSQL raises on text with a NUL."""
    return re.fullmatch(f"[0-9a-f]{{{ID_LENGTH}}}", given) is not None


def tags_in(lines: str) -> list[str]:
    return [tag for tag in lines.split("\n") if tag]


def _zero(*kind: Any) -> Mapped[Any]:
    return mapped_column(*kind, default=0, server_default="0")


def _no(index: bool = False) -> Mapped[bool]:
    return mapped_column(default=False, server_default=false(), index=index)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        dict[str, Any]: JSON(none_as_null=True),
        float: Double,
        State: String(16),
        PartState: String(16),
        Need: Integer,
    }


class User(Base):
    __tablename__ = "users"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    name: Mapped[str] = mapped_column(unique=True, index=True)
    admin: Mapped[bool] = _no()
    stored_bytes: Mapped[int] = _zero(BigInteger)  # of their datasets, truths and results
    quota_bytes: Mapped[int | None] = mapped_column(BigInteger)  # with none, the service's holds
    quota_jobs: Mapped[int | None]
    served: Mapped[float] = _zero()  # seconds of workers' time; see turns.py


class Token(Base):
    __tablename__ = "tokens"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[str] = mapped_column(ForeignKey("users.id"))
    created_at: Mapped[float] = mapped_column(default=time.time)
    label: Mapped[str | None]
    user: Mapped[User] = relationship(lazy="joined")


class Owned(Base):
    __abstract__ = True

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    user_id: Mapped[str] = mapped_column(ForeignKey("users.id"))
    created_at: Mapped[float] = mapped_column(default=time.time)
    stored_bytes: Mapped[int] = _zero(BigInteger)
    idempotency_key: Mapped[str | None]
    # Each tag between two newlines, which no tag holds. So both databases can search for one.
    tag_lines: Mapped[str] = mapped_column(default="", server_default=text("''"))

    @property
    def tags(self) -> list[str]:
        return tags_in(self.tag_lines)

    @tags.setter
    def tags(self, tags: Iterable[str]) -> None:
        self.tag_lines = "".join(f"\n{tag}\n" for tag in dict.fromkeys(tags))

    @classmethod
    def searched(cls) -> list[Any]:
        """The columns of text that a search looks in."""
        return [cls.tag_lines]

    @classmethod
    def visible_to(cls, user_id: str) -> ColumnElement[bool]:
        return cls.user_id == user_id


class Dataset(Owned):
    __tablename__ = "datasets"
    __table_args__ = (
        Index(None, "user_id", "created_at"),
        Index(None, "user_id", "idempotency_key", unique=True),
    )

    name: Mapped[str]
    filename: Mapped[str | None]  # as it was uploaded, which gives its format
    upload_blob: Mapped[str | None]  # none for a dataset joined from others
    series_blob: Mapped[str]
    options: Mapped[dict[str, Any]]
    description: Mapped[dict[str, Any]]
    outline: Mapped[dict[str, Any]]
    shared: Mapped[bool] = _no()
    deleted: Mapped[bool] = _no(index=True)  # and kept only for its unfinished jobs
    upload_id: Mapped[str | None] = mapped_column(index=True)  # of a piece; see uploads.py
    user: Mapped[User] = relationship(lazy="joined")

    @classmethod
    def searched(cls) -> list[Any]:
        return [cls.name, cls.filename, cls.tag_lines]

    @classmethod
    def visible_to(cls, user_id: str) -> ColumnElement[bool]:
        return ((cls.user_id == user_id) | cls.shared) & ~cls.deleted


class Job(Owned):
    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "user_id", "created_at"),
        Index(None, "user_id", "idempotency_key", unique=True),
        Index(None, "state", "user_id"),
        Index(None, "created_at"),
        Index(
            "ix_jobs_turns",
            *("user_id", "round", "created_at"),
            sqlite_where=text("finished_at IS NULL"),
            postgresql_where=text("finished_at IS NULL"),
        ),
    )

    dataset_id: Mapped[str | None] = mapped_column(
        ForeignKey("datasets.id", ondelete="SET NULL"), index=True
    )
    name: Mapped[str | None]
    dataset_name: Mapped[str]
    settings: Mapped[dict[str, Any]]
    truth: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    state: Mapped[State] = mapped_column(default=State.QUEUED)
    progress: Mapped[float] = mapped_column(default=0.0)
    error: Mapped[str | None]
    summary: Mapped[dict[str, Any] | None]
    started_at: Mapped[float | None]
    finished_at: Mapped[float | None]
    needs_gpu: Mapped[bool] = _no()
    time_limit: Mapped[float] = mapped_column(server_default="86400")
    lag_limit: Mapped[int] = mapped_column(server_default="200")  # so that all workers use one
    spent: Mapped[float] = _zero()  # seconds of workers' time
    round: Mapped[int] = _zero()  # see turns.py
    planned: Mapped[int] = _zero()  # how many parts it has had
    estimated_seconds: Mapped[float | None]  # of workers' time
    estimated_bytes: Mapped[int] = _zero(BigInteger)  # of memory, on one core

    @classmethod
    def searched(cls) -> list[Any]:
        return [cls.name, cls.dataset_name, cls.tag_lines]


class PartRow(Base):
    """A part of an active job. One with no `kind` plans the next stage, or combines the result."""

    __tablename__ = "parts"
    __table_args__ = (Index("ix_parts_turns", "job_id", "state", "need", "position"),)

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"))
    position: Mapped[int]
    kind: Mapped[str | None]
    spec: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    share: Mapped[float] = _zero()
    need: Mapped[Need]
    state: Mapped[PartState] = mapped_column(default=PartState.QUEUED)
    queue: Mapped[str | None]  # that it was last sent to
    progress: Mapped[float] = _zero()
    attempt: Mapped[int] = _zero()
    crashes: Mapped[int] = _zero()
    lapses: Mapped[int] = _zero()
    charged_at: Mapped[float] = _zero()
    lease_until: Mapped[float | None] = mapped_column(
        index=True
    )  # only while it is sent or running
    saved_blob: Mapped[str | None]  # its state after its last slice
    output_blob: Mapped[str | None]


class ResultPiece(Base):
    """A stretch of one of a result's files, compressed with zlib."""

    __tablename__ = "result_pieces"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class Worker(Base):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    device: Mapped[str]
    version: Mapped[str]
    memory_bytes: Mapped[int] = mapped_column(BigInteger)  # that one job may take
    cores: Mapped[int]
    busy: Mapped[bool]
    alive_until: Mapped[float]


class Hold(Base):
    """Room in a user's quota for a request that is still arriving, or being read."""

    __tablename__ = "holds"

    id: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[str]
    bytes: Mapped[int] = mapped_column(BigInteger)
    until: Mapped[float]


class Upload(Base):
    """A study whose recordings are still arriving."""

    __tablename__ = "uploads"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    user_id: Mapped[str]
    n_values: Mapped[int] = _zero(BigInteger)  # of its pieces so far
    heard_at: Mapped[float]


class Fact(Base):
    """About the whole service, such as its version."""

    __tablename__ = "facts"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str]


class Total(Base):
    __tablename__ = "totals"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[float]
