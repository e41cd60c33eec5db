"""All the evidence about one recording, in the order in which the network reads it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gccore.base.arrays import Array, since
from gccore.base.placement import beside, library, to_device, to_host
from gccore.classifier.evidence import (
    autoregression,
    clock,
    codings,
    coherence,
    courses,
    shapes,
    spans,
    sparse_fits,
    steadiness,
)
from gccore.classifier.evidence.autoregression import Products
from gccore.classifier.evidence.excerpt import Excerpt
from gccore.classifier.evidence.runs import Runs
from gccore.classifier.evidence.scales import Named, binned, by_lag, correlation, squashed, under
from gccore.classifier.evidence.timing import Timing, timing
from gccore.classifier.recording import USUAL_HORIZON, Recording

LONGEST_ORDER, SHORTEST_ORDER = 10, 3  # of the dense autoregressions
COARSER = (3, 10, 30)  # slower clocks, for effects that take many samples
SLOWER_LAGS = 4
LARGEST_FEATURE = 9


@dataclass(frozen=True, eq=False)
class Features:
    pairs: Array  # (target, source, feature)
    channels: Array  # (channel, feature); those of the whole recording are repeated for each
    names: tuple[str, ...]  # of the pairs' features, and then of the channels'
    timing: Timing
    removed: list[dict[str, Any]]  # what the clock explained, and was taken out first


def gather(
    recording: Recording, horizon: int = USUAL_HORIZON, max_lag: int = 0, device: str = "cpu"
) -> Features:
    """Lines are looked for up to `horizon`; curves and products up to `max_lag`, or a few."""
    given = Runs.standardised(to_device(_without_turning(recording), device), recording.history)
    raw, turned = _oriented(given)
    runs, left, removed, response = clock.without_schedules(raw, recording.phases, recording.clean)
    count, channels, length = runs.count, runs.channels, runs.usual_length
    order = int(np.clip(min(length // 4, count // (2 * channels)), SHORTEST_ORDER, LONGEST_ORDER))
    moments = Products.of(runs, order)
    found = {"variance that the clock leaves": np.log(left) / 2} | shapes.flatness(raw)

    # Lines at short lags: of the series, of its ranks, and as if sensors had mixed it.
    dense, errors = _dense_regressions(moments)
    unmixing = moments.unmixing(errors)
    lines = sparse_fits.linear(moments)
    found |= dense | under("ranks", _of_ranks(runs, order))
    found |= under("sparse lines", lines.features()) | _with_unmixing(moments, unmixing)

    # Curves and products, and then long delays in what each channel's own past leaves.
    surprise = runs.filtered(moments.own_filters())
    spanning = surprise.through_holes(recording.elapsed - order)
    horizon = max(min(horizon, spanning.usual_length // 3, surprise.count // 8), 2)
    lagged, stride = sparse_fits.some_rows(runs, min(order, sparse_fits.LINE_LAGS))
    near = sparse_fits.with_late_terms(runs, max_lag, horizon) or sparse_fits.of_past(lagged)
    found |= under("sparse curves", near.features())
    found |= under("sparse midpoints", sparse_fits.of_midpoints(lagged).features())
    correlations = spanning.correlations(horizon) * (spanning.count / surprise.count)
    far = sparse_fits.far(correlations, surprise.count)
    found |= under("sparse long delays", far.features())
    found |= under("correlation of surprises", binned(correlations * surprise.count**0.5))

    # Coherency, which a filter that all the channels share changes little.
    whitening = moments.own_filters(shared=True)
    spectrum = coherence.Spectrum.of(runs.filtered(whitening))
    power = spectrum.power(whitening[:, 0])
    found |= spectrum.features(power, unmixing)

    # Effects that are spread out, are on the variance or change; short courses; levels and angles.
    excerpt = Excerpt.of(runs, surprise, lines.weights)
    found |= under("spans", spans.on_the_level(excerpt))
    found |= under("variance", spans.on_the_variance(excerpt))
    found |= under("changes", steadiness.changes(excerpt))
    found |= under("self-normalised", steadiness.self_normalised(excerpt, horizon))
    found |= under("evened", steadiness.evened(excerpt))
    as_courses = Runs(to_host(raw.values[excerpt.samples]), excerpt.history)
    found |= under("short courses", courses.features(as_courses))
    as_given = recording.values[excerpt.samples]
    coded = codings.Values(as_given, as_given * (2 * np.pi / recording.turns))
    found |= under("coded", codings.features(excerpt, coded))
    found["is a category"] = recording.is_category * 1.0

    # Slow effects, skews, and what each channel is like by itself.
    level = Products.of(clock.without_drift(runs, recording.trials, response), SHORTEST_ORDER)
    found |= under("without drift", autoregression.both_ways(level)[1])
    found |= under("sparse lines without drift", sparse_fits.linear(level).features())
    for factor in COARSER:
        found |= under(f"{factor} times slower", _at_a_slower_clock(runs, factor))
    found |= under("values", shapes.of_pairs(runs)) | under("surprises", shapes.of_pairs(surprise))
    found |= under("steps", shapes.of_steps(runs)) | autoregression.leads(moments, count)
    found |= under("values", shapes.of_channels(runs))
    found |= under("surprises", shapes.of_channels(surprise))
    found["narrow line"] = coherence.narrow_line(runs)

    energies = np.abs(np.linalg.eigvalsh(correlation(errors)))
    whole = {
        "samples": min(np.log(count), 11) / 3 - 2,
        "channels": np.log(channels) - 2.3,
        "runs": np.log(count / length) / 3,
        "frequencies": np.log(len(power)) / 2 - 1.5,
        "horizon": np.log(horizon) / 2 - 1.5,
        "order": order / 5 - 1,
        "stride of the curves' rows": min(np.log(stride), 3),
        "all products are tried": float(channels <= sparse_fits.ALL_PRODUCTS_CHANNELS),
        "least eigenvalue of the errors": np.log(energies.min() + 1e-4) / 4,
        "largest eigenvalue of the errors": np.log(energies.max() + 1e-4),
        # Components and orthogonalised sources are less correlated than chance would leave them.
        "correlation of the values": _against_chance(moments.gram[0, :, 0], count),
        "correlation of the errors": _against_chance(errors, count),
        "evoked response": float(response is not None),
    } | coherence.shape_of(power)
    found |= under("recording", {name: np.full(channels, it) for name, it in whole.items()})
    pairs, singles = ({k: it for k, it in found.items() if it.ndim == axes} for axes in (2, 1))
    when = timing(near, far, errors, count, turned)
    return Features(_packed(pairs), _packed(singles), (*pairs, *singles), when, removed)


def _without_turning(recording: Recording) -> Array:
    """A copy of the values, less each angle's steady rotation, which would dwarf the rest."""
    values, angles = recording.values.copy(), np.isfinite(recording.turns)
    rows = np.flatnonzero(recording.history >= 1)
    if angles.any() and len(rows):
        rates = (values[rows] - values[rows - 1])[:, angles].mean(axis=0)
        values[:, angles] -= since(np.diff(recording.trials, prepend=-1) > 0)[:, None] * rates
    return values


