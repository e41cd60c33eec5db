"""Moving a service from SQLite to PostgreSQL. Its data folder stays where it is."""

import fcntl
from contextlib import ExitStack, closing

from sqlalchemy import func, insert, select, text

from gccore.base import GclabError
from gclab_store.config import Config
from gclab_store.database import OUTAGES, cause
from gclab_store.store import Store
from gclab_store.tables import Base, Dataset, Job, ResultPiece

MOST_ROWS, MOST_LARGE_ROWS = 1000, 16  # at a time
LARGE = (Job.__table__, ResultPiece.__table__)  # a row may hold a truth, or a piece of a result
PASSING = ("workers", "holds")  # tables about processes, of which none is running


def move(config: Config) -> dict[str, int]:
    """Copy every table in one transaction, and set the old file aside. Returns the rows of each."""
    path = config.data_dir / "gclab.db"
    if not config.database_url:
        raise GclabError("Set GCLAB_DATABASE_URL to the empty PostgreSQL database to move to.")
    if not path.exists() and config.moved_file.exists():
        raise GclabError("The database has been moved already.")
    if not path.exists():
        raise GclabError(f"There is no gclab.db in {config.data_dir}. Set GCLAB_DATA_DIR.")
    with ExitStack() as stack:
        old = stack.enter_context(closing(Store(config.model_copy(update={"database_url": None}))))
        _require_stopped(stack, old)
        new = stack.enter_context(closing(Store(config)))
        try:
            counts = _copy(old, new)
        except OUTAGES as error:
            raise GclabError(f"Nothing was moved: {cause(error)}") from None
    # So a process that lacks the new address cannot go on with old rows, unnoticed.
    path.rename(config.moved_file)
    return counts


def _require_stopped(stack: ExitStack, old: Store) -> None:
    """SQLite removes its log when the last connection closes, so that tells of any other."""
    running = GclabError("The service is running. Stop every API and worker first.")
    lock = stack.enter_context((old.config.data_dir / "lock").open("w"))
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise running from None
    old.close()
    if (old.config.data_dir / "gclab.db-wal").exists():
        raise running


def _copy(old: Store, new: Store) -> dict[str, int]:
    tables = [table for table in Base.metadata.sorted_tables if table.name not in PASSING]
    counts = dict.fromkeys((table.name for table in tables), 0)
    with old.database.write() as source, new.database.write(alone=True) as target:
        target.execute(text("SET LOCAL idle_in_transaction_session_timeout = 0"))
        for owned in (Dataset, Job):
            if target.scalar(select(func.count()).select_from(owned)):
                raise GclabError("That PostgreSQL database is in use. Give an empty one.")
        for table in reversed(tables):  # a first start there has made an admin of its own
            target.execute(table.delete())
        for table in tables:
            most = MOST_LARGE_ROWS if table in LARGE else MOST_ROWS
            rows = source.execute(select(table).execution_options(yield_per=most))
            for some in rows.mappings().partitions():
                target.execute(insert(table), [*map(dict, some)])
                counts[table.name] += len(some)
    return counts
