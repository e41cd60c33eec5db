"""The schema. A change here needs a revision in gclab_migrations. Times are Unix seconds."""

import time
import uuid
from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import JSON, Double, ForeignKey, Index, MetaData, String
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column


class State(StrEnum):
    """Of a job, and of each of its parts."""

    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (State.QUEUED, State.RUNNING)


def new_id() -> str:
    return uuid.uuid4().hex[:16]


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


class Token(Base):
    __tablename__ = "tokens"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[str] = mapped_column(ForeignKey("users.id"))
    created_at: Mapped[float] = mapped_column(default=time.time)


class Owned(Base):
    __abstract__ = True

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    user_id: Mapped[str] = mapped_column(ForeignKey("users.id"))
    created_at: Mapped[float] = mapped_column(default=time.time)


class Dataset(Owned):
    __tablename__ = "datasets"
    __table_args__ = (Index(None, "user_id", "created_at"),)

    name: Mapped[str]
    upload_blob: Mapped[str | None]  # none for a dataset joined from others
    series_blob: Mapped[str]
    options: Mapped[dict[str, Any]]
    description: Mapped[dict[str, Any]]
    outline: Mapped[dict[str, Any]]


class Job(Owned):
    __tablename__ = "jobs"
    __table_args__ = (Index(None, "user_id", "created_at"),)

    dataset_id: Mapped[str | None] = mapped_column(
        ForeignKey("datasets.id", ondelete="SET NULL"), index=True
    )
    dataset_name: Mapped[str]
    settings: Mapped[dict[str, Any]]
    truth: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    state: Mapped[State] = mapped_column(default=State.QUEUED, index=True)
    progress: Mapped[float] = mapped_column(default=0.0)
    error: Mapped[str | None]
    summary: Mapped[dict[str, Any] | None]
    started_at: Mapped[float | None]
    finished_at: Mapped[float | None]


class PartRow(Base):
    """A part of an active job. One with no `spec` plans the next stage, or combines the result."""

    __tablename__ = "parts"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), index=True)
    position: Mapped[int]
    spec: Mapped[dict[str, Any] | None]
    share: Mapped[float] = mapped_column(default=0.0)
    state: Mapped[State] = mapped_column(default=State.QUEUED, index=True)
    progress: Mapped[float] = mapped_column(default=0.0)
    attempt: Mapped[int] = mapped_column(default=0)
    crashes: Mapped[int] = mapped_column(default=0)
    sent_at: Mapped[float | None]
    lease_until: Mapped[float | None]
    output_blob: Mapped[str | None]


class ResultPiece(Base):
    """A stretch of one of a result's files, compressed with zlib."""

    __tablename__ = "result_pieces"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]
