"""Connections, transactions and migrations, on SQLite or PostgreSQL.

SQLite has one writer at a time. On PostgreSQL a write locks the rows that it relies on, always in
this order, so that no two can wait for each other: dataset, job, part, user, totals, worker. A
job's lock also covers which parts it has, and a user's covers their quotas.
"""

import math
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, TypeVar

from alembic import command
from alembic.config import Config as AlembicConfig
from alembic.util import CommandError
from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Select,
    create_engine,
    event,
    exc,
    select,
    text,
)
from sqlalchemy.orm import Session

import gclab_migrations
from gccore.base import GclabError, read_json

BUSY_SECONDS = 60
# PostgreSQL ends a silent transaction after this, so that its rows are freed.
FROZEN_SECONDS = 5
POSTGRESQL = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 30_000,
}
RARE_LOCK = int.from_bytes(b"gclab")

# What an outage, a busy database or a full disk raises. The same call may work later.
OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)
SHRINK_PAGES = 256  # at a time, since each step needs room for its log

Row = TypeVar("Row")


class Database:
    def __init__(self, url: URL) -> None:
        self.embedded = url.get_backend_name() == "sqlite"
        self.engine = create_engine(
            url,
            connect_args={"timeout": BUSY_SECONDS} if self.embedded else POSTGRESQL,
            pool_pre_ping=not self.embedded,
            pool_timeout=BUSY_SECONDS,
            hide_parameters=True,
            json_deserializer=read_json,
        )
        event.listen(
            self.engine, "connect", _set_up_sqlite if self.embedded else _set_up_postgresql
        )
        if self.embedded:
            event.listen(self.engine, "begin", _begin_sqlite)
        self.failed_at = -math.inf  # when it last did not answer, by time.monotonic
        event.listen(self.engine, "handle_error", self._note_failure)
        self._writer = self.engine.execution_options(writes=True)

    @contextmanager
    def read(self) -> Iterator[Session]:
        with Session(self.engine) as session:
            yield session

    @contextmanager
    def write(self, alone: bool = False) -> Iterator[Session]:
        """A transaction. Those that are `alone` take turns: rare ones, with no row yet to lock."""
        with Session(self._writer, expire_on_commit=False) as session, session.begin():
            session.connection()
            if alone and not self.embedded:
                session.execute(text(f"SELECT pg_advisory_xact_lock({RARE_LOCK})"))
            yield session

    def shrink(self) -> None:
        """Give SQLite's unused pages back to the disk, as far as there is room to."""
        if not self.embedded:
            return
        with closing(self.engine.raw_connection()) as pooled, suppress(sqlite3.OperationalError):
            connection: Any = pooled.driver_connection
            (unused,) = connection.execute("PRAGMA freelist_count").fetchone()
            (can_shrink,) = connection.execute("PRAGMA auto_vacuum").fetchone()
            step = f"PRAGMA incremental_vacuum({SHRINK_PAGES}); PRAGMA wal_checkpoint(TRUNCATE);"
            connection.executescript(step * (1 + bool(can_shrink) * unused // SHRINK_PAGES))

    def now(self, session: Session) -> float:
        """The database's clock, since those of the workers' machines may disagree."""
        if self.embedded:
            return time.time()
        clock = "SELECT extract(epoch FROM clock_timestamp())"
        return float(session.connection().exec_driver_sql(clock).scalar_one())

    def _note_failure(self, context: Any) -> None:
        if context.is_disconnect or isinstance(context.sqlalchemy_exception, OUTAGES):
            self.failed_at = time.monotonic()

    def migrate(self, revision: str = "head") -> None:
        config = AlembicConfig()
        config.set_main_option("script_location", gclab_migrations.__path__[0].replace("%", "%%"))
        with self.write(alone=True) as session:
            if not self.embedded:
                session.execute(text("SET LOCAL idle_in_transaction_session_timeout = 0"))
            config.attributes["connection"] = session.connection()
            try:
                command.upgrade(config, revision)
            except CommandError as error:
                raise GclabError(
                    f"The database was written by a newer gclab. Upgrade this one. ({error})"
                ) from None


def locked(table: type[Row], *conditions: ColumnElement[bool], skip: bool = False) -> Select[Row]:
    """The rows as they are now, held until the write ends. With `skip`, only the free ones."""
    # key_share makes it FOR NO KEY UPDATE, which lets other rows refer to these meanwhile.
    query = select(table).where(*conditions).execution_options(populate_existing=True)
    return query.with_for_update(of=table, key_share=True, skip_locked=skip)


def cause(error: Exception) -> str:
    """The driver's own words for an outage, in one line."""
    return str(getattr(error, "orig", error)).partition("\n")[0]


def is_full(error: Exception) -> bool:
    driver = getattr(error, "orig", None)
    full_disk = "53100"  # PostgreSQL's code
    return getattr(driver, "sqlstate", None) == full_disk or getattr(
        driver, "sqlite_errorname", None
    ) in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")


def _set_up_sqlite(connection: Any, _record: Any) -> None:
    connection.isolation_level = None  # or sqlite3 would begin late, and never before DDL
    if not connection.execute("PRAGMA page_count").fetchone()[0]:  # only a new file can take it
        connection.execute("PRAGMA auto_vacuum=INCREMENTAL")
    # Some builds overwrite what is deleted, which takes as much room again in the log.
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=FAST"):
        connection.execute(f"PRAGMA {pragma}")
    # SQLite's own knows the case of ASCII letters alone.
    connection.create_function("lower", 1, lambda text: text and text.lower(), deterministic=True)


def _begin_sqlite(connection: Connection) -> None:
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")


def _set_up_postgresql(connection: Any, _record: Any) -> None:
    connection.execute(f"SET idle_in_transaction_session_timeout = '{FROZEN_SECONDS}s'")
    # At a stricter level, a transaction would see the rows as they were before it got their locks.
    connection.execute("SET default_transaction_isolation = 'read committed'")
    connection.commit()
