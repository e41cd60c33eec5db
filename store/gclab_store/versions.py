"""Two versions must not share a job, since a part means what the code that planned it meant.

The service's version is that of the API that started last. A worker of any other takes no parts.
"""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, func, select

import gccore
from gclab_store import parts
from gclab_store.database import locked
from gclab_store.store import Store
from gclab_store.tables import Fact, Job

_NAME = "version"
_SERVICES = select(Fact.value).filter_by(name=_NAME)


@cache
def own() -> str:
    """The release and a hash of the code, since two clones of one release may differ too."""
    digest = hashlib.sha256()
    for package in (Path(gccore.__file__).parent, Path(__file__).parent):
        for path in sorted([*package.rglob("*.py"), *package.rglob("*.npz")]):
            digest.update(path.read_bytes())
    return f"{gccore.__version__}+{digest.hexdigest()[:8]}"


def of_service(store: Store) -> str | None:
    """None until an API has started."""
    with store.database.read() as session:
        return session.scalar(_SERVICES)


def agrees(version: Any) -> ColumnElement[bool]:
    return func.coalesce(_SERVICES.scalar_subquery(), version) == version  # type: ignore[no-any-return]


def announce(store: Store) -> None:
    """Make this version the service's. Jobs that another had begun start again."""
    with store.database.write(alone=True) as session:
        if session.scalar(_SERVICES) == own():
            return
        session.merge(Fact(name=_NAME, value=own()))
        begun = locked(Job, Job.finished_at.is_(None), Job.started_at.is_not(None))
        for job in session.scalars(begun).all():
            job.spent = 0
            parts.start(session, job)
