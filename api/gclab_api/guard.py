"""Checks Host, Origin, the token and the body's size, before any of the body is read."""

from functools import partial

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gclab_api.lookups import Lookups
from gclab_api.problems import translate
from gclab_store import tokens
from gclab_store.config import LOOPBACK
from gclab_store.database import OUTAGES
from gclab_store.store import Store

MOST_JSON_BYTES = 64 * 2**20  # a truth matrix of 2,000 channels fits; bodies.py has the rest


class Guard:
    def __init__(self, app: ASGIApp, store: Store) -> None:
        self.app, self.store = app, store
        self.owners = Lookups(partial(tokens.owners, store))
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
            if scope["path"].startswith(("/v1", "/metrics")):
                scope.setdefault("state", {})["user_id"] = await self._user(headers)
            if int(headers.get("content-length", 0)) > limit:
                raise too_large
        except (HTTPException, *OUTAGES) as refusal:
            return await translate(refusal)(scope, receive, send)
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise too_large
            return message

        async def uncached(message: Message) -> None:
            """A browser must keep no user's data, and no page to show again, after a sign-out."""
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Cache-Control"] = "no-store"
            await send(message)

        await self.app(scope, counted, uncached)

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
        if scheme.lower() != "bearer":
            why = "Send the header 'Authorization: Bearer TOKEN'."
        elif user_id := await self.owners.get(token.strip()):
            return user_id
        else:
            why = "The token is not known, or is revoked. An admin can make you one."
        raise HTTPException(401, why, {"WWW-Authenticate": "Bearer"})
