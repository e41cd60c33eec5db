"""The reply to `root_causes`."""

import numpy as np
import pandas as pd

from gccore.asking.asked import Asked, by_step
from gccore.base.arrays import Array
from gccore.base.errors import InputError
from gccore.data.series import Series
from gccore.mechanisms.questions.followers import NONE
from gccore.mechanisms.questions.root_causes import root_causes
from gccore.results.replies import Reply
from gccore.settings.questions import Question

MOST_VALUES, MOST_DRAWN_CAUSES = 1_000_000, 6


def reply_with_causes(asked: Asked, question: Question) -> Reply:
    series, original = _checked(asked.new)
    columns, used = asked.system.columns, asked.result.settings
    found = root_causes(asked.system, series, original, used["fdr"], asked.rng)
    called, times = found.q_values <= used["fdr"], _times(series, used.get("downsample", 1))
    names = np.array([*columns.channels[: columns.nodes], None], dtype=object)  # the last for none
    is_moved = called | (found.explained_by != NONE)
    order = np.lexsort((-np.nan_to_num(found.surprises, nan=-np.inf), ~is_moved, ~called))
    table = {
        "channel": names[order].tolist(),
        "surprise": found.surprises[order].clip(0),
        "onset": pd.Series(times[found.onsets[order]]).where(called[order]),
        "q_value": found.q_values[order],
        "explained_by": pd.Series(names[found.explained_by[order]].tolist(), dtype=object),
    }
    first = order[: is_moved.sum() or None][:MOST_DRAWN_CAUSES]
    drawn = {"value": found.values[first], "expected": found.expected[first]}
    return Reply(
        asked.result,
        question,
        pd.DataFrame(table),
        by_step({"time": times}, names[first].tolist(), drawn),
        counts_rows=not series.has_clock,
        causes=names[order[called[order]]].tolist(),
        stuck=names[:-1][called & found.is_stuck].tolist(),
    )


def _checked(new: tuple[Series, Array] | None) -> tuple[Series, Array]:
    if new is None:
        raise InputError("Root causes are those of new data. Give the data.", "data")
    if new[1].size > MOST_VALUES:
        count, samples = new[1].shape
        raise InputError(
            f"Root causes are sought in up to {MOST_VALUES // count:,} samples of {count:,} "
            f"channels, not {samples:,}. Give the stretch around the incident.",
            "data",
        )
    return new


def _times(series: Series, downsampled_by: int) -> Array:
    """(sample,): dates or times, or with no clock, the rows of the data as they were given."""
    if not series.has_clock:
        return np.arange(len(series.values)) * downsampled_by
    if series.dated:
        return np.asarray(pd.to_datetime(series.clock(), unit="s").round("us").to_numpy())
    return series.clock().round(9)
