"""A result's files as compressed pieces, so that neither side holds a large one whole."""

import zlib
from collections.abc import Iterator
from typing import Any

from sqlalchemy import select

from gccore.export import EXPORTS
from gccore.focus import Focus
from gccore.result import Result
from gclab_store import owned
from gclab_store.errors import ConflictError
from gclab_store.store import Store
from gclab_store.tables import ACTIVE, Job, ResultPiece, State

PIECE_BYTES = 1 << 20
STORED = [name for name, export in EXPORTS.items() if export.stored]


def pack(result: Result) -> Iterator[tuple[str, bytes]]:
    """Each of the stored files, as (name, compressed piece)."""
    for name in STORED:
        waiting = bytearray()
        for data in EXPORTS[name].write(result, Focus()):
            waiting += data
            while len(waiting) > PIECE_BYTES:
                yield name, zlib.compress(waiting[:PIECE_BYTES], 1)
                del waiting[:PIECE_BYTES]
        yield name, zlib.compress(waiting, 1)


def summarise(result: Result) -> dict[str, Any]:
    return {
        "n_channels": len(result.channels),
        "n_edges": sum(len(graph["edges"]) for _, graph in result.graphs()),
        "seconds": result.provenance["seconds"],
    }


def stream(store: Store, user_id: str, job_id: str, name: str) -> Iterator[bytes]:
    """One of the stored files. A refusal is raised at once, not at the first piece."""
    with store.database.read() as session:
        job = owned.find(session, Job, user_id, job_id)
        if job.state in ACTIVE:
            raise ConflictError(f"The job is {job.state}. Ask again when it has succeeded.")
        if job.state != State.SUCCEEDED:
            raise ConflictError(f"The job has no result: it is {job.state}. {job.error or ''}")
        query = select(ResultPiece.position).filter_by(job_id=job_id, name=name)
        positions = sorted(session.scalars(query))

    def piece(position: int) -> bytes:
        with store.database.read() as session:  # a slow reader holds no connection
            return zlib.decompress(session.get_one(ResultPiece, (job_id, name, position)).data)

    return map(piece, positions)
