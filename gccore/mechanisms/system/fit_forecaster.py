"""Fitting a forecaster. Each step is taken twice: in all the rows, and without those held out."""

from collections.abc import Sequence
from itertools import compress
from math import log
from typing import NamedTuple

import numpy as np
from scipy import linalg

from gccore.base.arrays import Array
from gccore.base.caps import MOST_SHARED_INPUTS
from gccore.mechanisms.system.forecaster import Forecaster
from gccore.mechanisms.system.offered import Offered
from gccore.mechanisms.system.rows import Rows, Sums, among, products_of, regressed
from gccore.mechanisms.system.terms import ColumnTerm, Terms

# Bends must lower the error by this share, in the held-out rows and in the rest. Those that gain
# less have mostly followed a few extreme values, and do harm once they are iterated.
LEAST_GAIN = 0.15
ROWS_PER_BEND = 8  # that each is taken to have used up, since it was chosen among many in all rows
LAG_PRICE, WAVE_PRICE, TREND_PRICE = 4.0, 8.0, 16.0  # the chi-squares that each must gain
MOST_COMPONENTS, ROWS_PER_INPUT, USUAL_INPUTS, LONGEST_ORDER = 64, 6, 100, 24
BLOCKS = np.array([0, 1, 2, 3, 5, 8, 14])  # the lags that come before each
FIRST_COMPONENTS = 4  # are shrunk apart from the rest, since they hold what the channels share
# A block's signal is judged from its own target, and from the other targets as if they were so many
# more scores. It must stand so many standard errors above chance. Tuned on simulated VARs.
POOLED, CAUTION = 8, 1.0
GROWTH_STEPS, FASTEST_GROWTH = 60, 1.08  # a step, in the second half of so many


class Own(NamedTuple):
    """One column's mechanism, as the forecaster has it."""

    terms: list[ColumnTerm]
    weights: Array  # those of the clock's terms, and then of these
    errors: Array  # (3, row): fitted to all rows; to those not held out; and so, by its own past


def fit_own(rows: Rows, target: int, offered: Offered, sums: Sums) -> Own:
    """The sums are of every term that is offered."""
    (design, whole, held, count), clock = sums, len(rows.clock)
    terms, rest = dict(enumerate(offered.every, clock)), whole - held
    ours = rows.columns.of_channel(rows.columns.owners[target])
    own = [at for at, it in terms.items() if it.column in ours and it.lag and it.is_line]
    own.sort(key=lambda at: terms[at].lag)
    chosen = range(clock, clock + len(offered.chosen))
    bends = [at for at in chosen if not terms[at].is_line]
    lines = [at for at in chosen if terms[at].is_line]
    # Its own lags were chosen in the steady series, and this one may need more.
    needed = _needed(whole, [*range(clock), *(it for it in lines if it not in own)], own, count)
    lines = sorted({*lines, *needed})
    ticking = _of_the_clock(whole, clock, lines, count)
    trial = regressed(rest, ticking + lines)
    if bends:
        bent = regressed(rest, ticking + lines + bends)
        if all(bent @ it @ bent < (1 - LEAST_GAIN) * (trial @ it @ trial) for it in (held, rest)):
            lines, trial = lines + bends, bent
    filters = np.array([regressed(whole, ticking + lines), trial, regressed(rest, ticking + own)])
    return Own([terms[at] for at in lines], -filters[0, [*range(clock), *lines]], filters @ design)


def _gains(products: Array, order: list[int], rows: int) -> Array:
    """The chi-square that each of those terms gains, given the ones before it."""
    last = np.linalg.cholesky(among(products, [*order, -1]))[-1]
    return np.asarray(rows * np.square(last[:-1] / last[-1]))


def _needed(products: Array, given: list[int], lags: list[int], rows: int) -> list[int]:
    """The first few of those lags, as many as pay their price."""
    gains = _gains(products, given + lags, rows)[len(given) :]
    return lags[: np.argmax([0, *(gains - LAG_PRICE).cumsum()])]


def _of_the_clock(products: Array, size: int, others: list[int], rows: int) -> list[int]:
    """The places of the clock's terms that this column has a use for. A wave is two of them."""
    gains = _gains(products, [0, *others, *range(1, size)], rows)[1 + len(others) :]
    waves = (gains[1:].reshape(2, -1).sum(axis=0) > WAVE_PRICE + 2 * log(size / 2)).tolist()
    return [*compress(range(size), [True, gains[0] > TREND_PRICE, *waves, *waves])]


