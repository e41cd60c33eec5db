"""The rows that a system is fitted to, and one column's regression in them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gccore.base.arrays import Array
from gccore.mechanisms.system.columns import Columns
from gccore.mechanisms.system.terms import ColumnTerm, Terms

RIDGE = 1e-10  # of a term's sum of squares, so that terms which fix each other can be solved


@dataclass(frozen=True, eq=False)
class Rows:
    columns: Columns
    values: Array  # (column, sample), in standard units
    samples: Array  # (row,)
    held: Array  # (row,): true for those that are held out
    seen: Array  # (column, row): false where the value was filled in
    clock: Array  # (term, row)

    def design(self, target: int, terms: Sequence[ColumnTerm]) -> Array:
        """(term + 1, row), with the target last."""
        found = Terms.of([[*terms, ColumnTerm(target, 0)]]).at(
            self.values, self.samples, self.columns
        )
        for at, term in enumerate(terms):
            if term.ramp:
                found[at] *= np.interp(self.samples, term.ramp, [0, 1])
        return found


def products_of(variables: Array) -> Array:
    """(variable, variable), of (variable, row)."""
    products = variables @ variables.T
    products.flat[:: len(products) + 1] += RIDGE * (products.diagonal() + variables.shape[1])
    return np.asarray(products)


def regressed(products: Array, places: Array) -> Array:
    """The weights (variable,) that leave the last variable's error, given those at `places`."""
    weights = np.zeros(len(products))
    weights[places], weights[-1] = (
        -np.linalg.solve(products[places][:, places], products[places, -1]),
        1,
    )
    return weights
