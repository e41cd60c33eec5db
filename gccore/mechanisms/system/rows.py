"""The rows that a system is fitted to, and one column's regression in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gccore.base.arrays import Array
from gccore.mechanisms.system.columns import Columns
from gccore.mechanisms.system.terms import NO_PARTNER, ColumnTerm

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
        """(variable, row): the clock's terms, those terms, and last the target."""
        design, samples = (
            np.empty((len(self.clock) + len(terms) + 1, len(self.samples))),
            self.samples,
        )
        design[: len(self.clock)] = self.clock
        is_unbroken = samples[-1] - samples[0] + 1 == len(samples)

        def at_lag(column: int, lag: int) -> Array:
            rows = slice(samples[0] - lag, samples[-1] + 1 - lag) if is_unbroken else samples - lag
            return self.values[column, rows]

        # It is as `Terms.at`, within the range that was seen. One by one, they stay in the cache.
        for row, term in zip(
            design[len(self.clock) :], [*terms, ColumnTerm(target, 0)], strict=True
        ):
            own = at_lag(term.column, term.lag)
            row[:] = (
                own
                if term.knot is None
                else own > term.knot
                if term.jumps
                else np.maximum(own, term.knot)
            )
            if term.partner != NO_PARTNER:
                row *= at_lag(term.partner, term.partner_lag)
            if term.ramp:
                row *= np.interp(samples, term.ramp, [0, 1])
        return design

    def sums(self, target: int, terms: Sequence[ColumnTerm]) -> "Sums":
        design = self.design(target, terms)
        if not (seen := self.seen[target]).all():
            design *= seen
        held = design.compress(self.held, axis=1)
        return Sums(design, products_of(design), held @ held.T, int(np.count_nonzero(seen)))


class Sums(NamedTuple):
    """One column's variables, and their sums of products in the rows where it was seen."""

    design: Array  # as `Rows.design` gives it, with 0 in the other rows
    whole: Array
    held: Array  # in those of them that are held out
    rows: int


def products_of(variables: Array) -> Array:
    """(variable, variable), of (variable, row)."""
    products = variables @ variables.T
    products.flat[:: len(products) + 1] += RIDGE * (products.diagonal() + variables.shape[1])
    return np.asarray(products)


def among(products: Array, places: Sequence[int]) -> Array:
    return products.take(places, axis=0).take(places, axis=1)


def regressed(products: Array, places: list[int]) -> Array:
    """The weights (variable,) that leave the last variable's error, given those at `places`."""
    weights, ours = np.zeros(len(products)), among(products, [*places, -1])
    weights[places], weights[-1] = -np.linalg.solve(ours[:-1, :-1], ours[-1, :-1]), 1
    return weights
