"""The paper's protocol and no more: the grid search, without the edge test that a fit adds."""

from typing import Any

import gccore
from gccore.base.arrays import Array
from gccore.data.series import Series
from gccore.procedures.training.search import choose_point
from gccore.runtime.parts import gather


def search(series: Series, **given: Any) -> dict[str, Array]:
    """The scores and held-out errors at the best grid point."""
    settings, channels = gccore.Settings(preset="paper", **given), len(series.channels)
    parts = [part for part in gccore.plan(series, settings) if part.task == "search"]
    finished = [(part, gccore.run(series, settings, part)) for part in parts]
    point = choose_point(finished, channels)
    return {key: gather(finished, "search", key, channels)[0, point] for key in ("scores", "error")}
