"""What runs inside the fit process: gccore's plan, run and combine, between files."""

import errno
import logging
import time
from concurrent.futures import CancelledError
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path

from gccore import Settings, readers
from gccore.analysis import Analysis, Outcome, find_device, load_models, part_from_json
from gccore.base import DEFAULT_LIMITS, GclabError
from gccore.evaluation import Truth
from gclab_store import results
from gclab_store.blobs import Folder
from gclab_store.errors import DISK_FULL
from gclab_store.work import Work
from gclab_worker.messages import Combined, Failed, Message, Planned, Progress, Ran, Ready, Stopped

PROGRESS_SECONDS = 0.2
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


def serve(pipe: Connection, device: str | None) -> None:
    """Give exactly one answer to each Work."""
    try:
        device, description = find_device(device)
    except GclabError as error:
        pipe.send(Failed(str(error)))
        return
    load_models()
    pipe.send(Ready(description))
    last_job = _LastJob()
    while True:
        if not pipe.poll(FORGET_SECONDS):
            last_job.forget()
        if work := pipe.recv():
            pipe.send(_answer(work, last_job, device, pipe))


def _answer(work: Work, last_job: _LastJob, device: str, pipe: Connection) -> Message:
    try:
        return _do(work, last_job.analysis_for(work), device, pipe)
    except CancelledError:
        return Stopped()
    except GclabError as error:
        return Failed(str(error))
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return Failed(DISK_FULL)
        return Failed(
            f"A worker could not use the data folder, which all must share: {error.strerror}."
        )
    except Exception as error:
        log.exception("Job %s failed.", work.folder.name)
        return Failed(f"The fit failed: {type(error).__name__}: {str(error)[:300]}", fatal=True)


def _do(work: Work, analysis: Analysis, device: str, pipe: Connection) -> Message:
    if work.part is not None:
        device = "cpu" if analysis.settings.device == "cpu" else device
        reported = time.monotonic()

        def report(done: float) -> None:
            nonlocal reported
            if time.monotonic() - reported > PROGRESS_SECONDS:
                reported = time.monotonic()
                pipe.send(Progress(done))
                if pipe.poll():
                    raise CancelledError

        outcome = analysis.run(part_from_json(work.part), device, report)
        (folder := Folder(work.folder)).create()
        return Ran(folder.put(outcome.save))
    finished = []
    for spec, blob in work.finished:
        part = part_from_json(spec)
        finished.append((part, Outcome.load(part, work.folder / blob)))
    if parts := analysis.plan(finished):
        return Planned([part.to_json() for part in parts])
    truth = None if work.truth is None else Truth.parse(work.truth)
    result = analysis.combine(finished, truth)
    return Combined(results.summarise(result), list(results.pack(result)))
