"""One data folder: its database and its files."""

import time
from contextlib import suppress

from sqlalchemy import select

from gclab_store.blobs import Folder
from gclab_store.config import Config
from gclab_store.database import Database
from gclab_store.tables import ACTIVE, Job

ABANDONED_SECONDS = 24 * 3600


class Store:
    def __init__(self, config: Config) -> None:
        self.config = config
        config.data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        # Private even in a folder that the user made and left open to others.
        self.files = config.data_dir / "files"
        self.files.mkdir(exist_ok=True, mode=0o700)
        database = config.data_dir / "gclab.db"
        if not database.exists():  # closing an open SQLite file would drop this process's locks
            database.touch(mode=0o600)
        self.database = Database(database)
        self.database.migrate()

    def dataset_folder(self, dataset_id: str) -> Folder:
        return Folder(self.files / "datasets" / dataset_id)

    def job_folder(self, job_id: str) -> Folder:
        """Holds the outputs of a job's parts while it is active."""
        return Folder(self.files / "jobs" / job_id)

    def remove_abandoned(self) -> None:
        """Free what a crash left behind: the folders of ended jobs, and half-written uploads."""
        with self.database.read() as session:
            active = set(session.scalars(select(Job.id).where(Job.state.in_(ACTIVE))))
        ended = [path for path in self.files.glob("jobs/*") if path.name not in active]
        for path in [*ended, *self.files.glob("datasets/*/draft-*")]:
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                    Folder(path).remove() if path.is_dir() else path.unlink()

    def close(self) -> None:
        self.database.engine.dispose()