def order_for(rows: int, columns: int, max_lag: int) -> tuple[int, int]:
    """The lags of the autoregression on components, and how many components it has at most."""
    inputs = min(max(rows // ROWS_PER_INPUT, 1), MOST_SHARED_INPUTS)
    components = min(columns, MOST_COMPONENTS, inputs)
    wanted = max(max_lag, min(USUAL_INPUTS // components, LONGEST_ORDER))
    return max(min(wanted, inputs // components), 1), components


def fit_forecaster(
    rows: Rows, own: Sequence[Own], order: int, components: int
) -> tuple[Forecaster, Array]:
    """With its errors (column, row), which are scaled to what they would be in new data."""
    clock, present = len(rows.clock), rows.values[:, rows.samples]
    axes = _axes(present, components)
    past = (axes @ rows.values)[:, rows.samples - np.arange(1, order + 1)[:, None]]
    inputs = np.vstack([rows.clock, past.swapaxes(0, 1).reshape(-1, len(rows.samples))])
    firsts = np.unique([0, clock + min(FIRST_COMPONENTS, len(axes)), *(clock + len(axes) * BLOCKS)])
    firsts = firsts[firsts < len(inputs)]
    errors, trial, alone = np.stack([it.errors for it in own], axis=1)
    weights = _shrunken(inputs, errors, firsts)
    errors = errors - weights @ inputs * rows.seen
    trial = (
        trial - _shrunken(inputs[:, ~rows.held], trial[:, ~rows.held], firsts) @ inputs * rows.seen
    )
    fitted, *held_out = (
        np.square(it[:, rows.held]).sum(axis=1) + 1e-30 for it in (errors, trial, alone)
    )
    # In the same rows, the two fits differ only by what those rows taught one of them.
    errors *= np.sqrt((held_out[0] / fitted).clip(1, 4))[:, None]
    counts = rows.seen.sum(axis=1).clip(1)
    bends = np.array([sum(not it.is_line for it in ours.terms) for ours in own])
    errors *= np.sqrt(1 + ROWS_PER_BEND * bends / counts)[:, None]
    noise = errors @ errors.T / np.sqrt(np.outer(counts, counts)) + 1e-14 * np.eye(len(errors))
    forecaster = Forecaster(
        np.array([it.weights[:clock] for it in own]) + weights[:, :clock],
        Terms.of([it.terms for it in own]),
        np.concatenate([it.weights[clock:] for it in own]),
        axes,
        weights[:, clock:].reshape(len(own), order, -1),
        noise,
        (1 - np.square(present - rows.values[:, rows.samples - 1]).mean(axis=1) / 2).clip(-1, 1),
        np.array(held_out)
        / np.where((count := rows.seen[:, rows.held].sum(axis=1)) > 0, count, np.nan),
    )
    return forecaster, np.where(rows.seen, errors, np.nan)


def is_explosive(forecaster: Forecaster) -> bool:
    """Whether a disturbance grows quickly through its lines. What is bent is kept within range."""
    terms, (count, order, _) = forecaster.terms, forecaster.of_components.shape
    is_straight = ~np.isin(np.arange(count), terms.targets[terms.bent])
    values = np.random.default_rng(0).normal(size=(forecaster.depth + GROWTH_STEPS, count))
    of_components = forecaster.of_components.reshape(count, -1)
    for row in range(forecaster.depth, len(values)):
        own = np.bincount(
            terms.targets, forecaster.weights * values[row - terms.lags, terms.columns], count
        )
        shared = of_components @ (values[row - order : row][::-1] @ forecaster.axes.T).ravel()
        values[row] = ((own + shared) * is_straight).clip(-1e100, 1e100)
    half = GROWTH_STEPS // 2
    early, late = np.abs(values[:-half]).max(), np.abs(values[-half:]).max()
    return bool(late > min(early * FASTEST_GROWTH**half, 1e99))


def _axes(values: Array, count: int) -> Array:
    """(component, column): the leading principal axes."""
    energy, axes = np.linalg.eigh(values @ values.T)
    return np.asarray(axes[:, energy >= 1e-12 * energy[-1]][:, ::-1][:, :count].T)


def _shrunken(inputs: Array, errors: Array, firsts: Array) -> Array:
    """(target, input): least squares, with each block of inputs shrunk as by James and Stein.

    A block is a lag, and counts for what it adds to those before it. The scores' variances are the
    robust ones, so that a few floods cannot pass for a signal.
    """
    factor = linalg.cholesky(products_of(inputs), lower=True, check_finite=False)
    whitening = linalg.solve_triangular(factor, np.eye(len(factor)), lower=True, check_finite=False)
    basis, sizes = whitening @ inputs, np.diff(firsts, append=len(inputs))
    scores = errors @ basis.T
    variances = np.square(errors) @ np.square(basis, out=basis).T + 1e-30
    found, by_chance = (
        np.add.reduceat(it, firsts, axis=1) for it in (np.square(scores), variances)
    )
    ratios = found / by_chance
    ratios = (sizes * ratios + POOLED * np.median(ratios, axis=0)) / (sizes + POOLED)
    kept = (1 - (1 + CAUTION * np.sqrt(2 / (sizes + POOLED))) / ratios.clip(1e-9)).clip(0)
    return np.asarray((scores * kept.repeat(sizes, axis=1)) @ whitening)
