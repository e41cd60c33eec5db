"""Recordings as the evidence takes them: standardised, oriented and free of the clock."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gccore.base.arrays import Array, since
from gccore.base.placement import Placed, beside, library, to_device, to_host, zeros
from gccore.classifier.evidence import clock
from gccore.classifier.evidence.runs import Runs
from gccore.classifier.recording import Recording


class Readied(NamedTuple):
    raw: Runs  # with what the clock explains
    runs: Runs  # without it
    turned: Array  # (graph, channel): the sign by which each was multiplied
    left: Array  # the same: the share of its variance that the clock leaves
    removed: list[list[dict[str, Any]]]
    response: Placed | None  # like the values: the evoked responses, if any was taken out


def readied(recordings: Sequence[Recording], device: str) -> Readied:
    """They have one layout. Each has its own seasons, so they are joined only once those are out.

    Several are readied on the host, or the device would be waited for at each.
    """
    history, place = recordings[0].history, device if len(recordings) == 1 else "cpu"
    raws = [Runs.standardised(to_device(_without_turning(it), place), history) for it in recordings]
    turned = np.array([*map(_orient, raws)])
    each = [
        clock.without_schedules(raw, it.phases, it.clean)
        for raw, it in zip(raws, recordings, strict=True)
    ]

    def joined(values: list[Placed]) -> Placed:
        stack = values[0][:, None] if len(values) == 1 else np.stack(values, axis=1)
        return to_device(stack, device)

    response = None
    if any(it.response is not None for it in each):
        none = zeros(raws[0].values, *raws[0].values.shape)
        response = joined([none if it.response is None else it.response for it in each])
    raw = Runs(joined([it.values for it in raws]), history)
    runs = Runs(joined([it.runs.values for it in each]), history)
    left, removed = np.array([it.left for it in each]), [it.removed for it in each]
    return Readied(raw, runs, turned, left, removed, response)


def _without_turning(recording: Recording) -> Array:
    """A copy of the values, less each angle's steady rotation, which would dwarf the rest."""
    values, angles = recording.values.copy(), np.isfinite(recording.turns)
    rows = np.flatnonzero(recording.history >= 1)
    if angles.any() and len(rows):
        rates = (values[rows] - values[rows - 1])[:, angles].mean(axis=0)
        values[:, angles] -= since(np.diff(recording.trials, prepend=-1) > 0)[:, None] * rates
    return values


def _orient(runs: Runs) -> Array:
    """Turn one graph's channels in place, so that negating one changes nothing. Gives the signs.

    They are turned to agree with their leading component, and then all together, so that their skew
    is positive.
    """
    values, steps = runs.values, runs.steps().values
    leading = np.linalg.eigh(to_host(values.T @ values + steps.T @ steps))[1][:, -1]
    signs = np.where(leading < 0, -1.0, 1.0)
    if to_host(library(values).einsum("sc,sc,sc->c", values, values, values)) @ signs < 0:
        signs = -signs
    values *= beside(values, signs)
    return signs
