"""The kinds of part have changed, and each names its module, so unfinished jobs start again."""

from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    active = "state IN ('queued', 'running')"
    op.execute("DELETE FROM parts")
    op.execute(
        "INSERT INTO parts (id, job_id, state, position, need) "
        "SELECT id, id, 'queued', 0, CASE WHEN needs_gpu THEN 2 ELSE 0 END "
        f"FROM jobs WHERE {active}"
    )
    op.execute(f"UPDATE jobs SET progress = 0, spent = 0, round = 0, planned = 1 WHERE {active}")
