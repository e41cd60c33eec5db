"""Users and their tokens."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Path
from pydantic import BaseModel, Field

from gccore.base import Options
from gclab_api.context import LINE, Call, Page
from gclab_api.route import Route
from gclab_store import tokens, users
from gclab_store.config import Config
from gclab_store.tables import ID_LENGTH, Token, User

router = APIRouter(tags=["access"], route_class=Route)
NAME = r"^[\w][\w.@+-]{0,63}$"


class UserOut(BaseModel):
    name: str
    admin: bool
    stored_bytes: int
    quota_bytes: int
    quota_jobs: int

    @classmethod
    def of(cls, user: User, config: Config) -> "UserOut":
        return cls.model_validate(vars(user) | users.quotas(user, config))


class UserChange(Options):
    """What is left out stays as it is. A quota of null goes back to the service's."""

    admin: bool = False
    quota_bytes: int | None = Field(default=None, ge=0, lt=2**62)
    quota_jobs: int | None = Field(default=None, ge=0, lt=2**31)


class TokenIn(Options):
    user: str | None = Field(default=None, pattern=NAME, description="Yourself, if not given")
    label: str = Field(default="", max_length=200, pattern=LINE, description="What it is for")


class TokenOut(BaseModel):
    id: str
    user: str
    label: str | None
    created_at: datetime

    @classmethod
    def of(cls, row: Token) -> "TokenOut":
        return cls.model_validate(vars(row) | {"id": row.sha256[:ID_LENGTH], "user": row.user.name})


class NewToken(TokenOut):
    token: str


@router.get("/me")
def me(call: Call) -> UserOut:
    return UserOut.of(users.get(call.store, call.user_id), call.store.config)


@router.get("/users")
def list_users(call: Call) -> Page[UserOut]:
    """For an admin."""
    found = users.everyone(call.store, call.user_id)
    return Page(items=[UserOut.of(user, call.store.config) for user in found])


@router.patch("/users/{name}")
def change_user(call: Call, name: Annotated[str, Path(pattern=NAME)], body: UserChange) -> UserOut:
    """For an admin."""
    user = users.change(call.store, call.user_id, name, body.model_dump(exclude_unset=True))
    return UserOut.of(user, call.store.config)


@router.post("/tokens", status_code=201)
def create_token(call: Call, body: TokenIn) -> NewToken:
    """The token is shown only here. An admin may name another user, who is made if need be."""
    token, row = tokens.create(call.store, call.user_id, body.user, body.label)
    return NewToken(token=token, **vars(TokenOut.of(row)))


@router.get("/tokens")
def list_tokens(call: Call) -> Page[TokenOut]:
    """Your own. An admin sees everyone's."""
    return Page(items=[TokenOut.of(row) for row in tokens.visible(call.store, call.user_id)])


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(call: Call, token_id: str) -> None:
    tokens.revoke(call.store, call.user_id, token_id)
