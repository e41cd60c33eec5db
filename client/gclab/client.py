"""The HTTP API from Python."""

import json
import logging
import math
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from gccore import Result, Settings
from gccore.analysis import find_model
from gccore.base import GclabError, InputError
from gccore.readers import ReadOptions, as_file, as_truth, recordings
from gclab.connection import Connection, ServiceError

Json = dict[str, Any]

UNAUTHORISED, UNPROCESSABLE, QUEUE_FULL = 401, 422, 429
LONGEST_POLL_SECONDS = 0.5
STALLED_SECONDS = 5  # less may be a worker that is starting

log = logging.getLogger(__name__)


class Client:
    """With no arguments: GCLAB_URL and GCLAB_TOKEN, or else the service of the data folder.

    Once the service has answered, a request is tried again through `patience` seconds of outage.
    """

    def __init__(
        self, url: str | None = None, token: str | None = None, patience: float = 600
    ) -> None:
        self._connection = Connection(url, token, patience)
        self.url = self._connection.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.http.close()

    def fit(
        self,
        data: Any,
        *,
        labels: Any = None,
        truth: Any = None,
        read: Mapping[str, Any] | None = None,
        progress: Callable[[float], None] = lambda done: None,
        **settings: Any,
    ) -> Result:
        """Upload, queue a fit and wait for it. The arguments are those of `gccore.fit`."""
        find_model(Settings.parse(settings).model)  # refuse a slip before the upload, not after
        known = as_truth(truth)
        job = self.submit(self.upload(data, read, labels)["id"], truth=known, **settings)
        return self.wait(job["id"], progress)

    def upload(
        self,
        data: Any,
        read: Mapping[str, Any] | None = None,
        labels: Any = None,
        idempotency_key: str | None = None,
    ) -> Json:
        """A path, an array, a frame or an MNE object as a dataset; a list of them as its trials."""
        options = ReadOptions.parse(read)
        pieces: list[Json] = []
        several = len(given := recordings(data, labels)) > 1
        try:
            for recording in given:
                pieces.append(
                    self._upload_one(recording, options, None if several else idempotency_key)
                )
            if not several:
                return pieces[0]
            names = None if labels is None else [*map(str, labels)]
            body = {"ids": [piece["id"] for piece in pieces], "labels": names}
            return self._json("POST", "datasets/join", json=body, key=idempotency_key)
        finally:
            for piece in pieces if several else ():
                with suppress(ServiceError):
                    self.delete_dataset(piece["id"])

    def submit(
        self,
        dataset_id: str,
        *,
        truth: Any = None,
        time_limit: float | None = None,
        idempotency_key: str | None = None,
        **settings: Any,
    ) -> Json:
        """Queue a fit. With the same dataset and key, it returns the job that is there already."""
        if time_limit is not None and not 0 < time_limit < math.inf:
            raise InputError("time_limit must be a number of seconds above 0.")
        known = as_truth(truth)
        body = {
            "dataset_id": dataset_id,
            "settings": Settings.parse(settings).model_dump(mode="json", exclude_unset=True),
            "truth": known and known.model_dump(),
            "time_limit": time_limit,
        }
        return self._json("POST", "jobs", json=body, key=idempotency_key)

    def submit_many(self, requests: Iterable[Mapping[str, Any]]) -> list[Json | GclabError]:
        """Each request holds the keywords of `submit`. At the quota, it waits for earlier ones.

        One that is refused gives its error in place of a job, and the rest go on.
        """
        jobs: list[Json | GclabError] = []
        unfinished: deque[str] = deque()
        for request in requests:
            while True:
                try:
                    jobs.append(job := self.submit(**request))
                    unfinished.append(job["id"])
                except GclabError as error:
                    status = getattr(error, "status", UNPROCESSABLE)
                    if status == QUEUE_FULL and unfinished:
                        self._await_end(unfinished.popleft())
                        continue
                    if status in (None, UNAUTHORISED):  # no later one would get through either
                        raise
                    log.warning("Request %d was refused: %s", len(jobs) + 1, error)
                    jobs.append(error)
                break
        return jobs

    def gather(self, jobs: Iterable[str | Json | GclabError]) -> list[Result | GclabError]:
        """Wait for them all. One that fails gives its error in place of a result."""

        def outcome(given: str | Json) -> Result | GclabError:
            job = self._await_end(given if isinstance(given, str) else given["id"])
            return _failure(job) or self.result(job["id"])

        return [job if isinstance(job, GclabError) else outcome(job) for job in jobs]

    def wait(
        self,
        job_id: str,
        progress: Callable[[float], None] = lambda done: None,
        stalled: Callable[[str], None] = log.warning,
    ) -> Result:
        """`stalled` is told if no worker that could run the job is alive."""
        if failure := _failure(self._await_end(job_id, progress, stalled)):
            raise failure
        progress(1.0)
        return self.result(job_id)

    def job(self, job_id: str) -> Json:
        return self._json("GET", _path("jobs", job_id))

    def jobs(self) -> Iterator[Json]:
        """From the newest."""
        return self._items("jobs")

    def datasets(self) -> Iterator[Json]:
        return self._items("datasets")

    def result(self, job_id: str) -> Result:
        return Result.from_dict(self._json("GET", _path("jobs", job_id, "result")))

    def file(self, job_id: str, name: str, **selection: Any) -> bytes:
        """The keywords are fdr, window, state, source and target."""
        return self._connection.request(
            "GET", _path("jobs", job_id, "files", name), params=selection
        ).content

    def cancel(self, job_id: str) -> Json:
        return self._json("POST", _path("jobs", job_id, "cancel"))

    def delete_job(self, job_id: str) -> None:
        self._connection.request("DELETE", _path("jobs", job_id))

    def delete_dataset(self, dataset_id: str) -> None:
        self._connection.request("DELETE", _path("datasets", dataset_id))

    def share(self, dataset_id: str, shared: bool = True) -> Json:
        """With every user of the service."""
        return self._json("PATCH", _path("datasets", dataset_id), json={"shared": shared})

    def workers(self) -> Iterator[Json]:
        return self._items("workers")

    def create_token(self, user: str | None = None, label: str = "") -> Json:
        return self._json("POST", "tokens", json={"user": user, "label": label})

    def tokens(self) -> Iterator[Json]:
        return self._items("tokens")

    def revoke_token(self, token_id: str) -> None:
        self._connection.request("DELETE", _path("tokens", token_id))

    def users(self) -> Iterator[Json]:
        return self._items("users")

    def change_user(self, name: str, **changes: Any) -> Json:
        """`admin`, `quota_bytes` or `quota_jobs`."""
        return self._json("PATCH", _path("users", name), json=changes)

    def _await_end(
        self,
        job_id: str,
        progress: Callable[[float], None] = lambda done: None,
        stalled: Callable[[str], None] = log.warning,
    ) -> Json:
        pause, tell_at = 0.02, time.monotonic() + STALLED_SECONDS
        while (job := self.job(job_id))["state"] in ("queued", "running"):
            progress(job["progress"])
            if not job["waiting_for"]:
                tell_at = time.monotonic() + STALLED_SECONDS
            elif time.monotonic() > tell_at:
                stalled(f"{job['waiting_for']} Job {job_id} waits for one.")
                tell_at = float("inf")
            time.sleep(pause)
            pause = min(1.1 * pause, LONGEST_POLL_SECONDS)
        return job

    def _upload_one(self, recording: Any, options: ReadOptions, key: str | None) -> Json:
        with tempfile.TemporaryDirectory() as folder:
            path = as_file(recording, Path(folder))
            # A list goes as JSON, since a name may hold a comma.
            given = {
                key: json.dumps(value) if isinstance(value, list) else value
                for key, value in options.model_dump(exclude_defaults=True).items()
            }
            query = {"filename": path.name, **given}
            return self._json("POST", "datasets", params=query, file=path, key=key)

    def _items(self, path: str) -> Iterator[Json]:
        page = self._json("GET", path)
        yield from page["items"]
        while page["next"]:
            page = self._json("GET", path, params={"cursor": page["next"]})
            yield from page["items"]

    def _json(self, method: str, path: str, **how: Any) -> Json:
        return dict(self._connection.request(method, path, **how).json())


def _failure(job: Json) -> ServiceError | None:
    if job["state"] == "cancelled":
        return ServiceError(f"Job {job['id']} was cancelled.")
    return (
        ServiceError(f"Job {job['id']} failed: {job['error']}")
        if job["state"] == "failed"
        else None
    )


def _path(*steps: str) -> str:
    return "/".join(quote(step, safe="") for step in steps)
