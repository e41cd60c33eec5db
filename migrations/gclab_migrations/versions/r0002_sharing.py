"""Admins, quotas, sharing, idempotency, turns, workers and totals. Unfinished jobs start again."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _add(table: str, name: str, kind: Any, default: Any = None) -> None:
    """In place: SQLite's way of rebuilding a table would delete the rows that refer to it."""
    op.add_column(table, sa.Column(name, kind, nullable=default is None, server_default=default))


def upgrade() -> None:
    _add("users", "admin", sa.Boolean, sa.false())
    _add("users", "stored_bytes", sa.BigInteger, "0")
    _add("users", "quota_bytes", sa.BigInteger)
    _add("users", "quota_jobs", sa.Integer)
    _add("users", "served", sa.Double, "0")
    _add("tokens", "label", sa.String)
    for table in ("datasets", "jobs"):
        _add(table, "stored_bytes", sa.BigInteger, "0")
        _add(table, "idempotency_key", sa.String)
        op.create_index(
            f"ix_{table}_user_id_idempotency_key",
            table,
            ["user_id", "idempotency_key"],
            unique=True,
        )
    _add("datasets", "shared", sa.Boolean, sa.false())
    _add("datasets", "deleted", sa.Boolean, sa.false())
    op.create_index("ix_datasets_deleted", "datasets", ["deleted"])
    _add("jobs", "needs_gpu", sa.Boolean, sa.false())
    _add("jobs", "time_limit", sa.Double, "86400")
    _add("jobs", "spent", sa.Double, "0")
    _add("jobs", "round", sa.Integer, "0")
    op.drop_index("ix_jobs_state", "jobs")
    op.create_index("ix_jobs_state_user_id", "jobs", ["state", "user_id"])
    op.drop_column("parts", "sent_at")
    _add("parts", "lapses", sa.Integer, "0")
    _add("parts", "renewed_at", sa.Double, "0")
    op.create_table(
        "workers",
        sa.Column("id", sa.String, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("device", sa.String, nullable=False),
        sa.Column("busy", sa.Boolean, nullable=False),
        sa.Column("alive_until", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_workers"),
    )
    op.create_table(
        "totals",
        sa.Column("name", sa.String, nullable=False),
        sa.Column("value", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_totals"),
    )
    op.execute("UPDATE users SET admin = TRUE WHERE name = 'admin'")
    op.execute("DELETE FROM parts WHERE position > 0")
    op.execute("UPDATE parts SET state = 'queued'")
