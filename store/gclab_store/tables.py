"""The schema. A change here needs a revision in gclab_migrations. Times are Unix seconds."""

import re
import secrets
import time
from collections.abc import Iterable
from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    ColumnElement,
    Double,
    ForeignKey,
    Index,
    MetaData,
    String,
    false,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship


class State(StrEnum):
    """Of a job, and of each of its parts."""

    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (State.QUEUED, State.RUNNING)
ID_LENGTH = 16

# A part of a fit, as JSON. The service reads only its "kind" and its "share" of the progress.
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
    }


class User(Base):
    __tablename__ = "users"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    name: Mapped[str] = mapped_column(unique=True, index=True)
    admin: Mapped[bool] = _no()
    stored_bytes: Mapped[int] = _zero(BigInteger)  # of their datasets and results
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

    @classmethod
    def searched(cls) -> list[Any]:
        return [cls.name, cls.dataset_name, cls.tag_lines]


class PartRow(Base):
    """A part of an active job. One with no `spec` plans the next stage, or combines the result."""

    __tablename__ = "parts"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), index=True)
    position: Mapped[int]
    spec: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    share: Mapped[float] = mapped_column(default=0.0)
    state: Mapped[State] = mapped_column(default=State.QUEUED, index=True)
    progress: Mapped[float] = mapped_column(default=0.0)
    attempt: Mapped[int] = mapped_column(default=0)
    crashes: Mapped[int] = mapped_column(default=0)
    lapses: Mapped[int] = _zero()
    renewed_at: Mapped[float] = _zero()
    lease_until: Mapped[float | None]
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
    busy: Mapped[bool]
    alive_until: Mapped[float]


class Total(Base):
    __tablename__ = "totals"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[float]
