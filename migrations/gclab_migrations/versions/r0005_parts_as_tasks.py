"""Parts are sent as tasks and run in slices, jobs have estimates, and quotas count more.

Parts and workers are made anew, so unfinished jobs start again. A worker of an earlier version
cannot write its row without a version, and so can claim nothing.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def _needed(name: str, kind: Any, default: str | None = None) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, server_default=default)


def upgrade() -> None:
    op.add_column("jobs", sa.Column("estimated_seconds", sa.Double))
    op.add_column("jobs", _needed("estimated_bytes", sa.BigInteger, "0"))
    op.add_column("jobs", _needed("planned", sa.Integer, "0"))
    unfinished = sa.text("finished_at IS NULL")
    op.create_index(
        "ix_jobs_turns",
        "jobs",
        ["user_id", "round", "created_at"],
        sqlite_where=unfinished,
        postgresql_where=unfinished,
    )
    op.create_index("ix_jobs_created_at", "jobs", ["created_at"])
    _parts()
    op.drop_table("workers")
    op.create_table(
        "workers",
        *(_needed(name, sa.String) for name in ("id", "name", "device", "version")),
        _needed("memory_bytes", sa.BigInteger),
        _needed("cores", sa.Integer),
        _needed("busy", sa.Boolean),
        _needed("alive_until", sa.Double),
        sa.PrimaryKeyConstraint("id", name="pk_workers"),
    )
    op.create_table(
        "holds",
        *(_needed(name, sa.String) for name in ("id", "user_id")),
        _needed("bytes", sa.BigInteger),
        _needed("until", sa.Double),
        sa.PrimaryKeyConstraint("id", name="pk_holds"),
    )
    op.create_table(
        "facts",
        *(_needed(name, sa.String) for name in ("name", "value")),
        sa.PrimaryKeyConstraint("name", name="pk_facts"),
    )
    _count_truths()


def _parts() -> None:
    op.drop_table("parts")
    op.create_table(
        "parts",
        *(_needed(name, sa.String) for name in ("id", "job_id")),
        _needed("state", sa.String(16)),
        *(_needed(name, sa.Integer) for name in ("position", "need")),
        *(_needed(name, sa.Integer, "0") for name in ("attempt", "crashes", "lapses")),
        *(_needed(name, sa.Double, "0") for name in ("share", "progress", "charged_at")),
        *(sa.Column(name, sa.String) for name in ("kind", "queue", "saved_blob", "output_blob")),
        sa.Column("spec", sa.JSON),
        sa.Column("lease_until", sa.Double),
        sa.PrimaryKeyConstraint("id", name="pk_parts"),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], "fk_parts_job_id", ondelete="CASCADE"),
    )
    op.create_index("ix_parts_turns", "parts", ["job_id", "state", "need", "position"])
    op.create_index("ix_parts_lease_until", "parts", ["lease_until"])
    active = "state IN ('queued', 'running')"
    op.execute(
        "INSERT INTO parts (id, job_id, state, position, need) "
        "SELECT id, id, 'queued', 0, CASE WHEN needs_gpu THEN 2 ELSE 0 END "
        f"FROM jobs WHERE {active}"
    )
    op.execute(f"UPDATE jobs SET progress = 0, spent = 0, planned = 1 WHERE {active}")


def _count_truths() -> None:
    size = "length(CAST(truth AS TEXT))"
    op.execute(f"UPDATE jobs SET stored_bytes = stored_bytes + {size} WHERE truth IS NOT NULL")
    op.execute(
        "UPDATE users SET stored_bytes = stored_bytes + "
        f"(SELECT coalesce(sum({size}), 0) FROM jobs WHERE jobs.user_id = users.id)"
    )
