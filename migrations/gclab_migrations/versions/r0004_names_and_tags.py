"""Jobs and datasets have tags and a name that can change. A dataset keeps its file's name apart."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for table in ("jobs", "datasets"):
        op.add_column(table, sa.Column("tag_lines", sa.String, nullable=False, server_default=""))
    op.add_column("jobs", sa.Column("name", sa.String))
    op.add_column("datasets", sa.Column("filename", sa.String))
    op.execute("UPDATE datasets SET filename = name WHERE upload_blob IS NOT NULL")
