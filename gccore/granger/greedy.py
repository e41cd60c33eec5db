"""A model of one target, grown by its best terms: the null model of the edge test.

It grows in rounds. A round screens every term against the errors, which takes all the rows, and
then chooses among a shortlist of the best, which takes only their Gram matrix.
"""

from copy import copy
from functools import cached_property
from itertools import accumulate
from math import log
from typing import NamedTuple

import numpy as np

from gccore.base.algebra import NEGLIGIBLE
from gccore.base.arrays import Array
from gccore.granger import kernels
from gccore.granger.terms import Inputs, Term

LENIENCE = 0.5  # a term left out of the null model costs validity; one too many only a little power
MOST_TERMS = 40
MOST_COLUMNS = 160
ROWS_PER_COLUMN = 4
FEW = 4  # directions, up to which a kernel is quicker than BLAS
SPANNED = 100 * NEGLIGIBLE  # with less variance left, found by subtraction, a column adds nothing
# Stand-ins for a source are no longer sought once it is plain that they cannot make up for it: its
# chi-square is still this large, and the last round won back less than this share of it.
OVERWHELMING, LEAST_WON_BACK = 100.0, 0.2


class Addition(NamedTuple):
    """Directions that some terms would add to a model's span, in the order of their choice."""

    terms: list[Term]  # (direction,): the one that each is of
    directions: Array  # (direction, row)
    coordinates: Array  # (direction, direction so far): of the column that each was made from

    def first(self, count: int) -> "Addition":
        before = self.coordinates.shape[1] - len(self.terms)
        coordinates = self.coordinates[:count, : before + count]
        return Addition(self.terms[:count], self.directions[:count], coordinates)


class _Surface(NamedTuple):
    """A surface has many columns and is seldom taken, so what is known of it is kept."""

    columns: Array
    gram: Array  # of what lies outside the first `seen` directions
    seen: int


