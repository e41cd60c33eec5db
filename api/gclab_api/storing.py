"""Storing what a parser has read as a dataset, and describing one."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import accumulate
from typing import Any

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from gclab_api.arrivals import unless_abandoned
from gclab_api.context import Caller
from gclab_store import datasets, owned
from gclab_store.blobs import Folder
from gclab_store.tables import Dataset


class DatasetOut(BaseModel):
    id: str
    name: str
    tags: list[str]
    channels: list[str]
    n_trials: int
    n_samples: int
    sampling_rate: float | None
    dates: list[str] | None = Field(default=None, description="The first day and the last")
    trial_length: int = Field(description="In samples: the median, where they differ")
    labels: list[str] = []
    events: dict[str, int] = {}
    event_lengths: dict[str, int] = Field(description="The same, of the events that last")
    text_columns: list[str] = Field(default=[], description="The setting categories can name them")
    design: str | None = Field(default=None, description="Of a study, in words")
    unit: str = Field(description="What `subjects` lists: each is a subject, or a recording")
    subjects: list[dict[str, Any]] = []
    notes: list[str]
    options: dict[str, Any]
    created_at: datetime
    owner: str
    shared: bool
    joined: bool
    stored_bytes: int

    @classmethod
    def of(cls, dataset: Dataset) -> "DatasetOut":
        outline = dataset.outline
        lengths = {name: _median(it) for name, it in outline.get("durations", {}).items() if it}
        return cls.model_validate(
            vars(dataset)
            | {"trial_length": outline["trial_length"], "event_lengths": lengths}
            | {"unit": "subject" if outline.get("named", True) else "recording"}
            | dataset.description
            | {"tags": dataset.tags}
            | {"owner": dataset.user.name, "joined": dataset.upload_blob is None}
        )


def _median(counted: list[list[int]]) -> int:
    """Of rising (length, how many)."""
    so_far = [*accumulate(count for _, count in counted)]
    return next(it[0] for it, count in zip(counted, so_far, strict=True) if 2 * count >= so_far[-1])


async def find(call: Caller, dataset_id: str, own: bool = False) -> Dataset:
    return await run_in_threadpool(owned.get, call.store, Dataset, call.user_id, dataset_id, own)


@contextmanager
def unless_deleted(call: Caller, dataset_ids: list[str]) -> Iterator[None]:
    """A file that went because its dataset was deleted meanwhile is a 404, not a failure."""
    try:
        yield
    except FileNotFoundError:
        datasets.stored(call.store, call.user_id, dataset_ids)
        raise


async def add(
    call: Caller, request: Request, folder: Folder, order: dict[str, Any], **columns: Any
) -> DatasetOut:
    parsing = request.app.state.parsers.parse(call.user_id, order, folder)
    parsed = await unless_abandoned(request, parsing)
    dataset = Dataset(id=folder.path.name, user_id=call.user_id, **columns, **parsed)
    return DatasetOut.of(await run_in_threadpool(datasets.add, call.store, dataset))
