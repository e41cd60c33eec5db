"""A result in small pieces, already in words, as the page shows it. Their keys may change."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from gccore.report import Listing, Selection
from gclab_api.arrivals import unless_abandoned
from gclab_api.context import Call, Caller
from gclab_api.naming import Tag
from gclab_api.route import Route
from gclab_store import owned
from gclab_store.tables import Job

router = APIRouter(prefix="/jobs/{job_id}", tags=["views"], route_class=Route)
MOST_COMPARED = 8
Selected = Annotated[Selection, Query()]


@router.get("/overview")
async def get_overview(
    call: Call, request: Request, job_id: str, selection: Selected
) -> StreamingResponse:
    """The answer, the differences and the notes, at `fdr`; and what there is to select from."""
    selection.refuse_all_but(("fdr",), "The overview")
    return await _view(call, request, job_id, "overview", selection)


@router.get("/graph")
async def get_graph(
    call: Call, request: Request, job_id: str, listing: Annotated[Listing, Query()]
) -> StreamingResponse:
    """The findings of one graph, or of each condition, as tables; and the figures of them."""
    return await _view(call, request, job_id, "graph", listing)


@router.get("/edge")
async def get_edge(
    call: Call, request: Request, job_id: str, selection: Selected
) -> StreamingResponse:
    """What is known of the pair from `source` to `target`, and the figures that show it."""
    return await _view(call, request, job_id, "edge", selection)


@router.get("/figures/{name}")
async def get_figure(
    call: Call, request: Request, job_id: str, name: str, selection: Selected
) -> StreamingResponse:
    """Its `svg`, and the `spots` where its channels and edges lie, in points from the top left."""
    return await _view(call, request, job_id, "figure", selection, name=name[:40])


@router.get("/comparison")
async def get_comparison(
    call: Call,
    request: Request,
    job_id: str,
    other: Annotated[list[Tag], Query(default_factory=list, max_length=MOST_COMPARED - 1)],
) -> StreamingResponse:
    """The edges that it shares with each `other` job, and those that it does not."""
    labels = {}
    for at, each in enumerate(dict.fromkeys([job_id, *other]), 1):
        job = await run_in_threadpool(owned.get, call.store, Job, call.user_id, each)
        labels[each] = f"{at}. {job.name or job.dataset_name}"
    return await _view(call, request, job_id, "comparison", Selection(), compared=labels)


async def _view(
    call: Caller, request: Request, job_id: str, view: str, selection: Selection, **more: Any
) -> StreamingResponse:
    making = request.app.state.renderers.render(call.user_id, job_id, view, selection, **more)
    return StreamingResponse(await unless_abandoned(request, making), media_type="application/json")
