"""Connections, transactions and migrations, on SQLite or PostgreSQL."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from alembic import command
from alembic.config import Config as AlembicConfig
from alembic.util import CommandError
from sqlalchemy import URL, Connection, create_engine, event, exc, text
from sqlalchemy.orm import Session

import gclab_migrations
from gccore.base import GclabError

BUSY_SECONDS = 60
# PostgreSQL ends a silent transaction after this, or it would hold up all others.
FROZEN_SECONDS = 5
POSTGRESQL = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 30_000,
}
WRITE_LOCK = int.from_bytes(b"gclab")

# What an outage, a busy database or a full disk raises. The same call may work later.
OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)


class Database:
    def __init__(self, url: URL) -> None:
        self.embedded = url.get_backend_name() == "sqlite"
        self.engine = create_engine(
            url,
            connect_args={"timeout": BUSY_SECONDS} if self.embedded else POSTGRESQL,
            pool_pre_ping=not self.embedded,
            pool_timeout=BUSY_SECONDS,
            hide_parameters=True,
        )
        event.listen(
            self.engine, "connect", _set_up_sqlite if self.embedded else _set_up_postgresql
        )
        if self.embedded:
            event.listen(self.engine, "begin", _begin_sqlite)
        self._writer = self.engine.execution_options(writes=True)

    @contextmanager
    def read(self) -> Iterator[Session]:
        with Session(self.engine) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction that holds the one write lock from its start, so what it reads stays true.

        Writes are few and short. One lock gives both databases the same behaviour, and no deadlock.
        """
        with Session(self._writer, expire_on_commit=False) as session, session.begin():
            session.connection()
            if not self.embedded:
                session.execute(text(f"SELECT pg_advisory_xact_lock({WRITE_LOCK})"))
            yield session

    def now(self, session: Session) -> float:
        """The database's clock, since those of the workers' machines may disagree."""
        if self.embedded:
            return time.time()
        return float(session.scalars(text("SELECT extract(epoch FROM clock_timestamp())")).one())

    def migrate(self, revision: str = "head") -> None:
        config = AlembicConfig()
        config.set_main_option("script_location", gclab_migrations.__path__[0].replace("%", "%%"))
        with self.write() as session:
            if not self.embedded:
                session.execute(text("SET LOCAL idle_in_transaction_session_timeout = 0"))
            config.attributes["connection"] = session.connection()
            try:
                command.upgrade(config, revision)
            except CommandError as error:
                raise GclabError(
                    f"The database was written by a newer gclab. Upgrade this one. ({error})"
                ) from None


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
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")
    # SQLite's own knows the case of ASCII letters alone.
    connection.create_function("lower", 1, lambda text: text and text.lower(), deterministic=True)


def _begin_sqlite(connection: Connection) -> None:
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")


def _set_up_postgresql(connection: Any, _record: Any) -> None:
    connection.execute(f"SET idle_in_transaction_session_timeout = '{FROZEN_SECONDS}s'")
    # At a stricter level, a transaction would see the rows as they were before it got the lock.
    connection.execute("SET default_transaction_isolation = 'read committed'")
    connection.commit()