class TargetModel:
    """Starts from the target's own lags. `residual` lies outside its span.

    The span is a list of orthonormal directions, each with a sign. Dropping a source appends, with
    sign -1, the few directions that only it reached. So all that was worked out about the earlier
    directions holds for the smaller model too. The list starts with the nuisance's basis.
    """

    def __init__(self, inputs: Inputs, target: int, own_lags: int, leak: float = 0.0) -> None:
        """A term must have a partial correlation above `leak`."""
        self.inputs, self.target, self.leak = inputs, target, leak
        sample = inputs.sample
        own = sample.nuisance.remove(sample.at(sample.values[target], range(own_lags + 1)))
        self._present = self.residual = own[0]
        self.total = self.error = float(own[0] @ own[0])
        self._rows = inputs.rows - sample.nuisance.size
        self._most = min(MOST_COLUMNS + own_lags, self._rows // ROWS_PER_COLUMN)
        self._known = len(sample.nuisance.basis)
        self._directions = np.empty((self._known + own_lags + 3 * self._most, inputs.rows))
        self._directions[: self._known] = sample.nuisance.basis
        self._signs, self.size = np.ones(self._known), 0
        self.leverage = sample.nuisance.leverage
        self._line_energy, self._line_score = inputs.line_energy, inputs.lines @ own[0]
        self.terms: list[Term] = []
        self._lacks_a_source = False
        self._additions: list[Addition] = []
        self._surfaces: dict[Term, _Surface] = {}
        self.open = np.ones(inputs.count, dtype=bool)  # the inputs that a new term may use
        sizes = kernels.orthonormalise(own[1:], NEGLIGIBLE * inputs.rows).diagonal()
        self._absorb(own[1:][sizes > 0])
        self._own = len(self._signs)  # where the terms' directions start

    @property
    def directions(self) -> Array:
        return self._directions[: len(self._signs)]

    @property
    def beyond_nuisance(self) -> Array:
        return self.directions[self._known :]

    @property
    def degrees_of_freedom(self) -> int:
        return self._rows - self.size

    @property
    def sources(self) -> set[int]:
        return {index // self.inputs.lags for term in self.terms for index in term.inputs}

    def outside(self, variables: Array) -> Array:
        """What is left outside the span of (..., row), which lie outside the nuisance."""
        flat, directions = variables.reshape(-1, self.inputs.rows), self.beyond_nuisance
        inside = (flat @ directions.T * self._signs[self._known :]) @ directions
        return np.asarray(np.subtract(flat, inside, out=inside)).reshape(variables.shape)

    def partners(self) -> Array | slice:
        """The inputs that another is multiplied by."""
        return slice(None) if self.inputs.all_products else self._used()

    def _used(self) -> Array:
        used = {index for term in self.terms for index in term.inputs}
        return np.array(sorted(used | set(self.inputs.of(self.target))))

    def grow(self, level: float, most_terms: int = MOST_TERMS, rival: float = np.inf) -> None:
        """Add the best terms while a p-value, times the size of its family, is `level` or less.

        rival is the error of a model that this one tries to catch up with.
        """
        most_terms += len(self.terms)
        while (room := most_terms - len(self.terms)) > 0:
            found = self.best_terms(level, room) or self._best_surfaces(level, room)
            if found is None:
                return
            behind = self.error - rival
            self.add(found)
            hopeless = max(OVERWHELMING * rival / self._rows, (1 - LEAST_WON_BACK) * behind)
            if self.error - rival > hopeless:
                return

    def best_terms(self, level: float, most_terms: int) -> Addition | None:
        """Those that one round would add."""
        if self.size >= self._most:
            return None
        lines = np.square(self._line_score) / self._line_energy.clip(SPANNED * self.inputs.rows)
        # The whole model has been offered every product, so a stand-in seldom needs two new inputs.
        narrow = self._lacks_a_source and not self.inputs.cheap_products
        partners = self._used() if narrow else self.partners()
        shortlist = self.inputs.shortlist(lines, self.residual, self.open, partners)
        return self._choose(shortlist, level, most_terms)

    def add(self, addition: Addition) -> None:
        self._absorb(addition.directions)
        self.terms = [*self.terms, *dict.fromkeys(addition.terms)]
        self._additions = [*self._additions, addition]

    def without(self, source: int, level: float) -> "TargetModel":
        """The model with that source's terms dropped, and others given the chance to stand in.

        It borrows this model's spare room, and so lasts only until the next call. This model must
        not grow after that.
        """
        self._update_surfaces()  # once for all the sources
        model, theirs = copy(self), set(self.inputs.of(source))
        model.open, model._lacks_a_source = self.open.copy(), True
        model.open[self.inputs.of(source)] = False
        model.terms = [term for term in self.terms if theirs.isdisjoint(term.inputs)]
        dropped = [
            not theirs.isdisjoint(it.inputs) for each in self._additions for it in each.terms
        ]
        lost = np.linalg.qr(self._duals[:, dropped])[0]
        model._absorb(lost.T @ self.directions[self._own :], sign=-1)
        model.grow(level, len(self.terms) - len(model.terms) + 2, rival=self.error)
        return model

    @cached_property
    def _duals(self) -> Array:
        """(direction, column): for each of the terms' columns, what no other column reaches."""
        columns, done = np.zeros((len(self._signs) - self._own, len(self._signs))), 0
        for _, _, coordinates in self._additions:
            columns[done:][: len(coordinates), : coordinates.shape[1]] = coordinates
            done += len(coordinates)
        return np.linalg.inv(columns[:, self._own :])

    def _absorb(self, directions: Array, sign: int = 1) -> None:
        """As they join the span (+1) or leave it (-1). A larger model may share the arrays."""
        self._directions[len(self._signs) :][: len(directions)] = directions
        self._signs = np.concatenate([self._signs, np.full(len(directions), sign)])
        self.size += sign * len(directions)
        weights = directions @ self.residual if sign > 0 else -(directions @ self._present)
        along = _products(self.inputs.lines, directions)
        self.residual = self.residual - weights @ directions
        self.error = float(self.residual @ self.residual)
        self.leverage = self.leverage + sign * np.einsum("dr,dr->r", directions, directions)
        self._line_energy = self._line_energy - sign * np.vecdot(along, along)
        self._line_score = self._line_score - along @ weights

    def _update_surfaces(self) -> None:
        """One is offered wherever a plain product was found."""
        before, self._surfaces, count = self._surfaces, {}, len(self._signs)
        for product in (term for term in self.terms if term.kind == "product"):
            if (term := Term("surface", product.inputs)) in self.terms:
                continue
            if (known := before.get(term)) is None:
                columns = self.inputs.columns([term])
                known = _Surface(columns, columns @ columns.T, 0)
            if known.seen < count:
                along = known.columns @ self.directions[known.seen :].T
                gram = known.gram - along * self._signs[known.seen :] @ along.T
                known = _Surface(known.columns, gram, count)
            self._surfaces[term] = known

    def _best_surfaces(self, level: float, most_terms: int) -> Addition | None:
        """For when nothing simpler helps. Only those that would do by themselves are compared."""
        self._update_surfaces()
        shortlist = [
            term
            for term, (columns, gram, _) in self._surfaces.items()
            if len(self._select([term], columns, gram.copy(), level, 1)[0])
        ]
        return self._choose(shortlist, level, most_terms)

    def _select(
        self, shortlist: list[Term], columns: Array, gram: Array, level: float, most_terms: int
    ) -> tuple[Array, Array]:
        """As `kernels.choose_terms`."""
        chosen: tuple[Array, Array] = kernels.choose_terms(
            gram,
            columns @ self.residual,
            np.array([0, *accumulate(term.width for term in shortlist)]),
            np.array([log(level / term.family_size(self.inputs)) for term in shortlist]),
            self.error,
            self.degrees_of_freedom,
            self._most - self.size,
            most_terms,
            float(self.leak),
            SPANNED * self.inputs.rows,
        )
        return chosen

    def _choose(self, shortlist: list[Term], level: float, most_terms: int) -> Addition | None:
        if not shortlist:
            return None
        columns = self.inputs.columns(shortlist)
        along = columns @ self.directions.T
        signed = along * self._signs
        gram = columns @ columns.T - signed @ along.T
        chosen, owners = self._select(shortlist, columns, gram, level, most_terms)
        if not len(chosen):
            return None
        directions = columns[chosen] - signed[chosen] @ self.directions
        triangle = kernels.orthonormalise(directions, NEGLIGIBLE * self.inputs.rows)
        if not (kept := triangle.diagonal() > 0).any():
            return None
        coordinates = np.hstack([along[chosen[kept]], triangle[kept][:, kept]])
        return Addition([shortlist[at] for at in owners[kept]], directions[kept], coordinates)


def _products(variables: Array, directions: Array) -> Array:
    if len(directions) > FEW:
        return np.asarray(variables @ directions.T)
    return np.asarray(kernels.few_products(variables, np.ascontiguousarray(directions)))
