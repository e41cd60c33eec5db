"""LeKVAR's kernel, the curve that all inputs go through, and the gradient of its parameters."""

import numpy as np
from scipy import special

from gccore.base.arrays import Array
from gccore.base.jit import kernel
from gccore.networks.families.lekvar import REFERENCES
from gccore.networks.fused.lanes import NARROW, add_product, as_lanes, gather_sums, splat
from gccore.networks.fused.perceptron import activate
from gccore.networks.pace import TINY

_NORMAL = special.ndtri((np.arange(REFERENCES) + 0.5) / REFERENCES).astype(np.float32)


class Curve:
    """`LeKVAR.kernel`, for so many values at a time. Its parameters are (3, unit)."""

    def __init__(self, count: int, activation: int) -> None:
        self._activation, self._spread = activation, 1.0
        # The values that it is held to mean 0 and variance 1 on come after the inputs.
        self._inputs, self._outputs, self._by_outputs = np.zeros((3, count + REFERENCES), "f4")
        self._inputs[count:] = _NORMAL

    def apply(self, params: Array, values: Array) -> None:
        """In place."""
        self._inputs[: len(values)] = values
        _forward(params, self._inputs, self._outputs, self._activation)
        reference = self._outputs[len(values) :]
        self._outputs -= reference.sum() / REFERENCES
        self._spread = np.sqrt(reference @ reference / REFERENCES + np.float32(TINY))
        self._outputs /= self._spread
        values[:] = self._outputs[: len(values)]

    def gradient(self, params: Array, by_values: Array) -> Array:
        """(3 × unit,), from the gradient in what `apply` last gave."""
        count, found = len(by_values), np.empty(params.size, np.float32)
        by_mean, by_spread = by_values.sum(), by_values @ self._outputs[:count]
        self._by_outputs[:count] = by_values
        self._by_outputs[count:] = -(by_mean + by_spread * self._outputs[count:]) / REFERENCES
        _backward(params, self._inputs, self._by_outputs, self._activation, found)
        return found / self._spread


@kernel
def _forward(params: Array, inputs: Array, outputs: Array, activation: int) -> None:
    given, found = as_lanes(inputs), as_lanes(outputs)
    for tile in range(len(given)):
        total = splat(0.0)
        for unit in range(params.shape[1]):
            driven = params[0, unit] * given[tile] + params[1, unit]
            total += params[2, unit] * activate(driven, activation)[0]
        found[tile] = total


@kernel
def _backward(
    params: Array, inputs: Array, by_outputs: Array, activation: int, found: Array
) -> None:
    given, by_output, units = as_lanes(inputs), as_lanes(by_outputs), params.shape[1]
    sums = np.zeros((3 * units, NARROW), np.float32)
    for tile in range(len(given)):
        for unit in range(units):
            hidden, slope = activate(params[0, unit] * given[tile] + params[1, unit], activation)
            by_driven = slope * params[2, unit] * by_output[tile]
            add_product(sums, unit, by_driven, given[tile])
            add_product(sums, units + unit, by_driven, 1.0)
            add_product(sums, 2 * units + unit, by_output[tile], hidden)
    gather_sums(sums, found)
