"""The terms that a mechanism is a weighted sum of, and their values in the rows of a series."""

from collections.abc import Sequence
from itertools import chain
from math import inf
from typing import NamedTuple

import numpy as np

from gccore.base.arrays import Array
from gccore.base.jit import kernel

NO_PARTNER = CONSTANT = -1  # as a term's channel, it is one that is always 1

# The shapes of a term. The last three read a channel's code: its level, or its angle in radians.
LINE = 0  # the value, or with a knot a hinge, which is flat below that value
JUMP = 1  # 1 above the knot, and otherwise 0
LEVEL = 2  # 1 at the level whose code is the knot, and otherwise 0
SINE = 3  # sin(harmonic × angle + knot)
PULL = 4  # the same, of the angle less its partner's, as between Kuramoto's oscillators


class Term(NamedTuple):
    """A channel's value `lag` samples ago, or a function of it. Lag 0 is the same sample.

    With a partner it is multiplied by the partner's value, unless it is a PULL. With a ramp it is
    multiplied by that too.
    """

    channel: int
    lag: int
    knot: float = -inf
    partner: int = NO_PARTNER
    partner_lag: int = 0
    span: int = 1  # a line is the mean of so many lags, from `lag` on
    shape: int = LINE
    harmonic: int = 1
    # Its ramp, if these differ: 0 up to the first sample, and 1 from the second on.
    ramp_start: int = 0
    ramp_stop: int = 0

    def lags_of(self, channel: int) -> set[int]:
        """The lags at which it reads that channel's past. There are none if it does without it."""
        inputs = (self.channel, self.lag), (self.partner, self.partner_lag)
        return {lag for theirs, lag in inputs if theirs == channel and lag}

    @property
    def is_product(self) -> bool:
        """Whether another input decides its size. A square is a function of one input."""
        is_square = self[:2] == (self.partner, self.partner_lag)
        return self.partner != NO_PARTNER and self.shape != PULL and not is_square

    @property
    def has_ramp(self) -> bool:
        return self.ramp_start < self.ramp_stop

    def ramp(self, samples: Array) -> Array:
        """What a term that has one is multiplied by at those samples."""
        return np.asarray(np.interp(samples, [self.ramp_start, self.ramp_stop], [0, 1]))

    def of_input(self, values: Array, codes: Array) -> Array:
        """A term that is no product, where its channel has those values and codes."""
        if self.shape in (SINE, PULL):
            own = np.sin(self.harmonic * codes + self.knot)
        elif self.shape == LINE:
            own = np.maximum(values, self.knot)
        else:
            own = 1.0 * (values > self.knot if self.shape == JUMP else codes == self.knot)
        return np.asarray(own if self.partner == NO_PARTNER or self.shape == PULL else own * values)


def columns_of(
    terms: Sequence[Term], rows: Array, values: Array, totals: Array, codes: Array
) -> tuple[Array, Array]:
    """Each term in those rows less its mean, as (term, row), and those means.

    The last three are as in `Channels`.
    """
    fields = np.fromiter(chain.from_iterable(terms), float).reshape(-1, len(Term._fields))
    columns: tuple[Array, Array] = _columns(values, totals, codes, fields, rows)
    return columns


@kernel
def at_lag(values: Array, rows: Array, lag: int) -> Array:
    """Rows that are unbroken need no copy."""
    first, last = rows[0] - lag, rows[-1] - lag
    return values[first : last + 1] if last - first + 1 == len(rows) else values[rows - lag]


@kernel
def _columns(
    values: Array, totals: Array, codes: Array, terms: Array, rows: Array
) -> tuple[Array, Array]:
    columns, means = np.empty((len(terms), len(rows))), np.empty(len(terms))
    for at, column in enumerate(columns):
        channel, lag, knot = int(terms[at, 0]), int(terms[at, 1]), terms[at, 2]
        partner, partner_lag, span = int(terms[at, 3]), int(terms[at, 4]), int(terms[at, 5])
        shape, harmonic, start, stop = int(terms[at, 6]), terms[at, 7], terms[at, 8], terms[at, 9]
        read = values if shape in (LINE, JUMP) else codes
        if channel == CONSTANT:
            column[:] = 1
        elif span > 1:
            own = at_lag(totals[channel, 1:], rows, lag)
            before = at_lag(totals[channel], rows, lag + span - 1)
            for row in range(len(rows)):
                column[row] = (own[row] - before[row]) * (1 / span)
        else:
            own = at_lag(read[channel], rows, lag)
            if shape == LINE:
                for row in range(len(rows)):
                    column[row] = max(own[row], knot)
            elif shape in (JUMP, LEVEL):
                for row in range(len(rows)):
                    column[row] = own[row] > knot if shape == JUMP else own[row] == knot
            else:
                for row in range(len(rows)):
                    origin = codes[partner, rows[row] - partner_lag] if shape == PULL else 0.0
                    column[row] = np.sin(harmonic * (own[row] - origin) + knot)
        if partner != NO_PARTNER and shape != PULL:
            other = at_lag(values[partner], rows, partner_lag)
            for row in range(len(rows)):
                column[row] *= other[row]
        if start < stop:
            for row in range(len(rows)):
                column[row] *= min(max((rows[row] - start) / (stop - start), 0.0), 1.0)
        total = 0.0  # loops are vectorised, as numba's own sum is not
        for row in range(len(rows)):
            total += column[row]
        means[at] = mean = total / len(rows)
        for row in range(len(rows)):
            column[row] -= mean
    return columns, means
