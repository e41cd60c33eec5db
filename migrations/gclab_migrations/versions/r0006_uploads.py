"""The recordings of a study belong to an upload until they are joined."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "uploads",
        sa.Column("id", sa.String, nullable=False),
        sa.Column("user_id", sa.String, nullable=False),
        sa.Column("n_values", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("heard_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_uploads"),
    )
    op.add_column("datasets", sa.Column("upload_id", sa.String))
    op.create_index("ix_datasets_upload_id", "datasets", ["upload_id"])
