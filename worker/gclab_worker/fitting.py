"""What runs inside the fit process: gccore's plan, run and combine, between files."""

import logging
import time
from functools import lru_cache
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from gccore import analysis
from gccore.errors import GclabError
from gccore.gpu import find_device
from gccore.series import Series
from gccore.settings import Settings
from gccore.truth import Truth
from gclab_store import results
from gclab_store.blobs import Folder
from gclab_store.jobs import Work
from gclab_worker.messages import Combined, Failed, Message, Planned, Progress, Ran, Ready

PROGRESS_SECONDS = 0.2

log = logging.getLogger(__name__)
_load_series = lru_cache(maxsize=1)(Series.load)


def serve(pipe: Connection, device: str | None) -> None:
    try:
        device = str(find_device(device))
    except GclabError as error:
        pipe.send(Failed(str(error)))
        return
    pipe.send(Ready(device))
    while True:
        work = pipe.recv()
        try:
            answer = _do(work, device, pipe)
        except GclabError as error:
            answer = Failed(str(error))
        except OSError as error:
            answer = Failed(f"The worker could not use its data folder: {error.strerror}.")
        except Exception as error:
            log.exception("Job %s failed.", work.folder.name)
            answer = Failed(f"The fit failed: {type(error).__name__}: {str(error)[:300]}")
        pipe.send(answer)


def _do(work: Work, device: str, pipe: Connection) -> Message:
    series, settings = _load_series(work.series), Settings.parse(work.settings)
    if work.part is not None:
        reported = time.monotonic()

        def report(done: float) -> None:
            nonlocal reported
            if time.monotonic() - reported > PROGRESS_SECONDS:
                reported = time.monotonic()
                pipe.send(Progress(done))

        output: dict[str, Any] = analysis.run(series, settings, work.part, device, report)
        return Ran(Folder(work.folder).put(lambda file: np.savez(file, **output)))
    finished = []
    for part, blob in work.finished:
        with np.load(work.folder / blob) as saved:
            finished.append((part, dict(saved)))
    if parts := analysis.plan(series, settings, finished):
        return Planned(parts)
    truth = None if work.truth is None else Truth.parse(work.truth)
    result = analysis.combine(series, settings, finished, truth)
    return Combined(results.summarise(result), list(results.pack(result)))
