"""All the evidence about some recordings, in the order in which the network reads it.

Each recording is for one graph. Most of a short one's time would go on entering NumPy, so those of
one layout go through together, along an axis of graphs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gccore.base.arrays import Array
from gccore.base.placement import diagonal, to_host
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
from gccore.classifier.evidence.readying import readied
from gccore.classifier.evidence.runs import Runs
from gccore.classifier.evidence.scales import Named, binned, by_lag, correlation, squashed, under
from gccore.classifier.evidence.selection import features_of
from gccore.classifier.evidence.timing import Timing, timing
from gccore.classifier.recording import USUAL_HORIZON, Recording

LONGEST_ORDER, SHORTEST_ORDER = 10, 3  # of the dense autoregressions
COARSER = (3, 10, 30)  # slower clocks, for effects that take many samples
SLOWER_LAGS = 4
LARGEST_FEATURE = 9


@dataclass(frozen=True, eq=False)
class Features:
    pairs: Array  # (graph, target, source, feature)
    channels: Array  # (graph, channel, feature); a whole recording's are repeated for each channel
    names: tuple[str, ...]  # of the pairs' features, and then of the channels'
    timings: list[Timing]
    removed: list[list[dict[str, Any]]]  # what the clock explained in each, and was taken out first


def gather(
    recordings: Sequence[Recording],
    horizon: int = USUAL_HORIZON,
    max_lag: int = 0,
    device: str = "cpu",
) -> Features:
    """Of recordings that have one `layout`, each by itself.

    Lines are looked for up to `horizon`; curves and products up to `max_lag`, or a few.
    """
    first, (raw, runs, turned, left, removed, response) = recordings[0], readied(recordings, device)
    count, channels, length = runs.count, runs.channels, runs.usual_length
    order = int(np.clip(min(length // 4, count // (2 * channels)), SHORTEST_ORDER, LONGEST_ORDER))
    moments = Products.of(runs, order)
    found = {"variance that the clock leaves": np.log(left) / 2} | shapes.flatness(raw)

    # Lines at short lags: of the series, of its ranks, and as if sensors had mixed it.
    dense, errors = _dense_regressions(moments)
    unmixing = moments.unmixing(errors)
    lines = sparse_fits.linear(moments)
    found |= dense | under("ranks", _of_ranks(runs, order))
    found |= under("sparse lines", features_of(lines)) | _with_unmixing(moments, unmixing)

    # Curves and products, and then long delays in what each channel's own past leaves.
    surprise = runs.filtered(moments.own_filters())
    spanning = surprise.through_holes(first.elapsed - order)
    horizon = max(min(horizon, spanning.usual_length // 3, surprise.count // 8), 2)
    lagged, stride = sparse_fits.some_rows(runs, min(order, sparse_fits.LINE_LAGS))
    near = sparse_fits.near(runs, lagged, max_lag, horizon)
    found |= under("sparse curves", features_of(near))
    found |= under("sparse midpoints", features_of(sparse_fits.of_midpoints(lagged)))
    correlations = spanning.correlations(horizon) * (spanning.count / surprise.count)
    far = sparse_fits.far(correlations, surprise.count)
    found |= under("sparse long delays", features_of(far))
    found |= under("correlation of surprises", binned(correlations * surprise.count**0.5))

    # Coherency, which a filter that all the channels share changes little.
    whitening = moments.own_filters(shared=True)
    spectrum = coherence.Spectrum.of(runs.filtered(whitening))
    power = spectrum.power(whitening[..., 0])
    found |= spectrum.features(power, unmixing)

    # Effects that are spread out, are on the variance or change; short courses; levels and angles.
    excerpt = Excerpt.of(runs, surprise, np.array([it.weights for it in lines]))
    found |= under("spans", spans.on_the_level(excerpt))
    found |= under("variance", spans.on_the_variance(excerpt))
    found |= under("changes", steadiness.changes(excerpt))
    found |= under("self-normalised", steadiness.self_normalised(excerpt, horizon))
    found |= under("evened", steadiness.evened(excerpt))
    as_courses = Runs(to_host(raw.values[excerpt.samples]), excerpt.history)
    found |= under("short courses", courses.features(as_courses))
    as_given = np.stack([it.values[excerpt.samples] for it in recordings], axis=1)
    radians = as_given * (2 * np.pi / np.array([it.turns for it in recordings]))
    found |= under("coded", codings.features(excerpt, codings.Values(as_given, radians)))
    found["is a category"] = np.array([it.is_category for it in recordings], float)

    # Slow effects, skews, and what each channel is like by itself.
    level = Products.of(clock.without_drift(runs, first.trials, response), SHORTEST_ORDER)
    found |= under("without drift", autoregression.both_ways(level)[1])
    found |= under("sparse lines without drift", features_of(sparse_fits.linear(level)))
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
        "least eigenvalue of the errors": np.log(energies.min(axis=1) + 1e-4) / 4,
        "largest eigenvalue of the errors": np.log(energies.max(axis=1) + 1e-4),
        # Components and orthogonalised sources are less correlated than chance would leave them.
        "correlation of the values": _against_chance(moments.with_present[0], count),
        "correlation of the errors": _against_chance(errors, count),
        "evoked response": [any(it["kind"] == clock.EVOKED for it in its) for its in removed],
    } | coherence.shape_of(power)
    for_each = np.ones((channels, len(recordings)))
    found |= under("recording", {name: (for_each * it).T for name, it in whole.items()})
    pairs, singles = ({k: it for k, it in found.items() if it.ndim == axes} for axes in (3, 2))
    when = [timing(*its, count) for its in zip(near, far, errors, turned, strict=True)]
    return Features(_packed(pairs), _packed(singles), (*pairs, *singles), when, removed)


def _against_chance(covariance: Array, rows: int) -> Array:
    """The log of the channels' mean squared correlation, over that of unrelated white ones."""
    pairs = np.square(correlation(covariance))[:, *np.triu_indices(covariance.shape[1], 1)]
    return np.asarray(np.log(rows * pairs.sum(axis=1) / max(pairs.shape[1], 1) + 0.01) / 3)


