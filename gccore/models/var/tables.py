"""The tables of `var`: coefficients, criteria, checks, shocks and long-run relations."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gccore.base.arrays import Array, as_lists
from gccore.data.lagged import Standardised
from gccore.data.slicing import moment
from gccore.granger.edge_test import UntestableError
from gccore.granger.f_test import FTest
from gccore.granger.lag_choice import for_criteria
from gccore.linear import textbook
from gccore.linear.cointegration import cointegration
from gccore.networks.recipe import TrainingRecipe
from gccore.results.notes import Note

MOST_COEFFICIENTS = 1_000_000  # in all the graphs of a result
MOST_CONTRIBUTIONS = 300_000  # likewise: channels² × rows
ROWS_PER_WEIGHT = 2


@dataclass(frozen=True, eq=False)
class Tables:
    measures: dict[str, Array] = field(default_factory=dict)
    listings: dict[str, Any] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)


def tabulate(test: FTest, recipe: TrainingRecipe, longest: int) -> Tables:
    """Of the regression at max_lag, with no lag added. The criteria go up to lag `longest`."""
    try:
        fit, errors = test.plain, test.corrections.errors
    except UntestableError:  # the test's own note says why
        return Tables()
    units, root = test.data.units[1], fit.largest_root
    tables = Tables(
        listings={
            "lag_criteria": textbook.lag_criteria(for_criteria(test.data, longest), longest, units),
            "whiteness": textbook.whiteness(fit),
            "stability": None if root is None else {"largest_root": root, "stable": root < 1},
        }
    )
    if not recipe.blocks and recipe.pairs_in_all * recipe.max_lag <= MOST_COEFFICIENTS:
        tables.measures.update(textbook.coefficients(fit, test.data, errors))
    if not recipe.horizon:
        return tables
    if fit.fixed.any() or fit.degrees_of_freedom <= len(units) or np.linalg.cond(fit.noise) > 1e10:
        tables.notes.append(Note.of("no impulses"))
        return tables
    order = np.array(recipe.shock_places())
    tables.measures.update(textbook.impulses(fit, units, recipe.horizon, order, recipe.seed))
    tables.notes.append(Note.of("shocks", channels=np.array(recipe.nodes)[order]))
    if fit.sample.stride == 1 and recipe.pairs_in_all * fit.rows <= MOST_CONTRIBUTIONS:
        tables.listings["history"] = _history(test, order)
    if root is not None and root >= 1:
        tables.notes.append(Note.of("unstable"))
    return tables


def _history(test: FTest, order: Array) -> dict[str, Any]:
    """The baseline is what is left: the path that the start and the clock's terms alone give."""
    series, rows, (means, units) = test.data.series, test.plain.sample.rows, test.data.units
    parts = textbook.contributions(test.plain, order) * units[:, None, None]
    values = test.data.lagged(0).values[rows] * units + means
    times = [moment(series, at)["time"] if series.has_clock else at for at in rows.tolist()]
    baselines = as_lists(values.T - parts.sum(axis=1))
    return {"times": times, "baselines": baselines, "contributions": as_lists(parts)}


def long_run(data: Standardised, recipe: TrainingRecipe) -> Tables:
    """The tables of cointegration, from the longest unbroken run."""
    assert recipe.cointegration is not None
    history, count = data.series.history(), len(recipe.nodes)
    values = data.series.values[(last := history.argmax()) - history[last] : last + 1]
    needed = ROWS_PER_WEIGHT * count * (recipe.max_lag + 2)
    if (
        len(values) < needed
        or np.linalg.matrix_rank(
            np.diff(data.lagged(0).values[last + 1 - len(values) : last + 1], axis=0), rtol=1e-6
        )
        < count
    ):
        return Tables(notes=[Note.of("no cointegration", rows=needed)])
    found = cointegration(values, recipe.max_lag, recipe.trend or "constant", recipe.cointegration)
    notes = [Note.of("longest run", samples=len(values))] * bool(len(values) < (history >= 0).sum())
    return Tables(listings={"cointegration": found}, notes=notes)
