"""Least squares of one channel on those of some terms that earn their price."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Self

import numpy as np

from gccore.base.arrays import Array
from gccore.base.jit import kernel
from gccore.mechanisms.channels import Channels
from gccore.mechanisms.terms import Term

REQUIRED = -inf  # the price of a term that is taken whatever it gains
ROUNDING = 1e-9  # of a standardised channel's variance. No forecast has less error than this
SPANNED = 1e-8  # a term with less of its variance outside the others adds nothing
ROWS_PER_TERM = 4


@dataclass(frozen=True, eq=False)
class Regression:
    """The output is the last of the columns, and of the rows and columns of `products`."""

    output: Term  # what is forecast: the target at lag 0, or one of its levels
    rows: Array
    terms: list[Term]
    columns: Array  # (term + 1, row), centred
    means: Array  # (term + 1,)
    products: Array  # (term + 1, term + 1), with the noise floor on the diagonal
    inverse: Array  # (term, term): that of the terms' products
    weights: Array  # (term,)
    floor: float  # what the diagonal was raised by
    gains: dict[Term, float]  # the chi-square that each term that was left out would still gain

    @classmethod
    def of(
        cls, channels: Channels, output: Term, rows: Array, prices: Mapping[Term, float]
    ) -> Self:
        """Take the best term while its chi-square exceeds its price, and the rows allow it."""
        offered = [*prices]
        columns, means = channels.columns([*offered, output], rows)
        floor = (channels.floor + ROUNDING) * len(rows)
        products = columns @ columns.T
        products.flat[:: len(products) + 1] += floor
        chosen, gains = _select(products, np.array([*prices.values()], float), len(rows))
        chosen = chosen.tolist()
        if (kept := [*chosen, len(offered)]) != [*range(len(columns))]:
            products = products.take(kept, axis=0).take(kept, axis=1)
            columns, means = columns.take(kept, axis=0), means.take(kept)
        left_out = {term: gain for term, gain in zip(offered, gains.tolist(), strict=True) if gain}
        terms, inverse = [offered[at] for at in chosen], np.linalg.inv(products[:-1, :-1])
        weights = inverse @ products[-1, :-1]
        return cls(output, rows, terms, columns, means, products, inverse, weights, floor, left_out)

    @property
    def error(self) -> float:
        """The sum of the squared errors."""
        return float(self.products[-1, -1] - self.weights @ self.products[-1, :-1])

    def places_of(self, channel: int) -> list[int]:
        """Those of the terms that read that channel's past."""
        return self._places.get(channel, [])

    @cached_property
    def _places(self) -> dict[int, list[int]]:
        places: dict[int, list[int]] = {}
        for at, term in enumerate(self.terms):
            for channel in {term.channel, term.partner} if term.lag else ():
                places.setdefault(channel, []).append(at)
        return places

    def without(self, places: list[int]) -> tuple[Array, float]:
        """The weights if the terms at those places were dropped, and what the error would gain."""
        found: tuple[Array, float] = _without(
            self.weights, self.inverse, np.array(places, np.int64)
        )
        return found

    def worth_keeping(self, prices: Mapping[Term, float]) -> list[Term]:
        """The terms that are left once those that gain less than their price go, worst first."""
        noise = max(self.error, self.floor) / (self.columns.shape[1] - len(self.terms) - 1)
        costs = noise * np.array([prices[term] for term in self.terms])
        weights, inverse, kept = self.weights, self.inverse, np.arange(len(self.terms))
        while ((margins := weights[kept] ** 2 / inverse[kept, kept] - costs[kept]) < 0).any():
            worst = kept[margins.argmin()]
            along, kept = inverse[worst] / inverse[worst, worst], kept[kept != worst]
            weights = weights - weights[worst] * along
            inverse = inverse - np.outer(along, inverse[worst])
        return [self.terms[at] for at in kept]

    def residuals(self, weights: Array) -> Array:
        """(..., row), under weights (..., term)."""
        return np.asarray(self.columns[-1] - weights @ self.columns[:-1])

    def held_out_error(self, held: Array) -> float:
        """The mean squared error in the rows that are true in `held`, if fitted to the others."""
        theirs = self.columns.compress(held, axis=1)
        rest = self.products - theirs @ theirs.T
        weights = np.linalg.solve(rest[:-1, :-1], rest[-1, :-1])
        return float(np.square(theirs[-1] - weights @ theirs[:-1]).sum() / max(held.sum(), 1))


@kernel
def _without(weights: Array, inverse: Array, places: Array) -> tuple[Array, float]:
    """The terms are swept out one by one. LAPACK would take longer to enter than this takes."""
    weights, theirs, loss = weights.copy(), inverse[places], 0.0
    for at, place in enumerate(places):
        change = weights[place] / theirs[at, place]
        loss += change * weights[place]
        for term in range(len(weights)):
            weights[term] -= change * theirs[at, term]
        for later in range(at + 1, len(places)):
            along = theirs[later, place] / theirs[at, place]
            for term in range(len(weights)):
                theirs[later, term] -= along * theirs[at, term]
    return weights, loss


@kernel
def _select(products: Array, prices: Array, rows: int) -> tuple[Array, Array]:
    """Forward selection by a partial Cholesky factor. Required terms are taken in their order."""
    count, most = len(prices), min(len(prices), rows // ROWS_PER_TERM)
    left, score = np.diag(products).copy(), products[count].copy()
    factor, chosen, gains = np.empty((most, count + 1)), np.empty(most, np.int64), np.zeros(count)
    size = 0
    while True:
        best, margin = -1, 0.0
        for term in range(count):
            gains[term] = 0.0
            if left[term] > SPANNED * products[term, term] + 10 * ROUNDING * rows:
                error = max(left[count], ROUNDING * rows)
                gains[term] = score[term] ** 2 / left[term] * (rows - size) / error
                if gains[term] - prices[term] > margin:
                    best, margin = term, gains[term] - prices[term]
        if best < 0 or size == most:
            return chosen[:size], gains
        direction, norm = factor[size], np.sqrt(left[best])
        for term in range(count + 1):
            direction[term] = products[best, term] / norm
        for earlier in range(size):
            along = factor[earlier, best] / norm
            for term in range(count + 1):
                direction[term] -= along * factor[earlier, term]
        for term in range(count + 1):
            score[term] -= direction[count] * direction[term]
            left[term] -= direction[term] ** 2
        left[best], chosen[size], size = 0.0, best, size + 1
