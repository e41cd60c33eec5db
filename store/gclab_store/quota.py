"""How much of its owner's storage a dataset or a job takes.

A user's `stored_bytes` is the sum of their rows'. Both change here, under the user's lock, and
grow only within the quota.
"""

import json

from sqlalchemy.orm import Session

from gclab_store import users
from gclab_store.config import Config
from gclab_store.tables import Owned
from gclab_store.text import texts_of


def row_bytes(row: Owned) -> int:
    """What it takes in the database: its names, settings, truth, description and the like."""
    return len(json.dumps(texts_of(row)))


def take(session: Session, config: Config, row: Owned, size: int, what: str = "This") -> None:
    """Let the row have at least so many bytes, or refuse. `what` begins the refusal."""
    if (more := size - row.stored_bytes) > 0:
        user = users.lock(session, row.user_id)
        users.require_room(user, config, more, what=what)
        user.stored_bytes, row.stored_bytes = user.stored_bytes + more, size


def give_back(session: Session, row: Owned, size: int) -> None:
    """Let the row have at most so many bytes."""
    if (spare := row.stored_bytes - size) > 0:
        users.lock(session, row.user_id).stored_bytes -= spare
        row.stored_bytes = size
