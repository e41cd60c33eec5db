"""What the null model of the edge test is built from: lagged inputs, and functions of them."""

from typing import Literal, NamedTuple

import numpy as np

from gccore.base.arrays import Array
from gccore.base.sharing import shared_property
from gccore.base.splines import curves
from gccore.granger import kernels
from gccore.linear.sample import Sample

COARSE_KNOTS, FINE_KNOTS = 5, 13
ALL_PRODUCTS = 4e8  # rows × inputs²; past this, a product needs a factor that is in the model
CHEAP_PRODUCTS = 3e7  # likewise, for a product that is to stand in for a source
BINS = 128  # of an input, for screening its curves
MOST_KEPT_INPUTS = 6_000  # past this, a matrix over their pairs would take too much memory
WIDTHS = {  # how many columns each kind of term has
    "line": 1,
    "coarse": COARSE_KNOTS - 1,
    "fine": FINE_KNOTS - 1,
    "product": 1,
    "surface": (COARSE_KNOTS - 1) ** 2,
}
LINES, COARSE_CURVES, FINE_CURVES, PRODUCTS = 6, 2, 1, 5  # in a shortlist


class Term(NamedTuple):
    kind: Literal["line", "coarse", "fine", "product", "surface"]
    inputs: tuple[int, ...]

    @property
    def width(self) -> int:
        return WIDTHS[self.kind]

    def family_size(self, inputs: "Inputs") -> int:
        return inputs.count if len(self.inputs) == 1 else inputs.count * (inputs.count + 1) // 2


