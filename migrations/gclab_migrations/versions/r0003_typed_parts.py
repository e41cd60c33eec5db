"""A job keeps the limit on its lag. Parts have a new form, so unfinished jobs start again."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("lag_limit", sa.Integer, nullable=False, server_default="200"))
    # A job's first part is the one that plans it.
    op.execute("DELETE FROM parts WHERE position > 0")
    op.execute("UPDATE parts SET state = 'queued'")
    op.execute("UPDATE jobs SET progress = 0, spent = 0 WHERE state IN ('queued', 'running')")
