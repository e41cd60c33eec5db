"""What every route does first: refuse an unknown query key, and read a JSON body within bounds."""

from collections.abc import Callable, Coroutine
from inspect import iscoroutinefunction
from typing import Any

from fastapi import Request, Response, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute

from gccore.base import Options, refuse_unknown


class Route(APIRoute):
    """Every router is made with `route_class=Route`. A test walks the routes to check that."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, noun = super().get_route_handler(), self._noun()
        keys = [
            field.alias
            for field in get_flat_params(self.dependant)
            if not isinstance(field.field_info, params.Path | params.Header | params.Cookie)
        ]
        model: Any = self.body_field and self.body_field.field_info.annotation

        async def in_turn(request: Request) -> Response:
            if iscoroutinefunction(self.endpoint):
                return await handle(request)
            async with request.app.state.threads.of(getattr(request.state, "user_id", "")):
                return await handle(request)

        async def checked(request: Request) -> Response:
            refuse_unknown(request.query_params, keys, noun)
            if model is None:
                return await in_turn(request)
            async with request.app.state.bodies.read(request, model) as body:
                # A plain function works on the body in this process, so it is part of the body's
                # turn. A coroutine waits for a child, perhaps for minutes, so it is not.
                if not iscoroutinefunction(self.endpoint):
                    return await in_turn(_Read(request, body))
            return await handle(_Read(request, body))

        return checked

    def _noun(self) -> str:
        """What the route calls a query key, such as "read option"."""
        for field in self.dependant.query_params:
            if noun := getattr(field.field_info.annotation, "noun", None):
                return str(noun)
        return "query key"


class _Read(Request):
    """A request whose body has been validated. FastAPI passes a model's instance on as it is."""

    def __init__(self, request: Request, body: Options) -> None:
        super().__init__(request.scope, request.receive)
        self._validated = body

    async def body(self) -> bytes:
        return b"{}"  # FastAPI asks for `json` only if there are bytes

    async def json(self) -> Options:
        return self._validated
