"""One installation: its database and its files."""

import logging
import time
from contextlib import suppress

from sqlalchemy import URL, make_url, select

from gccore.base import GclabError
from gclab_store.blobs import Folder
from gclab_store.config import Config
from gclab_store.database import OUTAGES, Database, cause
from gclab_store.tables import ACTIVE, Job

ABANDONED_SECONDS = 24 * 3600
# PostgreSQL's driver gives a failed connection no code, only these words.
PASSING = (
    "Connection refused",
    "the database system is",
    "closed the connection",
    "timeout expired",
)

log = logging.getLogger(__name__)


class Store:
    def __init__(self, config: Config, patience: float = 0) -> None:
        """patience is how many seconds to wait for a database that is not up yet."""
        self.config = config
        config.data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        # Private even in a folder that the user made and left open to others.
        self.files = config.files
        self.files.mkdir(exist_ok=True, mode=0o700)
        self.database = Database(self._database_url())
        self._migrate(time.monotonic() + patience)

    def incoming_folder(self, dataset_id: str) -> Folder:
        """Holds a dataset while it is uploaded and read."""
        return Folder(self.files / "incoming" / dataset_id)

    def dataset_folder(self, dataset_id: str) -> Folder:
        return Folder(self.files / "datasets" / dataset_id)

    def job_folder(self, job_id: str) -> Folder:
        """Holds the outputs of a job's parts while it is active."""
        return Folder(self.files / "jobs" / job_id)

    def remove_abandoned(self) -> None:
        """Free what a crash left behind: the folders of ended jobs, and half-read uploads."""
        with self.database.read() as session:
            active = set(session.scalars(select(Job.id).where(Job.state.in_(ACTIVE))))
        ended = [path for path in self.files.glob("jobs/*") if path.name not in active]
        for path in [*ended, *self.files.glob("incoming/*")]:
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                    Folder(path).remove()

    def close(self) -> None:
        self.database.engine.dispose()

    def _database_url(self) -> URL:
        if self.config.database_url:
            return make_url(self.config.database_url.get_secret_value())
        path = self.config.data_dir / "gclab.db"
        if not path.exists() and self.config.moved_file.exists():
            raise GclabError(
                f"The database of {self.config.data_dir} was moved to PostgreSQL. Set "
                "GCLAB_DATABASE_URL and GCLAB_BROKER_URL."
            )
        if not path.exists():  # closing an open SQLite file would drop this process's locks
            path.touch(mode=0o600)
        return URL.create("sqlite", database=str(path))

    def _migrate(self, deadline: float) -> None:
        said = None
        while True:
            try:
                return self.database.migrate()
            except OUTAGES as error:
                why = cause(error)
                if time.monotonic() > deadline or not any(words in why for words in PASSING):
                    raise GclabError(f"The database cannot be used: {why}") from None
                if why != said:
                    log.warning("Waiting for the database: %s", said := why)
                time.sleep(0.5)
