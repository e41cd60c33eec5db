"""What a variance is forecast from: a channel's value or its size, averaged over some lags."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gccore.base.arrays import Array
from gccore.base.jit import kernel
from gccore.mechanisms.channels import Channels
from gccore.mechanisms.regression import Regression
from gccore.mechanisms.terms import LINE, Term, columns_of

SPANS = 3, 8, 21  # of the means over the latest lags. A few of them add up to a GARCH's decay
ROWS_PER_INPUT = 15  # of the target's own past
LARGEST = 4.0  # standard deviations. A signal is clipped there, and an error counts for less beyond

# What a signal takes of its term: that itself, its distance from its mean, or that of the part
# which its last value did not foretell.
ITSELF, SIZE, INNOVATION = 0, 1, 2


class Input(NamedTuple):
    term: Term  # with the lags that it is the mean of
    signal: int


def over(signal: Input, lag: int, span: int) -> Input:
    return Input(signal.term._replace(lag=lag, span=span), signal.signal)


def signals_of(channels: Channels, channel: int) -> tuple[list[Input], Array, Array]:
    """A channel's signals at lag 0, their values (signal, sample), and their running totals."""
    lines, levels = channels.lines(channel, 0), channels.levels(channel)
    values = channels.values[channel : channel + 1]
    if lines != [Term(channel, 0)]:
        values = channels.columns(lines, np.arange(values.shape[1]))[0]
    signals = [Input(it, ITSELF) for it in lines]
    if lines[0].shape == LINE and not (levels and len(levels.values) == 2):
        signals += [Input(lines[0], SIZE), Input(lines[0], INNOVATION)]
        values = np.vstack([values, np.abs(values[0]), np.abs(innovations_of(values[0]))])
    values, totals = _with_totals(values)
    return signals, values, totals


def innovations_of(values: Array) -> Array:
    innovations = values.copy()
    innovations[1:] -= values[1:] @ values[:-1] / max(values @ values, 1e-30) * values[:-1]
    return innovations


def input_columns(channels: Channels, inputs: Sequence[Input], rows: Array) -> Array:
    """(input, row), centred, for inputs of one channel."""
    signals, values, totals = signals_of(channels, inputs[0].term.channel)
    terms = [Term(signals.index(over(it, 0, 1)), it.term.lag, span=it.term.span) for it in inputs]
    return columns_of(terms, rows, values, totals, values)[0]


def size_ahead(channels: Channels, source: int, rows: Array) -> Array:
    """(row,), centred: the mean size of the source's innovations in the samples after each."""
    (totals,) = _with_totals(np.abs(innovations_of(channels.values[source]))[None])[1]
    ahead = (totals.take(rows + 1 + SPANS[-1], mode="clip") - totals[rows + 1]) / SPANS[-1]
    return np.asarray(ahead - ahead.mean())


def own_past(channels: Channels, fit: Regression, sizes: Array, longest: int) -> Array:
    """(input, row): the past sizes of the target's errors, and its own signals."""
    in_time = np.full((1, channels.values.shape[1]), sizes.mean())
    in_time[0, fit.rows] = sizes
    values, totals = _with_totals(np.vstack([in_time, signals_of(channels, fit.output.channel)[1]]))
    spans = sorted({min(span, longest) for span in (1, *SPANS)})
    terms = [Term(signal, 1, span=span) for signal in range(len(values)) for span in spans]
    terms = terms[: max(len(fit.rows) // ROWS_PER_INPUT, 1)]
    return columns_of(terms, fit.rows, values, totals, values)[0]


@kernel
def _with_totals(signals: Array) -> tuple[Array, Array]:
    """Each is clipped at LARGEST times its root mean square."""
    values, totals = np.empty(signals.shape), np.zeros((len(signals), signals.shape[1] + 1))
    for at, signal in enumerate(signals):
        limit, total = LARGEST * np.sqrt(np.mean(np.square(signal))), 0.0
        for sample in range(len(signal)):
            values[at, sample] = min(max(signal[sample], -limit), limit)
            total += values[at, sample]
            totals[at, sample + 1] = total
    return values, totals
