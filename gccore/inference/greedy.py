"""A model of one target, grown a term at a time: the null model of the edge test."""

from collections.abc import Iterable, Iterator
from copy import copy
from typing import NamedTuple

import numpy as np

from gccore.base.arrays import Array
from gccore.inference import kernels
from gccore.inference.algebra import NEGLIGIBLE, as_normal, f_tail, orthonormal, outside
from gccore.inference.terms import Inputs, Term

LENIENCE = 0.5  # a term left out of the null model costs validity; one too many only a little power
BENT_LEVEL, LEAST_BENT_GAIN = 0.02, 0.02  # the second is in nats: with enough rows, all is bent
MOST_TERMS = 40
MOST_COLUMNS = 160
ROWS_PER_COLUMN = 4
SPANNED = 100 * NEGLIGIBLE  # with less variance left, found by subtraction, a column adds nothing


class _Candidate(NamedTuple):
    """A term's columns, as far as they have been compared with a model's directions."""

    columns: Array
    along: Array  # (column, direction)
    gram: Array  # of what lies outside those directions


class TargetModel:
    """Starts from the target's own lags. `residual` lies outside its span.

    The span is a list of orthonormal directions, each with a sign. Dropping a source appends, with
    sign -1, the few directions that only it reached. So all that was worked out about the earlier
    directions holds for the smaller model too.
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
        self._directions = np.empty((own_lags + 3 * self._most, inputs.rows))
        self._signs, self.size = np.empty(0), 0
        self.leverage = sample.nuisance.leverage
        self._line_energy, self._line_score = inputs.line_energy, inputs.lines @ own[0]
        self.terms: dict[Term, Array] = {}  # each one's columns, along the directions up to its own
        self._candidates: dict[Term, _Candidate] = {}
        self.open = np.ones(inputs.count, dtype=bool)  # the inputs that a new term may use
        self._absorb(orthonormal(own[1:]))
        self._own = self.size

    @property
    def directions(self) -> Array:
        return self._directions[: len(self._signs)]

    @property
    def degrees_of_freedom(self) -> int:
        return self._rows - self.size

    @property
    def sources(self) -> set[int]:
        return {index // self.inputs.lags for term in self.terms for index in term.inputs}

    def is_bent(self) -> bool:
        """Whether its curves and products clearly beat straight lines of the same inputs.

        Each was the best of its family, and is charged what chance gives such a term.
        """
        bends = [term for term in self.terms if term.kind != "line"]
        if not bends:
            return False
        used = sorted({index for term in self.terms for index in term.inputs})
        lines = orthonormal(outside(self.inputs.lines[used], self._directions[: self._own]))
        straight = outside(outside(self._present, self._directions[: self._own]), lines)
        gain = np.log(straight @ straight / max(self.error, NEGLIGIBLE))
        by_chance = sum(2 * np.log(term.family_size(self.inputs) / BENT_LEVEL) for term in bends)
        by_chance += 2 * max(self.size - self._own - len(lines) - len(bends), 0)
        return bool(gain > max(LEAST_BENT_GAIN, by_chance / self.degrees_of_freedom))

    def outside(self, variables: Array) -> Array:
        """What is left of (..., row) outside the span."""
        flat, directions = variables.reshape(-1, self.inputs.rows), self.directions
        left = flat - (flat @ directions.T * self._signs) @ directions
        return np.asarray(left).reshape(variables.shape)

    def partners(self) -> Array | slice:
        """The inputs that another is multiplied by."""
        if self.inputs.all_products:
            return slice(None)
        used = {index for term in self.terms for index in term.inputs}
        return np.array(sorted(used | set(self.inputs.of(self.target))))

    def grow(self, level: float, most_steps: int = MOST_TERMS) -> None:
        """Add the best term while its p-value, times the size of its family, is `level` or less."""
        for _ in range(most_steps):
            found = self.best_term(level) or self._best(self._surfaces(), level)
            if found is None:
                return
            self.add(*found)

    def best_term(self, level: float) -> tuple[Term, Array] | None:
        """With the directions that it would add to the span."""
        return self._best(self._screened(), level)

    def add(self, term: Term, directions: Array) -> None:
        self._absorb(directions)
        self.terms[term] = self._candidate(term).along

    def without(self, source: int, level: float) -> "TargetModel":
        """The model with that source's terms dropped, and others given the chance to stand in.

        It borrows this model's spare room, and so lasts only until the next call.
        """
        model, theirs = copy(self), set(self.inputs.of(source))
        model.open = self.open.copy()
        model.open[self.inputs.of(source)] = False
        model.terms = {
            term: along for term, along in self.terms.items() if theirs.isdisjoint(term.inputs)
        }
        for term in model._surfaces():  # once for all the sources
            self._candidate(term)
        model._candidates = dict(self._candidates)
        reach = np.zeros((self.size, self.size))
        for along in model.terms.values():
            reach[: along.shape[1], : along.shape[1]] += along.T @ along
        energy, axes = np.linalg.eigh(reach[self._own :, self._own :])
        lost = axes[:, energy <= NEGLIGIBLE * energy.max(initial=self.inputs.rows)]
        model._absorb(lost.T @ self._directions[self._own : self.size], sign=-1)
        model.grow(level, len(self.terms) - len(model.terms) + 2)
        return model

    def _absorb(self, directions: Array, sign: int = 1) -> None:
        self._directions[len(self._signs) :][: len(directions)] = directions
        self._signs = np.concatenate([self._signs, np.full(len(directions), sign)])
        self.size += sign * len(directions)
        changing = self.residual, self.leverage, self._line_energy, self._line_score
        changed = [array.copy() for array in changing]  # a larger model may share them
        kernels.absorb(directions, sign, self._present, self.inputs.lines, *changed)
        self.residual, self.leverage, self._line_energy, self._line_score = changed
        self.error = float(self.residual @ self.residual)

    def _screened(self) -> Iterator[Term]:
        """The most promising of each family."""
        inputs, residual = self.inputs, self.residual.astype(np.float32)
        lines = np.square(self._line_score) / np.maximum(self._line_energy, 1e-9 * inputs.rows)
        coarse, fine = inputs.curve_gains(residual)
        yield Term("line", (int((lines * self.open).argmax()),))
        yield Term("coarse", (int((coarse * self.open).argmax()),))
        yield Term("fine", (int((fine * self.open).argmax()),))
        partners = self.partners()
        score = (inputs.factors[partners] * residual) @ inputs.factors.T
        energy = (
            inputs.product_energy
            if inputs.all_products
            else inputs.squares[partners] @ inputs.squares.T
        )
        score = np.square(score) / (energy + 1e-6) * self.open * self.open[partners, None]
        partner, other = divmod(int(score.argmax()), inputs.count)
        yield Term(
            "product", tuple(sorted((int(np.arange(inputs.count)[partners][partner]), other)))
        )

    def _surfaces(self) -> Iterator[Term]:
        """Once nothing simpler helps: a free surface where a plain product was found."""
        for term in self.terms:
            if term.kind == "product" and Term("surface", term.inputs) not in self.terms:
                yield Term("surface", term.inputs)

    def _candidate(self, term: Term) -> _Candidate:
        if (known := self._candidates.get(term)) is None:
            columns = term.columns(self.inputs)
            known = _Candidate(columns, np.empty((len(columns), 0)), columns @ columns.T)
        if (seen := known.along.shape[1]) < len(self._signs):
            along, gram = np.empty((len(known.columns), len(self._signs))), known.gram.copy()
            along[:, :seen] = known.along
            kernels.compare(known.columns, self._directions, self._signs, along, gram, seen)
            known = _Candidate(known.columns, along, gram)
        self._candidates[term] = known
        return known

    def _best(self, terms: Iterable[Term], level: float) -> tuple[Term, Array] | None:
        if (room := self._most - self.size) <= 0:
            return None
        tried = [term for term in terms if all(self.open[index] for index in term.inputs)]
        self._candidates = {
            term: known
            for term, known in self._candidates.items()
            if term.kind == "surface" or term in tried
        }
        if not tried:
            return None
        explained, added = np.array([*map(self._gain, tried)]).T
        fits = (added > 0) & (added <= room) & (explained >= self.leak**2 * self.error)
        added = np.maximum(added, 1)
        left, degrees_of_freedom = (
            np.maximum(self.error - explained, 1e-30),
            self.degrees_of_freedom - added,
        )
        p_values = f_tail(explained, added, left, degrees_of_freedom) * [
            term.family_size(self.inputs) for term in tried
        ]
        for at in np.lexsort(
            (-as_normal(explained / left * np.abs(degrees_of_freedom), added), p_values)
        ):
            if fits[at] and p_values[at] <= level:
                columns, along, _ = self._candidates[tried[at]]
                directions = orthonormal(columns - along * self._signs @ self.directions)
                if 0 < len(directions) <= room:
                    return tried[at], directions
        return None

    def _gain(self, term: Term) -> tuple[float, int]:
        """The error that a term would explain, and the directions that it would add."""
        columns, _, gram = self._candidate(term)
        explained, added = kernels.gain(columns, gram, self.residual, SPANNED * self.inputs.rows)
        return explained, added