def _dense_regressions(moments: Products) -> tuple[Named, Array]:
    """Of every channel on the past of all. With them, the errors' covariance at the full order."""
    found, fits = under("values", autoregression.levels(moments)), []
    for name, lags in {"order 1": 1, "order 3": 3, "full order": moments.order}.items():
        fit, features = autoregression.both_ways(moments.up_to(lags))
        found |= under(name, features | {"noise": np.log(diagonal(fit.errors).clip(1e-8)) / 4})
        fits.append(fit)
    z = squashed(fits[1].z)
    found["order 1: weight"] = squashed(6 * fits[0].weights[0])
    found |= under("order 3", by_lag("z", z[:-1], first=1) | {"z of the sum": z[-1]})
    found |= autoregression.shrunk(moments.up_to(2))
    return found | under("Bayesian", autoregression.with_hubs(moments.up_to(3))), fits[-1].errors


def _of_ranks(runs: Runs, order: int) -> Named:
    moments = Products.of(runs.normal_scores(), min(order, sparse_fits.LINE_LAGS))
    fit, sparse = moments.regress(), under("sparse lines", features_of(sparse_fits.linear(moments)))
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
        found |= under(f"sparse lines, {name}", features_of(sparse_fits.linear(view)))
    return found


def _at_a_slower_clock(runs: Runs, factor: int) -> Named:
    pairs = np.zeros((*runs.values.shape[1:], runs.channels))
    sparse = {"z of what is kept": pairs, "z of the best line left out": pairs}
    sparse["noise"] = pairs[:, 0]
    features = dict.fromkeys((*autoregression.BOTH_WAYS, "weight"), pairs)
    if runs.usual_length >= 8 * factor and runs.count >= 30 * factor:
        slower = runs.coarser(factor)
        fit, features = autoregression.both_ways(Products.of(slower, 2))
        features["weight"] = squashed(6 * fit.weights[0])
        sparse = features_of(sparse_fits.linear(Products.of(slower, SLOWER_LAGS)))
    return features | under("sparse lines", sparse)


def _packed(features: Named) -> Array:
    """Along a last axis, bounded, and in half precision, in which the training's corpus is kept."""
    values = np.array([*features.values()], np.float32).clip(-LARGEST_FEATURE, LARGEST_FEATURE)
    values[np.isnan(values)] = 0
    return np.moveaxis(values, 0, -1).astype(np.float16, order="C")
