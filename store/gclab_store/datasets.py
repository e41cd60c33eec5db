"""Adding, sharing and deleting datasets, with their files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import case, exists, func, select
from sqlalchemy import delete as delete_rows

from gccore.base import GclabError
from gclab_store import disk, owned, quota, uploads, users
from gclab_store.blobs import Folder
from gclab_store.store import Store
from gclab_store.tables import ACTIVE, Dataset, Job, is_id, new_id
from gclab_store.text import require_unicode


@contextmanager
def new_folder(store: Store) -> Iterator[Folder]:
    """The folder of a dataset to be, named by its id. It is removed unless `add` takes it."""
    folder = store.incoming_folder(new_id())
    try:
        folder.create()
        yield folder
    finally:
        folder.remove()


def add(store: Store, dataset: Dataset) -> Dataset:
    """Store a dataset from its `new_folder`, or return the one that its idempotency key made."""
    folder = store.incoming_folder(dataset.id)
    require_unicode(dataset)
    dataset.stored_bytes = folder.size() + quota.row_bytes(dataset)
    with store.database.write() as session:
        user = users.lock(session, dataset.user_id)
        if earlier := owned.made_before(
            session, dataset, "filename", "options", "upload_blob", "description"
        ):
            return earlier
        dataset.user = user
        users.require_room(dataset.user, store.config, dataset.stored_bytes)
        if dataset.upload_id:
            uploads.count_piece(store, session, user, dataset)
        dataset.user.stored_bytes += dataset.stored_bytes
        session.add(dataset)
        session.flush()
        folder.move_to(store.dataset_folder(dataset.id))
    return dataset


def series_path(store: Store, dataset: Dataset) -> Path:
    return store.dataset_folder(dataset.id).path / dataset.series_blob


class Stored(NamedTuple):
    path: str  # of its series or study
    name: str  # its file's, or else its own
    values: int
    upload: str | None  # the path of that file, if there is one and it is the user's own
    options: dict[str, Any]


def stored(store: Store, user_id: str, dataset_ids: Sequence[str]) -> list[Stored]:
    """Each of them, in order. It is one query, however many there are."""
    name = func.coalesce(Dataset.filename, Dataset.name)
    upload = case((Dataset.user_id == user_id, Dataset.upload_blob))
    columns = Dataset.series_blob, name, Dataset.description, upload, Dataset.options
    query = select(Dataset.id, *columns).where(
        Dataset.id.in_({*filter(is_id, dataset_ids)}), Dataset.visible_to(user_id)
    )
    with store.database.read() as session:
        found = {
            dataset_id: Stored(
                str(store.dataset_folder(dataset_id).path / blob),
                name,
                about["n_samples"] * len(about["channels"]),
                file and str(store.dataset_folder(dataset_id).path / file),
                options,
            )
            for dataset_id, blob, name, about, file, options in session.execute(query)
        }
    for dataset_id in dataset_ids:
        if dataset_id not in found:
            raise owned.missing(Dataset, dataset_id)
    return [found[dataset_id] for dataset_id in dataset_ids]


@disk.frees_room
def delete(store: Store, user_id: str, dataset_id: str) -> None:
    """It is gone at once. Its files stay until its unfinished jobs end, and results for good."""
    with store.database.write() as session:
        dataset = owned.find(session, Dataset, user_id, dataset_id, own=True, lock=True)
        dataset.deleted, dataset.idempotency_key = True, None
    free_deleted(store)


@disk.frees_room
def delete_pieces(store: Store, user_id: str, upload_id: str) -> None:
    uploads.end(store, user_id, upload_id)
    free_deleted(store)


def free_deleted(store: Store) -> None:
    """Remove the files, then the row, so that a crash in between leaves nothing forgotten."""
    uploads.discard_abandoned(store)
    needed = exists().where(Job.dataset_id == Dataset.id, Job.state.in_(ACTIVE))
    with store.database.read() as session:
        spent = list(session.scalars(select(Dataset.id).where(Dataset.deleted, ~needed)))
    for dataset_id in spent:
        store.dataset_folder(dataset_id).remove()
        gone = (
            delete_rows(Dataset)
            .filter_by(id=dataset_id)
            .returning(Dataset.user_id, Dataset.stored_bytes)
        )
        with store.database.write() as session:
            for user_id, stored_bytes in session.execute(gone).all():
                users.lock(session, user_id).stored_bytes -= stored_bytes


def require_files(store: Store) -> None:
    """Refuse a data folder that has none of the database's newest datasets."""
    newest = select(Dataset).where(~Dataset.deleted).order_by(Dataset.created_at.desc()).limit(5)
    with store.database.read() as session:
        found = [series_path(store, dataset).exists() for dataset in session.scalars(newest)]
    if found and not any(found):
        raise GclabError(
            f"The database's datasets are not in {store.config.data_dir}. Every API and worker "
            "needs the same data folder: set GCLAB_DATA_DIR."
        )
