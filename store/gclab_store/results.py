"""A result's files, which the database holds as compressed pieces."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import select

from gccore import Result
from gccore.report import EXPORTS, RESULT_FILE, Kind, Selection, Shown
from gclab_store import owned
from gclab_store.errors import ConflictError
from gclab_store.pieces import Spool, compressed, expanded
from gclab_store.store import Store
from gclab_store.tables import ACTIVE, Job, ResultPiece, State

STORED = [name for name, export in EXPORTS.items() if export.stored]
# A result that takes more pieces than this is stored a second time, for the page to open quickly.
PACKED, LARGE_PIECES = "result.packed", 8


def pack(result: Result) -> Iterator[tuple[str, bytes]]:
    """Each of the stored files, as (name, compressed piece)."""
    count = 0
    for name in STORED:
        for piece in compressed(EXPORTS[name].write(result, Selection())):
            count += name == RESULT_FILE
            yield name, piece
    if count > LARGE_PIECES:
        yield from ((PACKED, piece) for piece in compressed(result.packed_pieces()))


def quickest_to_load(store: Store, job_id: str) -> str:
    """The name of a stored file that holds the whole result."""
    query = select(ResultPiece.name).filter_by(job_id=job_id, name=PACKED).limit(1)
    with store.database.read() as session:
        return session.scalar(query) or RESULT_FILE


def summarise(result: Result) -> dict[str, Any]:
    """Findings are counted in each graph. Those of its bands count as predictors and leaders."""
    shown = Shown.each(result, Selection())
    return {
        "n_channels": len(result.channels),
        "n_edges": sum(len(graph.edges) for _, graph in result.graphs()),
        "n_predictors": sum(int(it.pairs[Kind.PREDICTOR].sum()) for it in shown),
        "n_leaders": sum(len(it.leaders) for it in shown),
        "n_differences": None if result.differences is None else len(result.differences),
        "seconds": result.provenance["seconds"],
    }


def require(store: Store, user_id: str, job_id: str) -> None:
    """Refuse unless the job is this user's, and has a result."""
    job = owned.get(store, Job, user_id, job_id)
    if job.state in ACTIVE:
        raise ConflictError(f"The job is {job.state}. Ask again when it has succeeded.")
    if job.state != State.SUCCEEDED:
        raise ConflictError(f"The job has no result: it is {job.state}. {job.error or ''}")


def stream(store: Store, user_id: str, job_id: str, name: str) -> Iterator[bytes]:
    """One of the stored files: refused at once, or else given whole."""
    return expanded(copy(store, user_id, job_id, name))


def copy(store: Store, user_id: str, job_id: str, name: str) -> Spool:
    """The compressed pieces of one of the stored files.

    One query copies them aside. So deleting the job cannot cut short a reply that has begun, and
    a slow reader holds no connection.
    """
    require(store, user_id, job_id)
    query = select(ResultPiece.data).filter_by(job_id=job_id, name=name)
    query = query.order_by(ResultPiece.position).execution_options(yield_per=4)
    spool = Spool(store.files)
    with store.database.read() as session:
        for piece in session.scalars(query):
            spool.add(piece)
    if not spool:  # even an empty file has a piece, so the job has just been deleted
        raise owned.missing(Job, job_id)
    return spool
