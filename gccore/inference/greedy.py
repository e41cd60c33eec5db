"""A model of one target, grown a term at a time: the null model of the edge test."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from gccore.inference.algebra import as_normal, f_tail, orthonormal, outside
from gccore.inference.sample import Sample
from gccore.inference.splines import curves
from gccore.series import Array

COARSE_KNOTS, FINE_KNOTS = 5, 13
MOST_TERMS = 40
MOST_COLUMNS = 160
ROWS_PER_COLUMN = 4
ALL_PRODUCTS = 4e8  # rows × inputs²; past this, a product needs a factor that is in the model


class Inputs:
    """Every lag of every source, source by source, and functions of each."""

    def __init__(self, sample: Sample, lags: int) -> None:
        self.sample, self.lags, self.rows = sample, lags, len(sample.rows)
        self.raw = self._gather(sample.values)  # (input, row)
        self.raw -= self.raw.mean(axis=1, keepdims=True)
        self.count = len(self.raw)
        self.lines = sample.nuisance.remove(self.raw)
        self.line_energy = np.square(self.lines).sum(axis=1)
        self.coarse = curves(sample.values, COARSE_KNOTS, sample.rows)  # (source, curve, sample)
        self.bends = self._gather(self.coarse)  # (input, curve, row)
        # Single precision does for the rest, which only picks what to try.
        fine = [curves(row, FINE_KNOTS, sample.rows).astype(np.float32) for row in sample.values]
        self.fine = self._gather(np.array(fine))
        self.factors = self.raw.astype(np.float32)
        self.squares = np.square(self.factors)
        self.all_products = self.rows * self.count**2 <= ALL_PRODUCTS

    def _gather(self, by_sample: Array) -> Array:
        lagged = np.moveaxis(self.sample.at(by_sample, range(1, self.lags + 1)), -2, 1)
        return np.ascontiguousarray(lagged).reshape(-1, *lagged.shape[2:])

    def of(self, source: int) -> range:
        return range(source * self.lags, (source + 1) * self.lags)

    @cached_property
    def product_energy(self) -> Array:
        return np.asarray(self.squares @ self.squares.T)

    def smooth(self, index: int) -> Array:
        """The coarse spline of an input, with its line."""
        return np.vstack([self.raw[index], self.bends[index]])


@dataclass(frozen=True)
class Term:
    kind: Literal["line", "coarse", "fine", "product", "surface"]
    inputs: tuple[int, ...]

    def columns(self, inputs: Inputs) -> Array:
        first, last = self.inputs[0], self.inputs[-1]
        match self.kind:
            case "line":
                return inputs.lines[first : first + 1]
            case "coarse":
                made = inputs.smooth(first)
            case "fine":
                made = np.vstack([inputs.raw[first], inputs.fine[first]])
            case "product":
                made = (inputs.raw[first] * inputs.raw[last])[None]
            case "surface":
                made = (inputs.smooth(first)[:, None] * inputs.smooth(last)).reshape(
                    -1, inputs.rows
                )
        return inputs.sample.nuisance.remove(made)

    def family_size(self, inputs: Inputs) -> int:
        return inputs.count if len(self.inputs) == 1 else inputs.count * (inputs.count + 1) // 2


class TargetModel:
    """Starts from the target's own lags. `basis` is orthonormal, and `residual` lies outside it."""

    def __init__(self, inputs: Inputs, target: int, own_lags: int) -> None:
        self.inputs, self.target, self.own_lags = inputs, target, own_lags
        sample = inputs.sample
        own = sample.nuisance.remove(sample.at(sample.values[target], range(own_lags + 1)))
        self.total = float(own[0] @ own[0])
        self.residual, self.basis = own[0], np.empty((0, inputs.rows))
        self.terms: list[Term] = []
        self._line_energy = inputs.line_energy.copy()
        self.open = np.ones(inputs.count, dtype=bool)  # the inputs that a new term may use
        self._absorb(orthonormal(own[1:]))

    @property
    def error(self) -> float:
        return float(self.residual @ self.residual)

    @property
    def freedom(self) -> int:
        return self.inputs.rows - self.inputs.sample.nuisance.size - len(self.basis)

    @property
    def sources(self) -> set[int]:
        return {index // self.inputs.lags for term in self.terms for index in term.inputs}

    def partners(self) -> Array:
        """The inputs that another is multiplied by."""
        if self.inputs.all_products:
            return np.arange(self.inputs.count)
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
        """With the directions that it would add to the basis."""
        return self._best(self._screened(), level)

    def add(self, term: Term, directions: Array) -> None:
        self._absorb(directions)
        self.terms.append(term)

    def without(self, source: int, level: float) -> "TargetModel":
        """The model with that source's terms dropped, and others given the chance to stand in."""
        model = TargetModel(self.inputs, self.target, self.own_lags)
        model.open[self.inputs.of(source)] = False
        theirs = set(self.inputs.of(source))
        model.terms = [term for term in self.terms if theirs.isdisjoint(term.inputs)]
        if model.terms:
            columns = np.vstack([term.columns(self.inputs) for term in model.terms])
            model._absorb(orthonormal(outside(columns, model.basis)))
        model.grow(level, len(self.terms) - len(model.terms) + 2)
        return model

    def _absorb(self, directions: Array) -> None:
        self.basis = np.vstack([self.basis, directions])
        self.residual = outside(self.residual, directions)
        self._line_energy -= np.square(self.inputs.lines @ directions.T).sum(axis=1)

    def _screened(self) -> Iterator[Term]:
        """The most promising of each family."""
        inputs, residual = self.inputs, self.residual.astype(np.float32)
        lines = np.square(inputs.lines @ self.residual) / self._line_energy.clip(1e-9 * inputs.rows)
        yield Term("line", (int(np.argmax(lines * self.open)),))
        bends = np.square(inputs.bends.reshape(-1, inputs.rows) @ self.residual)
        fine = np.square(inputs.fine.reshape(-1, inputs.rows) @ residual)
        for kind, pull in (("coarse", bends), ("fine", fine)):
            best = np.argmax(pull.reshape(inputs.count, -1).sum(axis=1) * self.open)
            yield Term(kind, (int(best),))  # type: ignore[arg-type]
        partners = self.partners()
        pull = (inputs.factors[partners] * residual) @ inputs.factors.T
        energy = (
            inputs.product_energy
            if inputs.all_products
            else inputs.squares[partners] @ inputs.squares.T
        )
        pull = np.square(pull) / (energy + 1e-6) * self.open * self.open[partners, None]
        partner, other = np.unravel_index(pull.argmax(), pull.shape)
        yield Term("product", tuple(sorted((int(partners[partner]), int(other)))))

    def _surfaces(self) -> Iterator[Term]:
        """Once nothing simpler helps: a free surface where a plain product was found."""
        for term in self.terms:
            if term.kind == "product" and Term("surface", term.inputs) not in self.terms:
                yield Term("surface", term.inputs)

    def _best(self, terms: Iterator[Term], level: float) -> tuple[Term, Array] | None:
        rows = self.inputs.rows - self.inputs.sample.nuisance.size
        room = min(MOST_COLUMNS + self.own_lags, rows // ROWS_PER_COLUMN) - len(self.basis)
        best, best_rank = None, (level, -np.inf)
        for term in terms if room > 0 else ():
            directions = orthonormal(outside(term.columns(self.inputs), self.basis))
            if not 0 < len(directions) <= room or not self.open[list(term.inputs)].all():
                continue
            explained = float(np.square(directions @ self.residual).sum())
            left, freedom = max(self.error - explained, 1e-30), self.freedom - len(directions)
            p_value = f_tail(explained, len(directions), left, freedom) * term.family_size(
                self.inputs
            )
            rank = (
                float(p_value),
                -float(as_normal(np.array(explained / left * freedom), len(directions))),
            )
            if rank < best_rank:
                best, best_rank = (term, directions), rank
        return best
