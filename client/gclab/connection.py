"""Finding the service, and getting a request through to it."""

import os
import random
import time
import uuid
from contextlib import nullcontext
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from gccore.base import GclabError, InputError
from gclab_store.config import LOOPBACK, load_config

DEFAULT_URL = "http://127.0.0.1:8000"
FIRST_CONTACT_SECONDS = 2.0  # a service that has never answered is more likely not there
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 5.0
REPLY_SECONDS = 120.0
PASSING = (502, 503, 504)


class ServiceError(GclabError):
    """The service refused a request, could not be reached, or ended a job with no result."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Connection:
    def __init__(self, url: str | None, token: str | None, patience: float) -> None:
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
        self.http = httpx.Client(
            base_url=f"{self.url}/v1",
            headers={"Authorization": f"Bearer {token.strip()}"} if token else {},
            trust_env=not local,  # a proxy cannot reach loopback, and must not see the token
        )
        self._patience, self._answered = patience, False

    def request(
        self,
        method: str,
        path: str,
        file: Path | None = None,
        key: str | None = None,
        patient: bool = True,
        **how: Any,
    ) -> httpx.Response:
        """If patient, try again through an outage. All tries of a POST share an Idempotency-Key."""
        if method == "POST":
            how["headers"] = {
                "Idempotency-Key": uuid.uuid4().hex if key is None else quote(str(key))
            }
        reading = method == "POST" and path.startswith("datasets")  # a large file takes minutes
        how["timeout"] = httpx.Timeout(None if reading else REPLY_SECONDS, connect=10)
        pause, deadline = FIRST_PAUSE, None
        while True:
            try:
                with file.open("rb") if file else nullcontext() as content:
                    reply = self.http.request(method, path, content=content, **how)
            except httpx.TransportError as error:
                failure = ServiceError(
                    f"No gclab service answers at {self.url} ({error}). Start one with "
                    "'gclab serve', set GCLAB_URL, or fit with --local."
                )
            else:
                self._answered = True
                deleted_by_an_earlier_try = (method, reply.status_code) == (
                    "DELETE",
                    404,
                ) and deadline
                if reply.is_success or deleted_by_an_earlier_try:
                    return reply
                failure = ServiceError(self._detail(reply), reply.status_code)
                if reply.status_code not in PASSING:
                    raise failure
            patience = (
                self._patience if self._answered else min(self._patience, FIRST_CONTACT_SECONDS)
            )
            deadline = deadline or time.monotonic() + patience
            if not patient or time.monotonic() + pause > deadline:
                raise failure
            time.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, LONGEST_PAUSE)

    def _detail(self, reply: httpx.Response) -> str:
        if reply.status_code == httpx.codes.UNAUTHORIZED:
            if "authorization" in self.http.headers:
                return f"{self.url} refused the token: it is unknown there, or revoked."
            return f"{self.url} needs a valid token. Set GCLAB_TOKEN, or GCLAB_DATA_DIR."
        if reply.headers.get("content-type") == "application/problem+json":
            return str(reply.json()["detail"])
        return f"{self.url} answered {reply.status_code}. Is it a gclab service?"


def _first_line(path: Path) -> str | None:
    return path.read_text().strip() if path.is_file() else None
