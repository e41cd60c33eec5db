"""Checks Host, Origin, the token and the body's size, before any of the body is read."""

from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gclab_api.problems import problem
from gclab_store import tokens
from gclab_store.config import LOOPBACK
from gclab_store.errors import UnauthorisedError
from gclab_store.store import Store

MOST_JSON_BYTES = 64 * 2**20  # a truth matrix of 2,000 channels fits


class Guard:
    def __init__(self, app: ASGIApp, store: Store) -> None:
        self.app, self.store = app, store
        self.hosts = {*LOOPBACK, *(host.lower() for host in store.config.allowed_hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers = Headers(scope=scope)
        uploading = scope["path"] == "/v1/datasets"
        limit = self.store.config.max_upload_bytes if uploading else MOST_JSON_BYTES
        too_large = HTTPException(413, f"The request is larger than the limit of {limit:,} bytes.")
        try:
            self._check_site(headers)
            if scope["path"].startswith("/v1"):
                scope.setdefault("state", {})["user_id"] = await self._user(headers)
            if int(headers.get("content-length", 0)) > limit:
                raise too_large
        except HTTPException as refusal:
            reply = problem(refusal.status_code, refusal.detail, refusal.headers)
            return await reply(scope, receive, send)
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise too_large
            return message

        await self.app(scope, counted, send)

    def _check_site(self, headers: Headers) -> None:
        """A web page elsewhere can reach loopback through its visitor's browser."""
        host = headers.get("host", "").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if name not in self.hosts:
            raise HTTPException(400, f"Host {name[:80]!r} is not in GCLAB_ALLOWED_HOSTS.")
        if "origin" in headers and headers["origin"].lower().partition("://")[2] != host:
            raise HTTPException(403, "Requests from another site's page are refused.")

    async def _user(self, headers: Headers) -> str:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        try:
            if scheme.lower() != "bearer":
                raise UnauthorisedError("Send the header 'Authorization: Bearer TOKEN'.")
            return await run_in_threadpool(tokens.user_of, self.store, token.strip())
        except UnauthorisedError as error:
            raise HTTPException(401, str(error), {"WWW-Authenticate": "Bearer"}) from None
