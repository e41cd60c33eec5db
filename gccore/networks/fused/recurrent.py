"""From an LSTM's drive to the gradients of its error, WIDTH rows at a time."""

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

# A step's state: the four gates, in the order of models.lstm, then these. Each has `units` entries.
CELL, SQUASHED, HIDDEN, BY_HIDDEN, SLOTS = 4, 5, 6, 7, 8


@helper
def _add_forward(
    total: Lanes, weights: Array, at: int, state: Array, step: int, units: int
) -> Lanes:
    """One row of a matrix, times a step's output."""
    for unit in range(units):
        total += weights[np.uintp(at + unit)] * state[np.uintp(step + HIDDEN * units + unit)]
    return total


@helper
def _send_back(
    weights: Array, sums: Array, at: int, state: Array, sender: int, receiver: int, units: int
) -> None:
    """Through the matrix that took one step's output to another's gates, which hold gradients."""
    for unit in range(units):
        total = state[sender + BY_HIDDEN * units + unit]
        sent = state[sender + HIDDEN * units + unit]
        for gate in range(4 * units):
            by_gate = state[np.uintp(receiver + gate)]
            total += weights[np.uintp(at + gate * units + unit)] * by_gate
            add_product(sums, at + gate * units + unit, by_gate, sent)
        state[sender + BY_HIDDEN * units + unit] = total


@kernel
def backpropagate(
    drives: Array,
    later: Array,
    by_later: Array,
    targets: Array,
    presents: Array,
    shares: Array,
    layers: int,
) -> None:
    """As for a perceptron, but drives is (lag, member, 4 × unit, row).

    later holds the first recurrent matrix; each later layer's matrix, biases and recurrent matrix;
    then the read-out and its bias.
    """
    drive, present, share = as_lanes(drives), as_lanes(presents), as_lanes(shares)
    lags, gates = len(drive), drive.shape[2]
    units = gates // 4
    matrix, per_step = gates * units, SLOTS * units
    per_layer, below = 2 * matrix + gates, lags * per_step
    output, top = matrix + (layers - 1) * per_layer, (layers - 1) * below
    state = as_lanes(np.empty(layers * below * WIDTH, np.float32))
    by_cell = as_lanes(np.empty(units * WIDTH, np.float32))
    sums = np.empty((output + lags * units + 1, NARROW), np.float32)
    for member in range(len(later)):
        weights = later[member]
        sums.fill(0)
        for tile in range(len(share)):
            for layer in range(layers):
                recurrent = layer * per_layer
                for lag in range(lags - 1, -1, -1):
                    step, has_past = layer * below + lag * per_step, lag < lags - 1
                    for gate in range(gates):
                        if layer == 0:
                            total = drive[lag, member, gate, tile]
                        else:
                            total = splat(weights[recurrent - gates + gate])
                            at = recurrent - gates - matrix + gate * units
                            total = _add_forward(total, weights, at, state, step - below, units)
                        if has_past:
                            at = recurrent + gate * units
                            total = _add_forward(total, weights, at, state, step + per_step, units)
                        state[step + gate] = total
                    for at in range(step, step + 3 * units):
                        state[at] = sigmoid(state[at])
                    for at in range(step, step + units):
                        state[at + 3 * units] = tanh(state[at + 3 * units])
                        cell = state[at] * state[at + 3 * units]
                        if has_past:
                            cell += state[at + units] * state[at + per_step + CELL * units]
                        state[at + CELL * units] = cell
                    for at in range(step, step + units):
                        state[at + SQUASHED * units] = tanh(state[at + CELL * units])
                        state[at + HIDDEN * units] = (
                            state[at + 2 * units] * state[at + SQUASHED * units]
                        )
                        state[at + BY_HIDDEN * units] = splat(0.0)
            forecast = splat(weights[output + lags * units])
            for lag in range(lags):
                step = top + lag * per_step
                forecast = _add_forward(forecast, weights, output + lag * units, state, step, units)

            error = (forecast - present[targets[member], tile]) * share[tile]
            add_product(sums, output + lags * units, error, 1.0)
            for lag in range(lags):
                for unit in range(units):
                    at, read = top + lag * per_step + unit, output + lag * units + unit
                    add_product(sums, read, error, state[at + HIDDEN * units])
                    state[at + BY_HIDDEN * units] = weights[read] * error
            for layer in range(layers - 1, -1, -1):
                recurrent = layer * per_layer
                for unit in range(units):
                    by_cell[unit] = splat(0.0)
                for lag in range(lags):
                    step, has_past = layer * below + lag * per_step, lag < lags - 1
                    for unit in range(units):
                        at = step + unit
                        past = state[at + per_step + CELL * units] if has_past else splat(0.0)
                        by_cell[unit] = _through_cell(state, at, units, past, by_cell[unit])
                    if has_past:
                        _send_back(weights, sums, recurrent, state, step + per_step, step, units)
                    if layer > 0:
                        at = recurrent - gates - matrix
                        _send_back(weights, sums, at, state, step - below, step, units)
                    for gate in range(gates):
                        if layer > 0:
                            add_product(sums, recurrent - gates + gate, state[step + gate], 1.0)
                        else:
                            drive[lag, member, gate, tile] = state[step + gate]
        gather_sums(sums, by_later[member])


@helper
def _through_cell(state: Array, at: int, units: int, past: Lanes, by_cell: Lanes) -> Lanes:
    """Replace one unit's gates with the gradients of their drives. Returns the past cell's."""
    by_hidden, squashed = state[at + BY_HIDDEN * units], state[at + SQUASHED * units]
    output = state[at + 2 * units]
    state[at + 2 * units] = by_hidden * squashed * (output - output * output)
    by_cell += by_hidden * output * (1.0 - squashed * squashed)
    enter, candidate = state[at], state[at + 3 * units]
    state[at] = by_cell * candidate * (enter - enter * enter)
    state[at + 3 * units] = by_cell * enter * (1.0 - candidate * candidate)
    forget = state[at + units]
    state[at + units] = by_cell * past * (forget - forget * forget)
    return by_cell * forget
