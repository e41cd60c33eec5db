"""The terms of a system's mechanisms, side by side, so that all are worked out at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import nan
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from gccore.base.arrays import Array
from gccore.mechanisms.system.columns import Columns
from gccore.mechanisms.system.stored import Floats, Places

NO_PARTNER = -1


class ColumnTerm(NamedTuple):
    """A column's value `lag` samples ago, or a function of it, times any partner's value."""

    column: int
    lag: int
    knot: float | None = None  # it is flat below this, as a hinge
    jumps: bool = False  # or it is 1 above the knot, and otherwise 0
    partner: int = NO_PARTNER
    partner_lag: int = 0
    # The samples over which its weight came in. By the end of the series it is whole.
    ramp: tuple[int, int] | None = None

    @property
    def is_curve(self) -> bool:
        """Whether it bends, and reads only one value."""
        is_square = (self.column, self.lag) == (self.partner, self.partner_lag)
        return not self.ramp and (
            is_square or (self.knot is not None and self.partner == NO_PARTNER)
        )

    @property
    def is_line(self) -> bool:
        return self.knot is None and self.partner == NO_PARTNER and not self.ramp


@dataclass(frozen=True, eq=False)
class Terms:
    """Each array is (term,), and but for `targets` is as in a ColumnTerm. NaN is no knot."""

    targets: Places  # the column whose mechanism it is in
    columns: Places
    lags: Places
    knots: Floats
    jumps: Places
    partners: Places
    partner_lags: Places

    @classmethod
    def of(cls, each: Sequence[Sequence[ColumnTerm]]) -> Self:
        """From those of each column's mechanism."""
        rows = [
            (at, *it[:2], nan if it.knot is None else it.knot, *it[3:6])
            for at, some in enumerate(each)
            for it in some
        ]
        fields = np.array(rows, dtype=float).reshape(-1, 7).T
        return cls(*(it if at == 3 else it.astype(int) for at, it in enumerate(fields)))

    def __len__(self) -> int:
        return len(self.targets)

    def only(self, chosen: Array | slice) -> Self:
        return type(self)(*(getattr(self, name)[chosen] for name in self.__dataclass_fields__))

    @property
    def depth(self) -> int:
        return int(max(self.lags.max(initial=0), self.partner_lags.max(initial=0)))

    @cached_property
    def bent(self) -> Array:
        """The places of those that are no lines."""
        return np.flatnonzero(np.isfinite(self.knots) | (self.partners != NO_PARTNER))

    def adding(self, columns: int, weights: Array | float = 1.0) -> sparse.csr_array:
        """(column, term): the matrix that adds each term to its target."""
        entries = weights * np.ones(len(self)), (self.targets, np.arange(len(self)))
        return sparse.csr_array(entries, shape=(columns, len(self)))

    def at(self, values: Array, rows: Array, seen: Columns) -> Array:
        """(term, row, ...), from values (column, sample, ...)."""
        found = values[self.columns[:, None], rows - self.lags[:, None]]
        if len(bent := self.bent):
            found[bent] = self.bends(found[bent], self.of_partners(values, rows), seen)
        return np.asarray(found)

    def of_partners(self, values: Array, rows: Array) -> Array:
        """(bent term, row, ...). It is of no use for a term that has none."""
        return np.asarray(
            values[self.partners[self.bent, None], rows - self.partner_lags[self.bent, None]]
        )

    def bends(self, own: Array, others: Array, seen: Columns) -> Array:
        """The bent terms, from their columns' values and their partners', each (bent term, ...).

        Past the values that were seen, a product goes on along its tangent. Otherwise it would
        feed on itself when a forecast is iterated.
        """
        knots, columns, partners = (
            it[self.bent] for it in (self.knots, self.columns, self.partners)
        )
        own, others = own.T, others.T

        def curve(values: Array) -> Array:
            return np.where(self.jumps[self.bent], values > knots, np.fmax(values, knots))

        whole, within = curve(own), curve(own.clip(seen.lows[columns], seen.highs[columns]))
        factor = others.clip(seen.lows[partners], seen.highs[partners])
        return np.where(
            partners == NO_PARTNER, whole, whole * factor + within * (others - factor)
        ).T
