"""The tables of `var`: coefficients, criteria, checks of the model, and impulse responses."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gccore.base.arrays import Array
from gccore.granger.edge_test import UntestableError
from gccore.granger.f_test import FTest
from gccore.granger.lag_choice import for_criteria
from gccore.linear import textbook
from gccore.networks.recipe import TrainingRecipe
from gccore.results.notes import Note

MOST_COEFFICIENTS = 1_000_000  # in all the graphs of a result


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
    (means, units), root = test.data.units, fit.largest_root
    tables = Tables(
        listings={
            "lag_criteria": textbook.lag_criteria(for_criteria(test.data, longest), longest, units),
            "whiteness": textbook.whiteness(fit),
            "stability": None if root is None else {"largest_root": root, "stable": root < 1},
        }
    )
    if not recipe.blocks and recipe.pairs_in_all * recipe.max_lag <= MOST_COEFFICIENTS:
        tables.measures.update(textbook.coefficients(fit, means, units, errors))
    if not recipe.horizon:
        return tables
    if fit.fixed.any() or fit.degrees_of_freedom <= len(units) or np.linalg.cond(fit.noise) > 1e10:
        tables.notes.append(Note.of("no impulses"))
        return tables
    order = np.array(recipe.shock_places())
    tables.measures.update(textbook.impulses(fit, units, recipe.horizon, order, recipe.seed))
    tables.notes.append(Note.of("shocks", channels=np.array(recipe.nodes)[order]))
    if root is not None and root >= 1:
        tables.notes.append(Note.of("unstable"))
    return tables
