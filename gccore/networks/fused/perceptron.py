"""From a perceptron's drive to the gradients of its error, WIDTH rows at a time."""

import numpy as np

from gccore.base.arrays import Array
from gccore.base.jit import helper, kernel
from gccore.networks.fused.lanes import (
    NARROW,
    WIDTH,
    Lanes,
    add_product,
    as_lanes,
    gather_sums,
    sigmoid,
    splat,
    tanh,
)

ACTIVATION_CODES = ("relu", "sigmoid", "silu", "tanh")


@helper
def activate(value: Lanes, activation: int) -> tuple[Lanes, Lanes]:
    """The unit's output, and its slope."""
    if activation == 0:
        return max(value, 0.0), value > 0.0
    if activation == 3:
        output = tanh(value)
        return output, 1.0 - output * output
    gate = sigmoid(value)
    if activation == 1:
        return gate, gate - gate * gate
    output = value * gate
    return output, gate + output * (1.0 - gate)


@kernel
def backpropagate(
    drives: Array,
    later: Array,
    by_later: Array,
    targets: Array,
    presents: Array,
    shares: Array,
    layers: int,
    activation: int,
    linear_path: bool,
) -> None:
    """Overwrite drives (1, member, unit, row) with their gradient, and fill in by_later.

    later is (member, parameter): each layer's weights, then its biases. With a linear path, unit 0
    takes the place of the output's bias. presents is (channel, row). shares (row,) is 2 / rows,
    and 0 where a row is padding.
    """
    drive, present, share = as_lanes(drives)[0], as_lanes(presents), as_lanes(shares)
    first = int(linear_path)
    units = drive.shape[1] - first
    scratch = as_lanes(np.empty((2, max(layers, 1), units, WIDTH), np.float32))
    hidden, delta = scratch[0], scratch[1]  # delta starts as the slope
    per_layer, top = units * units + units, max(layers - 1, 0)
    output = top * per_layer
    sums = np.empty((output + units + 1 - first, NARROW), np.float32)
    for member in range(len(later)):
        sums.fill(0)
        for tile in range(len(share)):
            for unit in range(units):
                driven = drive[member, first + unit, tile]
                hidden[0, unit, 0], delta[0, unit, 0] = activate(driven, activation)
            for layer in range(top):
                at = layer * per_layer
                for unit in range(units):
                    total = splat(later[member, at + units * units + unit])
                    for below in range(units):
                        total += later[member, at + unit * units + below] * hidden[layer, below, 0]
                    hidden[layer + 1, unit, 0], delta[layer + 1, unit, 0] = activate(
                        total, activation
                    )
            forecast = (
                drive[member, 0, tile] if linear_path else splat(later[member, output + units])
            )
            for unit in range(units):
                forecast += later[member, output + unit] * hidden[top, unit, 0]

            error = (forecast - present[targets[member], tile]) * share[tile]
            if linear_path:
                drive[member, 0, tile] = error
            else:
                add_product(sums, output + units, error, 1.0)
            for unit in range(units):
                add_product(sums, output + unit, error, hidden[top, unit, 0])
                delta[top, unit, 0] *= later[member, output + unit] * error
            for layer in range(top - 1, -1, -1):
                at = layer * per_layer
                for below in range(units):
                    add_product(sums, at + units * units + below, delta[layer + 1, below, 0], 1.0)
                    total, sent = splat(0.0), hidden[layer, below, 0]
                    for unit in range(units):
                        above = delta[layer + 1, unit, 0]
                        total += later[member, at + unit * units + below] * above
                        add_product(sums, at + unit * units + below, above, sent)
                    delta[layer, below, 0] *= total
            for unit in range(units):
                drive[member, first + unit, tile] = delta[0, unit, 0]
        gather_sums(sums, by_later[member])
