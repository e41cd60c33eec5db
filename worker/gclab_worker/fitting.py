"""What runs inside the fit process: gccore's plan, run and combine, between files."""

import json
import logging
import time
from concurrent.futures import CancelledError
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path

from gccore import Settings, readers
from gccore.analysis import (
    DEFAULT_MODEL,
    Analysis,
    AnyPart,
    Machine,
    Outcome,
    Outcomes,
    Unfinished,
    count_cores,
    find_model,
    using_cores,
)
from gccore.base import DEFAULT_LIMITS, GclabError
from gccore.evaluation import Truth
from gclab_store import disk, parts, results
from gclab_store.blobs import Folder
from gclab_store.errors import DISK_FULL
from gclab_store.tables import Spec
from gclab_store.work import Work
from gclab_worker.cards import take_device
from gclab_worker.messages import (
    Combined,
    Failed,
    Message,
    Planned,
    Progress,
    Ran,
    Ready,
    Sliced,
    Stopped,
    Unable,
)

PROGRESS_SECONDS = 0.2
SLICE_SECONDS = 3.0
MOST_PAGE_BYTES = 4 * 2**20  # of the parts that are planned at one time
FORGET_SECONDS = 60  # an idle process lets go of its last series

log = logging.getLogger(__name__)


class _LastJob:
    """Parts of one job tend to follow each other, and then share its series and its analysis."""

    def __init__(self) -> None:
        self._path: Path | None = None
        self._analysis: Analysis | None = None

    def analysis_for(self, work: Work) -> Analysis:
        settings = Settings.parse(work.settings)
        limits = replace(DEFAULT_LIMITS, lag=work.lag_limit)
        if self._path != work.series:
            self.forget()  # before the next series takes its own memory
        last = self._analysis
        if last is None or (last.settings, last.limits) != (settings, limits):
            last = Analysis(last.series if last else readers.load(work.series), settings, limits)
        self._path, self._analysis = work.series, last
        return last

    def forget(self) -> None:
        self._path = self._analysis = None


def serve(pipe: Connection, device: str | None, memory_bytes: int, locks: Path | None) -> None:
    """Give exactly one answer to each Work."""
    try:
        device, description = take_device(device, locks)
    except GclabError as error:
        pipe.send(Unable(str(error)))
        return
    find_model(DEFAULT_MODEL).fit_class()  # the other models are loaded when a job needs them
    machine = Machine(memory_bytes, count_cores())
    pipe.send(Ready(device, description, machine.cores))
    last_job = _LastJob()
    while True:
        if not pipe.poll(FORGET_SECONDS):
            last_job.forget()
        if work := pipe.recv():
            pipe.send(_answer(work, last_job, device, machine, pipe))


def _answer(
    work: Work, last_job: _LastJob, device: str, machine: Machine, pipe: Connection
) -> Message:
    try:
        analysis = last_job.analysis_for(work)
        with using_cores(analysis.cost.cores_on(machine)):
            if work.part is None:
                return _plan_or_combine(work, analysis)
            return _run(work, work.part, analysis, device, pipe)
    except CancelledError:
        return Stopped()
    except GclabError as error:
        return Failed(str(error))
    except OSError as error:
        if disk.is_out_of_room(error):
            return Failed(DISK_FULL)
        return Failed(
            f"A worker could not use the data folder, which all must share: {error.strerror}."
        )
    except Exception as error:
        log.exception("Job %s failed.", work.folder.name)
        on_gpu = "cpu" not in (device, work.settings.get("device")) and bool(
            work.part and work.part.get("can_use_gpu")
        )
        return Failed(f"The fit failed: {type(error).__name__}: {str(error)[:300]}", True, on_gpu)


def _run(work: Work, spec: Spec, analysis: Analysis, device: str, pipe: Connection) -> Message:
    part, folder = AnyPart.from_json(spec), Folder(work.folder)
    device = "cpu" if analysis.settings.device == "cpu" else device
    reported, furthest = time.monotonic(), 0.0

    def report(done: float) -> None:
        nonlocal reported, furthest
        furthest = done
        if time.monotonic() - reported > PROGRESS_SECONDS:
            reported = time.monotonic()
            pipe.send(Progress(done))
            if pipe.poll():
                raise CancelledError

    before = None
    if work.saved_blob and (path := work.folder / work.saved_blob).exists():  # not after a restore
        before = Unfinished.load(path)
    found = analysis.run_slice(part, SLICE_SECONDS, before, device, report)
    folder.create()
    blob = folder.put(found.save)
    return Sliced(blob, furthest) if isinstance(found, Unfinished) else Ran(blob)


def _plan_or_combine(work: Work, analysis: Analysis) -> Message:
    finished = []
    for spec, blob in work.finished:
        part = AnyPart.from_json(spec)
        finished.append((part, Outcome.load(part, work.folder / blob)))
    if planned := _for_a_gpu(work, analysis, finished) or _page(analysis.plan(finished), work.skip):
        return planned
    truth = None if work.truth is None else Truth.parse(work.truth)
    result = analysis.combine(finished, truth)
    return Combined(results.summarise(result), list(results.pack(result)))


def _for_a_gpu(work: Work, analysis: Analysis, finished: Outcomes) -> Planned | None:
    """A stage in parts of a GPU's size, if one page holds it: the GPU may be gone by the next."""
    if not work.has_gpu or work.skip or analysis.settings.device:
        return None
    settings = analysis.settings.model_copy(update={"device": "cuda"})
    planned = _page(Analysis(analysis.series, settings, analysis.limits).plan(finished), 0)
    return None if planned is None or planned.has_more else planned


def _page(stage: list[AnyPart], skip: int) -> Planned | None:
    page, size = list[Spec](), 0
    for part in stage[skip:][: parts.MOST_AT_ONCE]:
        page.append(part.to_json() | {"can_use_gpu": part.can_use_gpu})
        if (size := size + len(json.dumps(page[-1]))) > MOST_PAGE_BYTES:
            break
    return Planned(page, has_more=skip + len(page) < len(stage)) if page else None
