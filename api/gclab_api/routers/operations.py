"""Health, workers and metrics."""

import os
from collections.abc import Iterator
from itertools import accumulate

from fastapi import APIRouter, HTTPException, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString
from pydantic import BaseModel, ConfigDict, Field

from gclab_api.context import Call, Page
from gclab_api.route import Route
from gclab_store import disk, totals, versions, workers
from gclab_store.broker import Broker
from gclab_store.errors import DISK_FULL
from gclab_store.store import Store
from gclab_store.tables import ACTIVE, State

public = APIRouter(tags=["service"], route_class=Route)
router = APIRouter(tags=["service"], route_class=Route)


class Readiness(BaseModel):
    status: str
    broker: bool
    workers: int = Field(description="Those that are alive, and of the service's version")


class WorkerOut(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    name: str
    device: str
    busy: bool
    cores: int
    memory_bytes: int = Field(description="The most that one job may take")
    version: str
    takes_parts: bool = Field(default=True, description="False if the service has another version")


@public.get("/healthz")
async def health() -> dict[str, str]:
    """The process is up."""
    return {"status": "ok"}


@public.get("/readyz")
async def readiness(request: Request) -> Readiness:
    """503 without the database, or room in the data folder. Degraded with no broker or worker."""
    found: Readiness = await request.app.state.readiness.get("")
    return found


def probe(store: Store, broker: Broker, _: object) -> dict[str, Readiness]:
    able = len(workers.able(store))
    if not os.access(store.files, os.W_OK):
        raise HTTPException(503, "The data folder cannot be written.")
    if not disk.has_room(store):
        raise HTTPException(503, DISK_FULL)
    answers = broker.answers()
    status = "ready" if answers and able else "degraded"
    return {"": Readiness(status=status, broker=answers, workers=able)}


@router.get("/v1/workers")
def list_workers(call: Call) -> Page[WorkerOut]:
    """Those that are alive."""
    found = [WorkerOut.model_validate(row) for row in workers.alive(call.store)]
    version = versions.of_service(call.store)
    return Page(
        items=[it.model_copy(update={"takes_parts": it.version == version}) for it in found]
    )


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(call: Call) -> Response:
    """For Prometheus. They cover the whole service, so scrape one API."""
    registry = CollectorRegistry()
    registry.register(_Metrics(call.store))
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


class _Metrics(Collector):
    def __init__(self, store: Store) -> None:
        self._totals, self._workers = totals.read(store), workers.alive(store)

    def collect(self) -> Iterator[Metric]:
        for name in ("jobs", "parts"):
            depth = GaugeMetricFamily(f"gclab_{name}", f"Unfinished {name}", labels=["state"])
            for state in ACTIVE:
                depth.add_metric([state], self._totals[f"{name} {state}"])
            yield depth
        ended = CounterMetricFamily("gclab_jobs_ended", "Jobs that have ended", labels=["state"])
        for state in (State.SUCCEEDED, State.FAILED, State.CANCELLED):
            ended.add_metric([state], self._totals[f"ended {state}"])
        yield ended
        for name, meaning in (("wait", "From submit to start"), ("run", "From start to end")):
            counts = accumulate(self._totals[f"{name} within {bound}"] for bound in totals.BOUNDS)
            buckets = list(zip(map(floatToGoString, totals.BOUNDS), counts, strict=True))
            yield HistogramMetricFamily(
                f"gclab_job_{name}_seconds", meaning, buckets, self._totals[f"{name} seconds"]
            )
        alive = GaugeMetricFamily("gclab_workers", "Workers that are alive", labels=["device"])
        on_cpus = sum(worker.device == "cpu" for worker in self._workers)
        alive.add_metric(["cpu"], on_cpus)
        alive.add_metric(["gpu"], len(self._workers) - on_cpus)
        yield alive
