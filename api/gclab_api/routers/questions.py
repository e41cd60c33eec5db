"""Questions to a job's result. They store nothing, and take turns in the children that draw."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import Field

from gccore.asking import Forecast, Paths, Question, RootCauses, WhatIf
from gccore.report import MEDIA_TYPES, Form, Selection
from gclab_api.arrivals import unless_abandoned
from gclab_api.context import Call, Caller
from gclab_api.route import Route
from gclab_store import datasets
from gclab_store.errors import TooLargeError

router = APIRouter(prefix="/jobs/{job_id}", tags=["questions"], route_class=Route)
MOST_VALUES = 20_000_000  # of a dataset that a question is about
Format = Annotated[Form, Query(description="json has the answer, the notes and the table's rows")]
Start = Annotated[
    str | None, Field(max_length=100, description="A dataset's id, to start from the end of that")
]


class ForecastIn(Forecast):
    data: Start = None


class WhatIfIn(WhatIf):
    data: Start = None


class RootCausesIn(RootCauses):
    data: str = Field(max_length=100, description="The id of the dataset that is to be explained")


@router.post("/forecast")
async def forecast(
    call: Call, request: Request, job_id: str, body: ForecastIn, format: Format = "json"
) -> StreamingResponse:
    """Every channel's path with its 95% interval, in the units and dates of the file."""
    return await _reply(call, request, job_id, body, body.data, format)


@router.post("/what-if")
async def what_if(
    call: Call, request: Request, job_id: str, body: WhatIfIn, format: Format = "json"
) -> StreamingResponse:
    """The effect on every channel of a push, or of holding a channel."""
    return await _reply(call, request, job_id, body, body.data, format)


@router.post("/paths")
async def paths(
    call: Call, request: Request, job_id: str, body: Paths, format: Format = "json"
) -> StreamingResponse:
    """The part of a push of 1 that each route carries, summed over the steps."""
    return await _reply(call, request, job_id, body, None, format)


@router.post("/root-causes")
async def root_causes(
    call: Call, request: Request, job_id: str, body: RootCausesIn, format: Format = "json"
) -> StreamingResponse:
    """Every channel, by how likely it is that its own mechanism broke in another dataset."""
    return await _reply(call, request, job_id, body, body.data, format)


async def _reply(
    call: Caller, request: Request, job_id: str, question: Question, data: str | None, form: Form
) -> StreamingResponse:
    path = None
    if data is not None:
        (stored,) = await run_in_threadpool(datasets.stored, call.store, call.user_id, [data])
        if stored.values > MOST_VALUES:
            raise TooLargeError(
                f"A question takes up to {MOST_VALUES:,} values, not {stored.values:,}. "
                "Upload only the stretch that matters."
            )
        path = stored.path
    asked = {
        "name": question.name,
        "given": question.model_dump(exclude={"data"}),
        "data": path,
        "form": form,
    }
    making = request.app.state.renderers.render(
        call.user_id, job_id, "reply", Selection(), asked=asked
    )
    headers = {"X-Content-Type-Options": "nosniff"}
    if form != "json":
        headers["Content-Disposition"] = f'attachment; filename="{question.name}.{form}"'
    return StreamingResponse(
        await unless_abandoned(request, making), media_type=MEDIA_TYPES[form], headers=headers
    )
