"""The reply to `forecast`."""

import numpy as np

from gccore.asking.asked import Asked, by_step
from gccore.mechanisms.questions.forecast import forecast
from gccore.results.replies import Reply
from gccore.settings.questions import Forecast


def reply_with_a_forecast(asked: Asked, question: Forecast) -> Reply:
    system, recent, names = asked.system, asked.recent, asked.readings
    ahead, behind = np.arange(1, question.steps + 1), np.arange(1 - recent.original.shape[1], 1)
    future, past = (
        system.clock.times(recent.time, it, recent.dated, recent.row_step) for it in (ahead, behind)
    )
    if recent.counts_rows:
        future, past = future.astype(int), past.astype(int)
    found = forecast(system, recent, question.steps, asked.rng)
    ours, own = system.forecaster.errors[:, [it.column for it in system.columns.readings]].tolist()
    return Reply(
        asked.result,
        question,
        by_step({"step": ahead, "time": future}, names, found._asdict()),
        by_step({"time": past}, names, {"value": system.columns.read(recent.original)}),
        errors=dict(zip(names, zip(ours, own, strict=True), strict=True)),
        remarks={"last trial": names * (not asked.new and asked.result.provenance["n_trials"] > 1)},
        counts_rows=recent.counts_rows,
    )
