"""The upload of a study, which comes a recording at a time and is then joined.

Each recording is stored as a dataset that belongs to the upload, and is called a piece. Its sender
may be killed at any moment, so pieces are never listed, and `datasets.free_deleted` frees those of
an upload that has fallen silent.
"""

from sqlalchemy import delete, exists, select, update
from sqlalchemy.orm import Session

from gccore.base import InputError
from gclab_store import users
from gclab_store.errors import NotFoundError, TooLargeError
from gclab_store.store import Store
from gclab_store.tables import Dataset, Hold, Upload, User, is_id

SILENT_SECONDS = 15 * 60  # longer than the ten minutes for which a client outlasts an outage
BYTES_PER_VALUE = 8


def begin(store: Store, user_id: str, size: int) -> str:
    """Refused if the user has no room for files of that many bytes. Returns the upload's id."""
    with store.database.write() as session:
        user = users.lock(session, user_id)
        try:
            users.require_room(user, store.config, size)
        except TooLargeError as error:
            others = session.scalar(select(exists().where(Upload.user_id == user_id)))
            hint = " An upload that was cut off frees its room within half an hour." * bool(others)
            raise TooLargeError(f"The files have {size:,} bytes in all. {error}{hint}") from None
        session.add(upload := Upload(user_id=user_id, heard_at=store.database.now(session)))
        session.flush()
        return upload.id


def keep_alive(store: Store, user_id: str, upload_id: str) -> None:
    """A piece is about to arrive. Refused if the upload is over."""
    with store.database.write() as session:
        users.lock(session, user_id)
        _find(session, user_id, upload_id).heard_at = store.database.now(session)


def count_piece(store: Store, session: Session, user: User, piece: Dataset) -> None:
    """Refuse the piece that takes the study past a limit, so that the rest need not be sent.

    The user must be locked. Their quota must also hold the dataset that the join will make.
    """
    upload = _find(session, user.id, str(piece.upload_id))
    upload.heard_at = store.database.now(session)
    values = piece.description["n_samples"] * len(piece.description["channels"])
    upload.n_values += values
    try:
        store.config.limits.check_study(upload.n_values)
    except InputError as error:  # as a 422, it would be taken for a fault of this one file
        raise TooLargeError(f"{error} Keep fewer channels or recordings.") from None
    file = (store.incoming_folder(piece.id).path / str(piece.upload_blob)).stat().st_size
    joined = round((BYTES_PER_VALUE + file / values) * upload.n_values)  # it keeps the files too
    users.require_room(user, store.config, piece.stored_bytes + joined)


def end(store: Store, user_id: str, upload_id: str) -> None:
    """Its pieces are then left to `discard_abandoned`."""
    with store.database.write() as session:
        users.lock(session, user_id)
        session.delete(_find(session, user_id, upload_id))


def discard_abandoned(store: Store) -> None:
    """End the silent uploads, and mark as deleted the pieces of every upload that has ended."""
    with store.database.read() as session:
        now = store.database.now(session)
        # One large file can take longer to arrive than an upload may be silent.
        arriving = exists().where(Hold.user_id == Upload.user_id, Hold.until > now)
        silent = (Upload.heard_at < now - SILENT_SECONDS) & ~arriving
        ended = ~exists().where(Upload.id == Dataset.upload_id, ~silent)
        abandoned = Dataset.upload_id.is_not(None) & ~Dataset.deleted & ended
        if not session.scalar(select(exists().where(silent) | exists().where(abandoned))):
            return
    with store.database.write() as session:
        session.execute(update(Dataset).where(abandoned).values(deleted=True, idempotency_key=None))
        session.execute(delete(Upload).where(silent))


def _find(session: Session, user_id: str, upload_id: str) -> Upload:
    upload = session.get(Upload, upload_id) if is_id(upload_id) else None
    if upload is None or upload.user_id != user_id:
        raise NotFoundError(
            f"There is no upload {upload_id[:40]!r}. One ends when nothing has come for "
            f"{SILENT_SECONDS // 60} minutes. Send the files again."
        )
    return upload
