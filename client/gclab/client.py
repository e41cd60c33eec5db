"""The HTTP API from Python."""

import json
import logging
import math
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self
from urllib.parse import quote

from gccore import Result, Settings, compare
from gccore.analysis import find_model
from gccore.base import GclabError, InputError
from gccore.readers import ReadOptions, as_truth, list_recordings, options_left
from gclab import uploading
from gclab.connection import Connection, ServiceError

Json = dict[str, Any]

UNAUTHORISED, NO_ROOM, UNPROCESSABLE, QUEUE_FULL = 401, 413, 422, 429
# Between polls, it pauses for this share of the time that it has waited, within these bounds.
POLL_SHARE, SHORTEST_POLL_SECONDS, LONGEST_POLL_SECONDS = 0.08, 0.015, 0.5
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
        subjects: Any = None,
        participants: Any = None,
        name: str | None = None,
        tags: Iterable[str] | None = None,
        truth: Any = None,
        read: Mapping[str, Any] | None = None,
        progress: Callable[[float], None] = lambda done: None,
        **settings: Any,
    ) -> Result:
        """Upload, queue a fit and wait for it. It is as `gccore.fit`, but names the job too."""
        find_model(Settings.parse(settings).model)  # refuse a slip before the upload, not after
        known = as_truth(truth)
        dataset = self.upload(data, read, labels, subjects=subjects, participants=participants)
        job = self.submit(dataset["id"], truth=known, name=name, tags=tags, **settings)
        return self.wait(job["id"], progress)

    def upload(
        self,
        data: Any,
        read: Mapping[str, Any] | None = None,
        labels: Any = None,
        idempotency_key: str | None = None,
        *,
        subjects: Any = None,
        participants: Any = None,
        name: str | None = None,
        tags: Iterable[str] | None = None,
    ) -> Json:
        """What `gccore.read` takes, as one dataset. A folder or a list goes a file at a time."""
        options = ReadOptions.parse(read)
        given, whose = list_recordings(data, options, labels, subjects, participants)
        options = options_left(data, options)
        return uploading.upload(
            self._connection, given, whose, options, _naming(name, tags), idempotency_key
        )

    def submit(
        self,
        dataset_id: str,
        *,
        truth: Any = None,
        time_limit: float | None = None,
        idempotency_key: str | None = None,
        name: str | None = None,
        tags: Iterable[str] | None = None,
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
        return self._json("POST", "jobs", json=body | _naming(name, tags), key=idempotency_key)

    def submit_many(self, requests: Iterable[Mapping[str, Any]]) -> list[Json | GclabError]:
        """Each request holds the keywords of `submit`. At a quota, it waits for earlier ones.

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
                    # An unfinished job holds more room than its result will take.
                    if status in (QUEUE_FULL, NO_ROOM) and unfinished:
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
        time_left: Callable[[float | None], None] = lambda seconds: None,
    ) -> Result:
        """`stalled` is told if no worker that could run the job is alive."""
        if failure := _failure(self._await_end(job_id, progress, stalled, time_left)):
            raise failure
        progress(1.0)
        return self.result(job_id)

    def job(self, job_id: str) -> Json:
        return self._json("GET", _path("jobs", job_id))

    def jobs(self, **filters: Any) -> Iterator[Json]:
        """From the newest. The filters are state, model, dataset_id, tag and search."""
        return self._items("jobs", **filters)

    def datasets(self, **filters: Any) -> Iterator[Json]:
        """The filters are tag and search."""
        return self._items("datasets", **filters)

    def change_job(
        self, job_id: str, name: str | None = None, tags: Iterable[str] | None = None
    ) -> Json:
        """Rename it, or replace its tags."""
        return self._json("PATCH", _path("jobs", job_id), json=_naming(name, tags))

    def change_dataset(
        self, dataset_id: str, name: str | None = None, tags: Iterable[str] | None = None
    ) -> Json:
        return self._json("PATCH", _path("datasets", dataset_id), json=_naming(name, tags))

    def compare(self, *jobs: str | Json) -> Any:
        """Their edges side by side, as `gccore.compare` gives them. It waits for each."""
        found = [self.job(job if isinstance(job, str) else job["id"]) for job in jobs]
        # A job goes by its id, unless it has a name that could mean no other.
        uses = Counter(job[key] for job in found for key in ("name", "id") if job[key])
        ids = {job["name" if uses[job["name"]] == 1 else "id"]: job["id"] for job in found}
        return compare({name: self.wait(job_id) for name, job_id in ids.items()})

    def result(self, job_id: str) -> Result:
        return Result.from_dict(self._json("GET", _path("jobs", job_id, "result")))

    def file(self, job_id: str, name: str, **selection: Any) -> bytes:
        """The keywords select what it shows, such as fdr, window, state, source and target."""
        return self._connection.request(
            "GET", _path("jobs", job_id, "files", name), params=selection
        ).content

    def ask(self, job_id: str, question: str, **given: Any) -> Json:
        """Put forecast, what_if, paths or root_causes to a job. `data` is a dataset's id.

        The reply has its `answer`, `notes` and `rows`. A Result answers them too, with no service.
        """
        plain = json.loads(json.dumps(given, default=lambda it: it.item()))  # NumPy's numbers
        return self._json("POST", _path("jobs", job_id, question.replace("_", "-")), json=plain)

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

    def all_jobs(self, state: Any = None, user: str | None = None) -> Iterator[Json]:
        """For an admin: every job's owner, size and state, from the newest."""
        return self._items("admin/jobs", state=state, user=user)

    def cancel_any(self, job_id: str) -> Json:
        """For an admin, whoever owns the job."""
        return self._json("POST", _path("admin", "jobs", job_id, "cancel"))

    def _await_end(
        self,
        job_id: str,
        progress: Callable[[float], None] = lambda done: None,
        stalled: Callable[[str], None] = log.warning,
        time_left: Callable[[float | None], None] = lambda seconds: None,
    ) -> Json:
        tell_at = (began := time.monotonic()) + STALLED_SECONDS
        while (job := self.job(job_id))["state"] in ("queued", "running"):
            time_left(job["seconds_left"])
            progress(job["progress"])
            if not job["waiting_for"]:
                tell_at = time.monotonic() + STALLED_SECONDS
            elif time.monotonic() > tell_at:
                stalled(f"{job['waiting_for']} Job {job_id} waits for one.")
                tell_at = float("inf")
            pause = POLL_SHARE * (time.monotonic() - began)
            time.sleep(min(max(pause, SHORTEST_POLL_SECONDS), LONGEST_POLL_SECONDS))
        return job

    def _items(self, path: str, **filters: Any) -> Iterator[Json]:
        query = {key: value for key, value in filters.items() if value is not None}
        page = self._json("GET", path, params=query)
        yield from page["items"]
        while page["next"]:
            page = self._json("GET", path, params=query | {"cursor": page["next"]})
            yield from page["items"]

    def _json(self, method: str, path: str, **how: Any) -> Json:
        return dict(self._connection.request(method, path, **how).json())


def _naming(name: str | None, tags: Iterable[str] | None) -> Json:
    given = {"name": name, "tags": tags if isinstance(tags, str | None) else [*tags]}
    return {key: value for key, value in given.items() if value is not None}


def _failure(job: Json) -> ServiceError | None:
    if job["state"] == "cancelled":
        return ServiceError(f"Job {job['id']} was cancelled. {job['error'] or ''}".strip())
    return (
        ServiceError(f"Job {job['id']} failed: {job['error']}")
        if job["state"] == "failed"
        else None
    )


def _path(*steps: str) -> str:
    return "/".join(quote(step, safe="") for step in steps)
