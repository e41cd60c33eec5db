"""Adding and deleting datasets, with their files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import select

from gclab_store import owned
from gclab_store.blobs import Folder
from gclab_store.errors import ConflictError
from gclab_store.store import Store
from gclab_store.tables import ACTIVE, Dataset, Job, new_id


@contextmanager
def new_folder(store: Store) -> Iterator[Folder]:
    """The folder of a dataset to be, named by its id. It is removed if the dataset is refused."""
    folder = store.dataset_folder(new_id())
    try:
        folder.create()
        yield folder
    except Exception:
        folder.remove()
        raise


def add(store: Store, dataset: Dataset) -> Dataset:
    with store.database.write() as session:
        session.add(dataset)
    return dataset


def series_path(store: Store, dataset: Dataset) -> Path:
    return store.dataset_folder(dataset.id).path / dataset.series_blob


def delete(store: Store, user_id: str, dataset_id: str) -> None:
    """Its finished jobs keep their results."""
    with store.database.write() as session:
        dataset = owned.find(session, Dataset, user_id, dataset_id)
        active = select(Job.id).where(Job.dataset_id == dataset_id, Job.state.in_(ACTIVE))
        if job_id := session.scalar(active.limit(1)):
            raise ConflictError(f"Job {job_id} still needs this dataset. Wait, or cancel it.")
        session.delete(dataset)
    store.dataset_folder(dataset_id).remove()
