"""What runs inside the fit process: gccore's plan, run and combine, between files."""

import errno
import logging
import time
from concurrent.futures import CancelledError
from functools import lru_cache
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from gccore import analysis
from gccore.base.errors import GclabError
from gccore.data.series import Series
from gccore.evaluation.truth import Truth
from gccore.runtime.devices import describe, find_device
from gccore.settings.settings import Settings
from gclab_store import results
from gclab_store.blobs import Folder
from gclab_store.errors import DISK_FULL
from gclab_store.work import Work
from gclab_worker.messages import Combined, Failed, Message, Planned, Progress, Ran, Ready, Stopped

PROGRESS_SECONDS = 0.2
FORGET_SECONDS = 60  # an idle process lets go of its last series

log = logging.getLogger(__name__)
_load_series = lru_cache(maxsize=1)(Series.load)


def serve(pipe: Connection, device: str | None) -> None:
    """Give exactly one answer to each Work."""
    try:
        found = find_device(device)
    except GclabError as error:
        pipe.send(Failed(str(error)))
        return
    pipe.send(Ready(describe(found)))
    while True:
        if not pipe.poll(FORGET_SECONDS):
            _load_series.cache_clear()
        if work := pipe.recv():
            pipe.send(_answer(work, str(found), pipe))


def _answer(work: Work, device: str, pipe: Connection) -> Message:
    try:
        return _do(work, device, pipe)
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


def _do(work: Work, device: str, pipe: Connection) -> Message:
    series, settings = _load_series(work.series), Settings.parse(work.settings)
    if work.part is not None:
        device = "cpu" if settings.device == "cpu" else device
        reported = time.monotonic()

        def report(done: float) -> None:
            nonlocal reported
            if time.monotonic() - reported > PROGRESS_SECONDS:
                reported = time.monotonic()
                pipe.send(Progress(done))
                if pipe.poll():
                    raise CancelledError

        output: dict[str, Any] = analysis.run(series, settings, work.part, device, report)
        (folder := Folder(work.folder)).create()
        return Ran(folder.put(lambda file: np.savez(file, **output)))
    finished = []
    for part, blob in work.finished:
        with np.load(work.folder / blob) as saved:
            finished.append((part, dict(saved)))
    if parts := analysis.plan(series, settings, finished):
        return Planned(parts)
    truth = None if work.truth is None else Truth.parse(work.truth)
    result = analysis.combine(series, settings, finished, truth)
    return Combined(results.summarise(result), list(results.pack(result)))
