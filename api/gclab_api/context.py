"""What a route may ask for, and the shapes that routes share."""

from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Header, Query, Request
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from gclab_store.broker import Broker
from gclab_store.store import Store

T = TypeVar("T")

bearer = HTTPBearer()  # puts the token in the manual; the guard is what checks it


@dataclass(frozen=True)
class Caller:
    user_id: str
    store: Store
    broker: Broker


async def _caller(request: Request) -> Caller:
    return Caller(request.state.user_id, request.app.state.store, request.app.state.broker)


Call = Annotated[Caller, Depends(_caller)]
Limit = Annotated[int, Query(ge=1, le=1000)]
LINE = r"^[^\x00-\x1f]*$"  # no control characters
Key = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        max_length=255,
        pattern=LINE,
        description="A repeat with the same key makes nothing new",
    ),
]


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None = None