def _against_chance(covariance: Array, rows: int) -> float:
    """The log of the channels' mean squared correlation, over that of unrelated white ones."""
    pairs = np.square(correlation(covariance))[np.triu_indices(len(covariance), 1)]
    return float(np.log(rows * pairs.sum() / max(len(pairs), 1) + 0.01) / 3)


def _oriented(runs: Runs) -> tuple[Runs, Array]:
    """With signs (channel,) that follow from the data, so that negating a channel changes nothing.

    The channels are turned in place to agree with their leading component, and then all together,
    so that their skew is positive.
    """
    values, steps = runs.values, runs.steps().values
    leading = np.linalg.eigh(to_host(values.T @ values + steps.T @ steps))[1][:, -1]
    signs = np.where(leading < 0, -1.0, 1.0)
    if to_host(library(values).einsum("sc,sc,sc->c", values, values, values)) @ signs < 0:
        signs = -signs
    values *= beside(values, signs)
    return runs, signs


def _dense_regressions(moments: Products) -> tuple[Named, Array]:
    """Of every channel on the past of all. With them, the errors' covariance at the full order."""
    found, fits = under("values", autoregression.levels(moments)), []
    for name, lags in {"order 1": 1, "order 3": 3, "full order": moments.order}.items():
        fit, features = autoregression.both_ways(moments.up_to(lags))
        found |= under(name, features | {"noise": np.log(fit.errors.diagonal().clip(1e-8)) / 4})
        fits.append(fit)
    z = squashed(fits[1].z)
    found["order 1: weight"] = squashed(6 * fits[0].weights[0])
    found |= under("order 3", by_lag("z", z[:-1], first=1) | {"z of the sum": z[-1]})
    found |= autoregression.shrunk(moments.up_to(2))
    return found | under("Bayesian", autoregression.with_hubs(moments.up_to(3))), fits[-1].errors


def _of_ranks(runs: Runs, order: int) -> Named:
    moments = Products.of(runs.normal_scores(), min(order, sparse_fits.LINE_LAGS))
    fit, sparse = moments.regress(), under("sparse lines", sparse_fits.linear(moments).features())
    return sparse | {"Wald": fit.wald, "errors' partial correlation": fit.partial}


def _with_unmixing(moments: Products, unmixing: Array) -> Named:
    """An effect that mixed sensors made does not survive their unmixing, or time's reversal."""
    unmixed, found = moments.mixed(unmixing), {}
    for name, view in {"order 3": unmixed.up_to(3), "full order": unmixed}.items():
        found[f"unmixed, {name}: Wald"] = view.regress().wald
        found[f"unmixed, {name}: reversed Wald"] = view.reversed().regress().wald
    views = {
        "reversed": moments.reversed(),
        "unmixed": unmixed,
        "unmixed, reversed": unmixed.reversed(),
    }
    for name, view in views.items():
        found |= under(f"sparse lines, {name}", sparse_fits.linear(view).features())
    return found


def _at_a_slower_clock(runs: Runs, factor: int) -> Named:
    pairs = np.zeros(2 * [runs.channels])
    sparse = {"z of what is kept": pairs, "z of the best line left out": pairs, "noise": pairs[0]}
    features = dict.fromkeys((*autoregression.BOTH_WAYS, "weight"), pairs)
    if runs.usual_length >= 8 * factor and runs.count >= 30 * factor:
        slower = runs.coarser(factor)
        fit, features = autoregression.both_ways(Products.of(slower, 2))
        features["weight"] = squashed(6 * fit.weights[0])
        sparse = sparse_fits.linear(Products.of(slower, SLOWER_LAGS)).features()
    return features | under("sparse lines", sparse)


def _packed(features: Named) -> Array:
    """Along a last axis, bounded, and in half precision, in which the training's corpus is kept."""
    values = np.array([*features.values()], np.float32).clip(-LARGEST_FEATURE, LARGEST_FEATURE)
    values[np.isnan(values)] = 0
    return np.moveaxis(values, 0, -1).astype(np.float16, order="C")
