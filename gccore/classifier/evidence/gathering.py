"""All the evidence about one recording, in the order in which the network reads it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gccore.base.arrays import Array
from gccore.base.placement import Placed, beside, library, single, to_device, to_host
from gccore.classifier.evidence import autoregression, clock, shapes, sparse_fits
from gccore.classifier.evidence.autoregression import Moments
from gccore.classifier.evidence.coherence import Spectrum, narrow_line
from gccore.classifier.evidence.runs import Runs
from gccore.classifier.evidence.scales import binned, correlation, squashed
from gccore.classifier.evidence.selection import Columns, Selected
from gccore.classifier.evidence.timing import Timing, timing
from gccore.classifier.recording import USUAL_HORIZON, Recording

LONGEST_ORDER, SHORTEST_ORDER = 10, 3  # of the dense autoregressions
MOST_CURVE_ROWS, MOST_LATE_INPUTS = 2500, 240  # the second is channels × lags
COARSER = (3, 10)  # slower clocks, for effects that take many samples
LARGEST_FEATURE = 9


@dataclass(frozen=True, eq=False)
class Features:
    pairs: Array  # (target, source, feature)
    channels: Array  # (channel, feature); those of the whole recording are repeated for each
    timing: Timing
    schedules: Array  # (channel,): true for one that the clock alone explains, as a stimulus
    removed: list[dict[str, Any]]  # what the clock explained, and was taken out first


def gather(
    recording: Recording, horizon: int = USUAL_HORIZON, max_lag: int = 0, device: str = "cpu"
) -> Features:
    """Lines are looked for up to `horizon`; curves and products up to `max_lag`, or a few."""
    given = Runs.standardised(to_device(recording.values.copy(), device), recording.history)
    turned = _orientation(given)
    raw = Runs(given.values * beside(given.values, turned), given.history)
    runs, unscheduled, schedules, removed = clock.without_schedules(
        raw, recording.phases, recording.clean
    )
    count, channels, length = runs.count, runs.channels, runs.usual_length
    order = int(np.clip(min(length // 4, count // (2 * channels)), SHORTEST_ORDER, LONGEST_ORDER))
    moments = Moments.of(runs, order)
    pairs, singles = (
        autoregression.levels(moments),
        [np.log(unscheduled) / 2, *shapes.flatness(raw)],
    )

    def add_fit(fit: Selected, curves: bool = False) -> None:
        pairs.extend(fit.features[: 2 + curves])
        singles.append(np.log(fit.noise + 1e-7) / 4)

    fits = []
    for lags in (1, SHORTEST_ORDER, order):
        fit, features = autoregression.both_ways(moments.up_to(lags))
        fits.append(fit)
        pairs += features
        singles.append(np.log(fit.errors.diagonal().clip(1e-8)) / 4)
    pairs += [np.arcsinh(3 * fits[0].weights[0]), *squashed(fits[1].z)]
    pairs += autoregression.shrunk(moments.up_to(2))
    pairs += autoregression.with_hubs(moments.up_to(SHORTEST_ORDER))
    ranked = Moments.of(runs.normal_scores(), min(order, sparse_fits.LINE_LAGS))
    add_fit(sparse_fits.linear(ranked))
    fit = ranked.regress()
    pairs += [fit.wald, fit.partial]

    unmixing = moments.unmixing(fits[-1].errors)
    unmixed = moments.mixed(unmixing)
    for view in (unmixed.up_to(SHORTEST_ORDER), unmixed):
        pairs += [view.regress().wald, view.reversed().regress().wald]
    for view in (moments, moments.reversed(), unmixed, unmixed.reversed()):
        add_fit(sparse_fits.linear(view))

    surprise = runs.filtered(moments.own_filters())
    spanning = surprise.through_holes(recording.elapsed - order)
    horizon = max(min(horizon, spanning.usual_length // 3, surprise.count // 8), 2)

    lagged, stride = _some_rows(runs, min(order, sparse_fits.LINE_LAGS))
    near = _late_terms(runs, max_lag, horizon) or sparse_fits.of_past(lagged)
    add_fit(near[0], curves=True)
    add_fit(sparse_fits.of_midpoints(lagged), curves=True)

    correlations = spanning.correlations(horizon) * (spanning.count / surprise.count)
    distant = sparse_fits.far(correlations, surprise.count)
    add_fit(distant[0])
    pairs += binned(correlations * surprise.count**0.5)

    whitening = moments.own_filters(shared=True)
    spectrum = Spectrum.of(runs.filtered(whitening))
    power = spectrum.power(whitening[:, 0])
    pairs += [*spectrum.partial(power / (power + 0.03)), *spectrum.plain()]
    pairs += spectrum.mixed(unmixing).partial()

    level = Moments.of(clock.without_drift(runs, recording.trials), SHORTEST_ORDER)
    pairs += autoregression.both_ways(level)[1]
    add_fit(sparse_fits.linear(level))
    for factor in COARSER:
        pairs += _at_a_slower_clock(runs, factor)
    pairs += [*shapes.of_pairs(runs), *shapes.of_pairs(surprise), *shapes.of_steps(runs)]
    lead = correlation(moments.flat()).reshape(moments.gram.shape)[0]
    pairs += [squashed(2 * (lead[:, lag] - lead[:, lag].T) * count**0.5) for lag in (1, 3)]
    singles += [lead[:, lag].diagonal() for lag in (1, 2, 3, order)]
    singles += [*shapes.of_channels(runs), *shapes.of_channels(surprise), narrow_line(runs)]

    energies = np.abs(np.linalg.eigvalsh(correlation(fits[-1].errors)))
    whole = [
        min(np.log(count), 11) / 3 - 2,
        np.log(channels) - 2.3,
        np.log(count / length) / 3,
        np.log(len(power)) / 2 - 1.5,
        np.log(horizon) / 2 - 1.5,
        order / 5 - 1,
        min(np.log(stride), 3),
        float(channels <= sparse_fits.ALL_PRODUCTS_CHANNELS),
        np.log(energies.min() + 1e-4) / 4,
        np.log(energies.max() + 1e-4),
        np.log(power.max()) / 6,
        np.log(np.max(power[1:] / (power[:-1] + 1e-12)) + 1e-12) / 3,  # a narrow line, such as hum
        *np.log(np.interp(np.linspace(0, 1, 10), np.linspace(0, 1, len(power)), power) + 1e-9) / 6,
    ]
    by_channel = np.column_stack([*singles, np.tile(whole, (channels, 1))])
    when = timing(near, distant, fits[-1].errors, count, turned)
    return Features(
        _bounded(np.stack(pairs, axis=-1)), _bounded(by_channel), when, schedules, removed
    )


def _orientation(runs: Runs) -> Array:
    """(channel,): signs that follow from the data, so that negating a channel changes nothing.

    The channels are turned to agree with their leading component, and then all together, so that
    their skew is positive.
    """
    steps = runs.steps().values
    leading = np.linalg.eigh(to_host(runs.values.T @ runs.values + steps.T @ steps))[1][:, -1]
    signs = np.where(leading < 0, -1.0, 1.0)
    skew = to_host(library(steps).einsum("sc,sc->c", runs.values**2, runs.values)) @ signs
    return signs if skew >= 0 else -signs


def _some_rows(runs: Runs, lags: int) -> tuple[Placed, int]:
    """(row, lag from 0, channel) for one row in so many, and how many."""
    rows = runs.rows(lags)
    stride = -(-len(rows) // MOST_CURVE_ROWS)
    return single(runs.lagged(rows[::stride], lags).clip(-6, 6)), stride


def _late_terms(runs: Runs, lags: int, horizon: int) -> tuple[Selected, Columns] | None:
    """A forecast from more lags than in the training, if it uses one that would else be missed.

    Otherwise the extra columns would only add to the best gains that chance gives.
    """
    lags = min(lags, MOST_LATE_INPUTS // runs.channels)
    if lags <= sparse_fits.BENT_LAGS or len(runs.rows(lags)) < max(runs.count / 5, 20):
        return None
    fit, columns = sparse_fits.of_past(_some_rows(runs, lags)[0], lags)
    late = columns.lag > np.where(columns.bent, sparse_fits.BENT_LAGS, horizon)
    return (fit, columns) if fit.weights[:, late].any() else None


def _at_a_slower_clock(runs: Runs, factor: int) -> list[Array]:
    if runs.usual_length < 8 * factor or runs.count < 30 * factor:
        return [np.zeros((runs.channels, runs.channels))] * 8
    fit, features = autoregression.both_ways(Moments.of(runs.coarser(factor), 2))
    return [*features, np.arcsinh(3 * fit.weights[0])]


def _bounded(features: Array) -> Array:
    """In half precision, in which the training's corpus is stored."""
    return np.nan_to_num(features).clip(-LARGEST_FEATURE, LARGEST_FEATURE).astype(np.float16)
