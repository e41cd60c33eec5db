"""Puts the application together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from gccore import __version__
from gclab_api import manual, memory, problems
from gclab_api.bodies import Bodies
from gclab_api.context import bearer
from gclab_api.guard import Guard
from gclab_api.lookups import Lookups
from gclab_api.parsing import Parsers
from gclab_api.rendering import Renderers
from gclab_api.route import Route
from gclab_api.routers import (
    access,
    corrections,
    datasets,
    jobs,
    models,
    operations,
    oversight,
    questions,
    views,
)
from gclab_api.turns import Turns
from gclab_store import disk, versions
from gclab_store.broker import Broker
from gclab_store.store import Store

PAGE = Path(__file__).parent / "page"
PAGE_POLICY = "default-src 'self'; img-src data: blob:; frame-ancestors 'none'"
THREADS, THREADS_FOR_ONE = 32, 8  # for requests that are plain functions; the pool has 40


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    memory.tune()
    app.state.broker.keep_sweeping()
    yield
    app.state.renderers.close()
    app.state.parsers.close()


def create_app(store: Store, broker: Broker) -> FastAPI:
    versions.announce(store)
    disk.keep_reserve(store)
    # The schema and its page are served by routes like any other.
    app = FastAPI(title="gclab", version=__version__, openapi_url=None, lifespan=_lifespan)
    app.router.route_class = Route
    app.state.store, app.state.broker = store, broker
    app.state.bodies = Bodies(store.files)
    app.state.parsers = Parsers(store.config)
    app.state.threads = Turns(THREADS, THREADS_FOR_ONE)
    app.state.statuses = Lookups(partial(jobs.statuses, store))
    app.state.readiness = Lookups(partial(operations.probe, store, broker), seconds=8)
    app.state.renderers = Renderers(store)
    app.add_middleware(Guard, store=store)
    problems.install(app)

    guarded = APIRouter(dependencies=[Depends(bearer)], responses=problems.RESPONSES)
    for resource in (jobs, views, questions, datasets, corrections, models, access, oversight):
        guarded.include_router(resource.router, prefix="/v1")
    guarded.include_router(operations.router)
    app.include_router(operations.public)
    app.include_router(manual.router)
    app.include_router(guarded)
    app.mount("/page", StaticFiles(directory=PAGE))

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(PAGE / "index.html", headers={"Content-Security-Policy": PAGE_POLICY})

    @app.get("/openapi.json", include_in_schema=False)
    def schema() -> JSONResponse:
        return JSONResponse(app.openapi())

    return app
