"""Which channels' own mechanisms broke in some new data, and which channels only followed."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.data.series import Series
from gccore.mechanisms.questions.followers import NONE, Incident
from gccore.mechanisms.questions.placing import ticks_of
from gccore.mechanisms.questions.running import bounds_for, completed
from gccore.mechanisms.questions.surprises import Scan, Surprises, plain_surprises, stuck, wandering
from gccore.mechanisms.system.system import System
from gccore.results.measures import step_up

DRAWS, VALUES_AT_ONCE = 16, 4_000_000
TRUSTED_SHARE = 1 / 3  # of the data, at their start, by which they are placed among the seasons


class Causes(NamedTuple):
    """But for the last two, each is (node,)."""

    surprises: Array  # in nats
    onsets: Array  # a sample
    q_values: Array
    explained_by: Array  # the node that it follows, or NONE
    is_stuck: Array
    values: Array  # (node, sample), in standard units
    expected: Array  # the same, as forecast from the samples before


def root_causes(
    system: System, series: Series, original: Array, fdr: float, rng: Generator
) -> Causes:
    """original is the series as `Columns.original` gives it."""
    columns = system.columns
    values = columns.as_fitted(original, series.breaks())
    ticks = ticks_of(system, series, values, TRUSTED_SHARE)
    expected, spreads, inputs = _one_step_ahead(system, series, values, ticks, rng)
    errors = (values - expected) / spreads
    steps = np.diff(values, prepend=np.nan) / spreads
    by_errors = _surprises(system, errors, steps, inputs, ticks)
    by_runs = stuck(system.normal, system.samples, original)
    is_stuck = (by_runs.nats > by_errors.nats) | (by_runs.nats > np.log(len(values) / fdr))
    found = Surprises(*np.where(is_stuck, by_runs, by_errors))
    nats = (
        np.maximum(by_runs.nats, by_errors.nats)
        - np.log(np.bincount(columns.owners))[columns.owners]
    )
    # A node's column is the most surprising of its own.
    ours = np.array(
        [(it := columns.of_channel(at))[nats[it].argmax()] for at in range(columns.nodes)]
    )
    nats, starts, stops = nats[ours], found.starts[ours].astype(int), found.stops[ours].astype(int)
    has_errors = np.isfinite(errors[ours]).any(axis=1)
    q_values = step_up(np.where(has_errors, np.exp(-nats.clip(0)), np.nan))
    called = q_values <= fdr
    # Heavy tails decide whether a channel is called. Among those that are, the error's size counts.
    sizes = plain_surprises(system.normal, errors, found)[ours]
    nats = np.where(called, np.maximum(nats, sizes), nats)
    incident = Incident(
        system, ours, Surprises(nats, starts, stops), values[ours], (values - expected)[ours]
    )
    explained_by = incident.explained_by(called, is_stuck[ours])
    q_values[explained_by != NONE] = 1
    return Causes(
        np.where(has_errors, nats, np.nan),
        starts,
        q_values,
        explained_by,
        is_stuck[ours],
        values[ours],
        expected[ours],
    )


def _surprises(
    system: System, errors: Array, steps: Array, inputs: Array, ticks: Array
) -> Surprises:
    """Those of the errors. For a column that wanders, its plain steps must be surprising too.

    A fit finds a pull towards the mean even in a random walk, and far from the fit's values that
    pull would be a steady error.
    """
    forecaster, wanders = system.forecaster, wandering(system) == 1
    # A trend is evenly spread over the ticks that were fitted, which span 1.
    trend = np.outer(forecaster.of_clock[:, 1] != 0, system.clock.terms(ticks)[1] * np.sqrt(12))
    terms = forecaster.terms.only(_strongest_terms(system))
    found = Scan.of(system, errors, terms, inputs, trend).best()
    if not wanders.any():
        return found
    steps = np.where(wanders[:, None] & np.isfinite(steps + errors), steps, errors)
    of_steps = np.where(wanders, Scan.of(system, steps, terms, inputs, trend).best().nats, np.inf)
    return found._replace(nats=np.minimum(found.nats, of_steps))


def _one_step_ahead(
    system: System, series: Series, values: Array, of_samples: Array, rng: Generator
) -> tuple[Array, Array, Array]:
    """Each sample's forecast and its standard error, (column, sample), and its strongest terms.

    `of_samples` are their ticks. What is missing of the past is drawn, and the doubt about that
    adds to the error.
    """
    forecaster, depth, breaks = system.forecaster, system.depth, series.breaks()
    samples = np.arange(values.shape[1])
    rows = samples + depth * np.searchsorted(breaks, samples, "right")
    known, ticks = np.full((len(values), rows[-1] + 1), np.nan), np.zeros(rows[-1] + 1)
    known[:, rows], ticks[rows] = values, of_samples
    bounds = bounds_for(system, values, 0)
    drawn = completed(system, known, ticks, rows[breaks], bounds, DRAWS, rng)
    components, means, variances = forecaster.components(drawn), [], []
    size = (len(forecaster.terms) + forecaster.of_components[0].size + len(values)) * DRAWS
    for some in np.array_split(rows, min(1 + len(rows) * size // VALUES_AT_ONCE, len(rows))):
        forecasts = forecaster.from_the_past(drawn, components, some, system.columns)
        means.append(forecasts.mean(axis=2) + system.of_the_clock(ticks[some]))
        variances.append(2 * forecasts.var(axis=2))  # twice, since so few draws may understate it
    expected, spreads = (
        np.hstack(means).clip(*bounds[..., None]),  # as in any forecast
        np.sqrt(np.hstack(variances) + forecaster.noise.diagonal()[:, None]),
    )
    # A run's first value has no past but what was drawn from itself. If it is the only one, it is
    # set against the column's usual.
    expected[:, breaks] = np.nan
    if len(samples) == 1:
        expected, spreads = np.zeros(values.shape), np.ones(values.shape)
    inputs = forecaster.terms.only(_strongest_terms(system)).at(known, rows, system.columns)
    return expected, spreads, inputs


def _strongest_terms(system: System) -> Array:
    """The place of each source's term with the most weight, in the order of their targets."""
    terms, owners = system.forecaster.terms, system.columns.owners
    order = np.argsort(-np.abs(system.forecaster.weights))
    pairs = terms.targets * len(owners) + owners[terms.columns]
    return np.asarray(order[np.unique(pairs[order], return_index=True)[1]])