class Inputs:
    """Every lag of every source, source by source, and functions of each."""

    def __init__(self, sample: Sample, lags: int) -> None:
        self.sample, self.lags, self.rows = sample, lags, len(sample.rows)
        # Curves are kept once for each sample that a row reaches, not once for each lag.
        # They are in order of phase, so that thinned rows find each lag's samples side by side.
        end, stride = sample.values.shape[1], sample.stride
        samples = sample.rows - np.arange(lags + 2)[:, None]
        keys, places = np.unique(samples % stride * end + samples, return_inverse=True)
        self._places = places.reshape(-1, self.rows)  # (lag from 0, row)
        self._values = values = sample.values.take(keys % end, axis=1)
        self.raw = values.take(self._places[1:-1], axis=1).reshape(-1, self.rows)  # (input, row)
        self.raw -= self.raw.mean(axis=1, keepdims=True)
        self.count = len(self.raw)
        self.lines = sample.nuisance.remove(self.raw)
        self.line_energy = np.square(self.lines).sum(axis=1)
        # Single precision does for all but the coarse curves, since it only picks what to try.
        self._coarse = np.empty((len(values), COARSE_KNOTS - 2, len(keys)))
        self._curves = np.empty((len(values), COARSE_KNOTS + FINE_KNOTS - 4, len(keys)), np.float32)
        for row, coarse, both in zip(values, self._coarse, self._curves, strict=True):
            coarse[:] = curves(row, COARSE_KNOTS, self._places[0])
            both[:] = np.vstack([coarse, curves(row, FINE_KNOTS, self._places[0])])
        bins = np.array([*map(_binned, values)])
        self._bins = bins.take(self._places[1:-1], axis=1).reshape(-1, self.rows)
        means = [kernels.bin_means(*each, BINS) for each in zip(self._curves, bins, strict=True)]
        self._means = np.array(means)
        self.factors = self.raw.astype(np.float32)
        self.squares = np.square(self.factors)
        self.all_products = self.rows * self.count**2 <= ALL_PRODUCTS
        self.cheap_products = self.rows * self.count**2 <= CHEAP_PRODUCTS

    def of(self, source: int) -> range:
        return range(source * self.lags, (source + 1) * self.lags)

    def product_energy(self, firsts: Array | slice, seconds: Array | slice = slice(None)) -> Array:
        """(first, second): the sum of the squares of each product of two inputs."""
        if self.count > MOST_KEPT_INPUTS:
            return np.asarray(self.squares[firsts] @ self.squares[seconds].T + 1e-6)
        return np.asarray(self._product_energy[firsts][:, seconds])

    @shared_property
    def _product_energy(self) -> Array:
        return np.asarray(self.squares @ self.squares.T + 1e-6)

    def smooth(self, index: int, fine: bool = False) -> Array:
        """A spline of an input, (curve, row), with its line first."""
        source, lag = divmod(index, self.lags)
        bends = self._curves[source, COARSE_KNOTS - 2 :] if fine else self._coarse[source]
        return np.concatenate([self.raw[index : index + 1], bends.take(self._places[lag + 1], 1)])

    def splines(self, source: int) -> Array:
        """(lag, curve, row): the coarse spline of each lag and one more, outside the nuisance."""
        spline = np.vstack([self._values[source], self._coarse[source]])
        return self.sample.nuisance.remove(spline.take(self._places[1:], axis=1).swapaxes(0, 1))

    def columns(self, terms: list[Term]) -> Array:
        """(column, row): those of the terms in turn, outside the nuisance's groupings."""
        columns, done = np.empty((sum(term.width for term in terms), self.rows)), 0
        for term in terms:
            first, last, ours = term.inputs[0], term.inputs[-1], columns[done : done + term.width]
            done += term.width
            match term.kind:
                case "line":
                    ours[0] = self.raw[first]
                case "coarse" | "fine":
                    ours[:] = self.smooth(first, fine=term.kind == "fine")
                case "product":
                    np.multiply(self.raw[first], self.raw[last], out=ours[0])
                case "surface":
                    grid = ours.reshape(WIDTHS["coarse"], -1, self.rows)
                    np.multiply(self.smooth(first)[:, None], self.smooth(last), out=grid)
        return self.sample.nuisance.ungrouped(columns)

    def shortlist(
        self, line_gains: Array, residual: Array, allowed: Array, partners: Array | slice
    ) -> list[Term]:
        """The most promising terms of each family, among those of the inputs that are allowed."""
        residual = residual.astype(np.float32)
        gains = kernels.curve_gains(self._means, COARSE_KNOTS - 2, self._bins, residual)
        coarse, fine = gains * allowed
        products = self._product_gains(residual, allowed, partners)
        others, firsts = products.argmax(axis=1), np.arange(self.count)[partners]
        pairs = [
            tuple(sorted((int(firsts[at]), int(others[at]))))
            for at in _best(products[np.arange(len(others)), others], 2 * PRODUCTS)
        ]
        return [
            *(Term("line", (at,)) for at in _best(line_gains * allowed, LINES)),
            *(Term("coarse", (at,)) for at in _best(coarse, COARSE_CURVES)),
            *(Term("fine", (at,)) for at in _best(fine, FINE_CURVES)),
            *(Term("product", pair) for pair in [*dict.fromkeys(pairs)][:PRODUCTS]),
        ]

    def _product_gains(self, residual: Array, allowed: Array, partners: Array | slice) -> Array:
        """(partner, input): how much of the residual each product explains by itself."""
        if isinstance(partners, slice):  # all, as two symmetric products, for half the work
            scaled = np.empty_like(self._by_row)
            positive = kernels.split_by_sign(self._by_row, residual, scaled)
            above, below = scaled[:positive], scaled[positive:]
            score = above.T @ above - below.T @ below
        else:
            score = (self.factors[partners] * residual) @ self.factors.T
        gains = np.square(score) / self.product_energy(partners)
        return np.asarray(gains * allowed * allowed[partners, None])

    @shared_property
    def _by_row(self) -> Array:
        return np.ascontiguousarray(self.factors.T)


def _binned(values: Array) -> Array:
    """Half of the edges part the values evenly, and half their range, so a tail has bins too."""
    some = np.sort(values[:: 1 + len(values) // 2000])
    by_count = some[len(some) * np.arange(1, BINS // 2) // (BINS // 2)]
    by_range = np.linspace(values.min(), values.max(), BINS // 2)
    return np.searchsorted(np.sort(np.r_[by_count, by_range]), values).astype(np.uint8)


def _best(gains: Array, count: int) -> list[int]:
    """The places of the largest, from the largest, but of none that is 0."""
    return [at for at in (-gains).argsort()[:count].tolist() if gains[at] > 0]
