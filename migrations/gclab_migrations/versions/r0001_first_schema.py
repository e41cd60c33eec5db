"""Users, tokens, datasets, jobs, parts and results."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _refers(table: str, column: str, to: str, ondelete: str | None = None) -> sa.Constraint:
    name = f"fk_{table}_{column}"
    return sa.ForeignKeyConstraint([column], [f"{to}.id"], name=name, ondelete=ondelete)


def upgrade() -> None:
    op.create_table(
        "users",
        sa.Column("id", sa.String, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_users"),
        sa.Index("ix_users_name", "name", unique=True),
    )
    op.create_table(
        "tokens",
        sa.Column("sha256", sa.String, nullable=False),
        sa.Column("user_id", sa.String, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("sha256", name="pk_tokens"),
        _refers("tokens", "user_id", "users"),
    )
    op.create_table(
        "datasets",
        sa.Column("id", sa.String, nullable=False),
        sa.Column("user_id", sa.String, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("upload_blob", sa.String),
        sa.Column("series_blob", sa.String, nullable=False),
        sa.Column("options", sa.JSON, nullable=False),
        sa.Column("description", sa.JSON, nullable=False),
        sa.Column("outline", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_datasets"),
        _refers("datasets", "user_id", "users"),
        sa.Index("ix_datasets_user_id_created_at", "user_id", "created_at"),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.String, nullable=False),
        sa.Column("user_id", sa.String, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("dataset_id", sa.String),
        sa.Column("dataset_name", sa.String, nullable=False),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.Column("truth", sa.JSON),
        sa.Column("state", sa.String(16), nullable=False),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("error", sa.String),
        sa.Column("summary", sa.JSON),
        sa.Column("started_at", sa.Double),
        sa.Column("finished_at", sa.Double),
        sa.PrimaryKeyConstraint("id", name="pk_jobs"),
        _refers("jobs", "user_id", "users"),
        _refers("jobs", "dataset_id", "datasets", "SET NULL"),
        sa.Index("ix_jobs_user_id_created_at", "user_id", "created_at"),
        sa.Index("ix_jobs_dataset_id", "dataset_id"),
        sa.Index("ix_jobs_state", "state"),
    )
    op.create_table(
        "parts",
        sa.Column("id", sa.String, nullable=False),
        sa.Column("job_id", sa.String, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("spec", sa.JSON),
        sa.Column("share", sa.Double, nullable=False),
        sa.Column("state", sa.String(16), nullable=False),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("crashes", sa.Integer, nullable=False),
        sa.Column("sent_at", sa.Double),
        sa.Column("lease_until", sa.Double),
        sa.Column("output_blob", sa.String),
        sa.PrimaryKeyConstraint("id", name="pk_parts"),
        _refers("parts", "job_id", "jobs", "CASCADE"),
        sa.Index("ix_parts_job_id", "job_id"),
        sa.Index("ix_parts_state", "state"),
    )
    op.create_table(
        "result_pieces",
        sa.Column("job_id", sa.String, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("job_id", "name", "position", name="pk_result_pieces"),
        _refers("result_pieces", "job_id", "jobs", "CASCADE"),
    )
