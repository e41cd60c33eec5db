"""Channels that are the logarithm, the difference or the growth of another.

They are one thing. Fitted together, each would forecast the others exactly, and hide their edges.
"""

from collections.abc import Iterator

import numpy as np

from gccore.base.arrays import Array
from gccore.base.rounding import resolution
from gccore.data.series import Series
from gccore.readers.copies import ALIKE, is_copy

GLANCED_SAMPLES, FEWEST_SAMPLES = 200, 12
YEAR_ON_YEAR = (4, 12)  # the lags of quarters and months


def find_restated(series: Series) -> dict[str, tuple[str, str]]:
    """Each with the channel that it follows from, and how."""
    lags = (1, *YEAR_ON_YEAR * (series.dated and not series.sampling_rate))
    values, names, found = series.values, series.channels, dict[str, tuple[str, str]]()
    glance = values[max(len(values) - GLANCED_SAMPLES, 0) // 2 :][:GLANCED_SAMPLES]
    if len(glance) < FEWEST_SAMPLES:
        return found
    own = _directions(glance)
    for form, (how, restated, _) in enumerate(_forms(glance, lags, 0)):
        for ours, theirs in np.argwhere(np.square(own.T @ _directions(restated)) > ALIKE).tolist():
            if ours == theirs or names[ours] in found or _root(names[theirs], found) == names[ours]:
                continue
            some = values[: 50 * GLANCED_SAMPLES, [ours, theirs]]
            _, exact, rounding = [*_forms(some[:, 1], lags, _step(some[:, 1]))][form]
            exact[[it for it in (*series.trial_starts, *series.gaps) if it < len(exact)]] = np.nan
            if is_copy(np.where(np.isnan(exact), np.nan, some[:, 0]), exact, rounding):
                found[names[ours]] = names[theirs], how
    return found


def _forms(values: Array, lags: tuple[int, ...], step: float) -> Iterator[tuple[str, Array, float]]:
    """Each function in words, its values, and how coarse a rounding to `step` makes them."""
    positive = np.where(values > 0, values, np.nan)
    logs, relative = np.log(positive), step / np.fmin.reduce(positive, axis=None)

    def before(array: Array, lag: int) -> Array:
        return np.concatenate([np.full_like(array[:lag], np.nan), array[:-lag]])

    yield "the log", logs, relative
    for lag in lags:
        over = f"{lag}-step " * (lag > 1)
        yield f"the {over}difference", values - before(values, lag), 2 * step
        yield f"the {over}difference in the log", logs - before(logs, lag), 2 * relative
        yield f"the {over}growth", positive / before(positive, lag), 3 * relative


def _directions(values: Array) -> Array:
    """Each column's steps, with a length of 1. Levels that merely share a trend are alike too."""
    steps = np.nan_to_num(np.diff(values, axis=0)[max(YEAR_ON_YEAR) * (len(values) > 50) + 1 :])
    steps /= np.abs(steps).max(axis=0).clip(np.finfo(float).tiny)
    steps -= steps.mean(axis=0)
    return np.asarray(steps / np.linalg.norm(steps, axis=0).clip(1e-9))


def _step(values: Array) -> float:
    return float(resolution(values[np.isfinite(values), None])[0])


def _root(name: str, found: dict[str, tuple[str, str]]) -> str:
    return _root(found[name][0], found) if name in found else name
