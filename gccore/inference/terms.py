"""What the null model of the edge test is built from: lagged inputs, and functions of them."""

from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from gccore.base.arrays import Array
from gccore.inference import kernels
from gccore.inference.sample import Sample
from gccore.inference.splines import curves

COARSE_KNOTS, FINE_KNOTS = 5, 13
ALL_PRODUCTS = 4e8  # rows × inputs²; past this, a product needs a factor that is in the model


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
        self.factors = self.raw.astype(np.float32)
        self.squares = np.square(self.factors)
        self.all_products = self.rows * self.count**2 <= ALL_PRODUCTS

    def of(self, source: int) -> range:
        return range(source * self.lags, (source + 1) * self.lags)

    @cached_property
    def product_energy(self) -> Array:
        return np.asarray(self.squares @ self.squares.T)

    def smooth(self, index: int, fine: bool = False) -> Array:
        """A spline of an input, (curve, row), with its line first."""
        source, lag = divmod(index, self.lags)
        bends = self._curves[source, COARSE_KNOTS - 2 :] if fine else self._coarse[source]
        return np.concatenate([self.raw[index : index + 1], bends.take(self._places[lag + 1], 1)])

    def splines(self, source: int) -> Array:
        """(lag, curve, row): the coarse spline of each lag and one more, outside the nuisance."""
        spline = np.vstack([self._values[source], self._coarse[source]])
        return self.sample.nuisance.remove(spline.take(self._places[1:], axis=1).swapaxes(0, 1))

    def curve_gains(self, residual: Array) -> tuple[Array, Array]:
        """How much of it the coarse and the fine curves of each input explain, each (input,)."""
        gains = kernels.curve_gains(self._curves, COARSE_KNOTS - 2, self._places[1:-1], residual)
        return gains[0].ravel(), gains[1].ravel()


class Term(NamedTuple):
    kind: Literal["line", "coarse", "fine", "product", "surface"]
    inputs: tuple[int, ...]

    def columns(self, inputs: Inputs) -> Array:
        first, last = self.inputs[0], self.inputs[-1]
        match self.kind:
            case "line":
                return inputs.lines[first : first + 1]
            case "coarse" | "fine":
                made = inputs.smooth(first, fine=self.kind == "fine")
            case "product":
                made = (inputs.raw[first] * inputs.raw[last])[None]
            case "surface":
                made = (inputs.smooth(first)[:, None] * inputs.smooth(last)).reshape(
                    -1, inputs.rows
                )
        return inputs.sample.nuisance.remove(made)

    def family_size(self, inputs: Inputs) -> int:
        return inputs.count if len(self.inputs) == 1 else inputs.count * (inputs.count + 1) // 2
