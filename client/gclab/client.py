"""The HTTP API from Python."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import httpx

from gccore.errors import GclabError, InputError
from gccore.readers.inputs import as_file, recordings
from gccore.readers.options import ReadOptions
from gccore.readers.truth import as_truth
from gccore.result import Result
from gccore.settings import Settings
from gclab_store.config import LOOPBACK, load_config

Json = dict[str, Any]

DEFAULT_URL = "http://127.0.0.1:8000"
LONGEST_POLL_SECONDS = 0.5


class ServiceError(GclabError):
    """The service refused a request, could not be reached, or ended a job with no result."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Client:
    """With no arguments: GCLAB_URL and GCLAB_TOKEN, or else the service of the data folder."""

    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        config = load_config()
        own_url = _first_line(config.url_file)
        self.url = (url or os.environ.get("GCLAB_URL") or own_url or DEFAULT_URL).rstrip("/")
        try:
            address = httpx.URL(self.url)
        except httpx.InvalidURL as error:
            raise InputError(f"{self.url!r} is not an address: {error}") from None
        local = address.host in LOOPBACK
        token = token or os.environ.get("GCLAB_TOKEN")
        if not token and (local or self.url == own_url):  # never offered to another machine
            token = _first_line(config.token_file)
        if token and not (token.isascii() and token.strip().isprintable()):
            raise InputError("The token has characters that no token has. Copy it again.")
        self._http = httpx.Client(
            base_url=f"{self.url}/v1",
            headers={"Authorization": f"Bearer {token.strip()}"} if token else {},
            timeout=httpx.Timeout(None, connect=10),  # reading a large upload takes minutes
            trust_env=not local,  # a proxy cannot reach loopback, and must not see the token
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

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
        Settings.parse(settings)  # refuse a slip before the upload, not after
        known = as_truth(truth)
        job = self.submit(self.upload(data, read, labels)["id"], truth=known, **settings)
        return self.wait(job["id"], progress)

    def upload(self, data: Any, read: Mapping[str, Any] | None = None, labels: Any = None) -> Json:
        """A path, an array or a frame as a dataset; a list of them as its trials."""
        options = ReadOptions.parse(read)
        pieces: list[Json] = []
        several = len(given := recordings(data, labels)) > 1
        try:
            for recording in given:
                pieces.append(self._upload_one(recording, options))
            if not several:
                return pieces[0]
            names = None if labels is None else [*map(str, labels)]
            body = {"ids": [piece["id"] for piece in pieces], "labels": names}
            return self._json("POST", "datasets/join", json=body)
        finally:
            for piece in pieces if several else ():
                with suppress(ServiceError):
                    self.delete_dataset(piece["id"])

    def submit(self, dataset_id: str, *, truth: Any = None, **settings: Any) -> Json:
        known = as_truth(truth)
        body = {
            "dataset_id": dataset_id,
            "settings": Settings.parse(settings).model_dump(mode="json", exclude_unset=True),
            "truth": known and known.model_dump(),
        }
        return self._json("POST", "jobs", json=body)

    def wait(self, job_id: str, progress: Callable[[float], None] = lambda done: None) -> Result:
        pause = 0.05
        while (job := self.job(job_id))["state"] in ("queued", "running"):
            progress(job["progress"])
            time.sleep(pause)
            pause = min(1.2 * pause, LONGEST_POLL_SECONDS)
        if job["state"] == "cancelled":
            raise ServiceError(f"Job {job_id} was cancelled.")
        if job["state"] == "failed":
            raise ServiceError(f"Job {job_id} failed: {job['error']}")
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

    def file(self, job_id: str, name: str) -> bytes:
        return self._request("GET", _path("jobs", job_id, "files", name)).content

    def cancel(self, job_id: str) -> Json:
        return self._json("POST", _path("jobs", job_id, "cancel"))

    def delete_job(self, job_id: str) -> None:
        self._request("DELETE", _path("jobs", job_id))

    def delete_dataset(self, dataset_id: str) -> None:
        self._request("DELETE", _path("datasets", dataset_id))

    def _upload_one(self, recording: Any, options: ReadOptions) -> Json:
        with tempfile.TemporaryDirectory() as folder:
            path, options = as_file(recording, options, Path(folder))
            query = {"filename": path.name, **options.model_dump(exclude_defaults=True)}
            with path.open("rb") as file:
                return self._json("POST", "datasets", params=query, content=file)

    def _items(self, path: str) -> Iterator[Json]:
        page = self._json("GET", path)
        yield from page["items"]
        while page["next"]:
            page = self._json("GET", path, params={"cursor": page["next"]})
            yield from page["items"]

    def _json(self, method: str, path: str, **how: Any) -> Json:
        return dict(self._request(method, path, **how).json())

    def _request(self, method: str, path: str, **how: Any) -> httpx.Response:
        try:
            reply = self._http.request(method, path, **how)
        except httpx.TransportError as error:
            raise ServiceError(
                f"No gclab service answers at {self.url} ({error}). Start one with 'gclab serve', "
                "set GCLAB_URL, or fit with --local."
            ) from None
        if reply.is_success:
            return reply
        if reply.status_code == httpx.codes.UNAUTHORIZED:
            detail = f"{self.url} needs a valid token. Set GCLAB_TOKEN, or GCLAB_DATA_DIR."
        elif reply.headers.get("content-type") == "application/problem+json":
            detail = reply.json()["detail"]
        else:
            detail = f"{self.url} answered {reply.status_code}. Is it a gclab service?"
        raise ServiceError(detail, reply.status_code)


def _path(*steps: str) -> str:
    return "/".join(quote(step, safe="") for step in steps)


def _first_line(path: Path) -> str | None:
    return path.read_text().strip() if path.is_file() else None
