"""The paper's protocol and no more: the grid search, without the edge test that a fit adds."""

from typing import Any

from gccore import Series, Settings
from gccore.analysis import Analysis
from gccore.base.arrays import Array
from gccore.models.catalog import resolve
from gccore.models.training.grid import Grid
from gccore.models.training.parts import Search


def search(series: Series, **given: Any) -> dict[str, Array]:
    """The scores, and the best grid point's own scores and held-out errors."""
    analysis = Analysis(series, Settings(preset="paper", **given))
    found = [analysis.run(part).found for part in analysis.plan() if isinstance(part, Search)]
    grid = Grid(resolve(analysis.settings, series.outline()), found)
    point = grid.best_point()
    return {
        "scores": grid.scores(point),
        "of_point": grid.members.scores[0, point],
        "error": grid.members.error[0, point],
    }
