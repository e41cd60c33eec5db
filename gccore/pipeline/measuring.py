"""Measuring a graph's pairs: how strong each is, over all frequencies, at each, and in bands."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from math import ceil

import numpy as np
from scipy import special

from gccore.base.arrays import Array, by_block
from gccore.linear.intervals import TINY, Estimate
from gccore.linear.spectral.directed import directed
from gccore.linear.spectral.effects import Effects
from gccore.linear.spectral.nodes import Nodes
from gccore.linear.spectral.signals import Signals
from gccore.pipeline.frequencies import Frequencies
from gccore.pipeline.mixing import Guard, guard_for
from gccore.pipeline.preparing import Prepared
from gccore.prepare.passband import can_tell_its_band
from gccore.results.flows import Flows
from gccore.results.measures import benjamini_hochberg
from gccore.results.notes import Note
from gccore.results.spectra import BAND_MEASURES, Band, Spectrum, as_one_family
from gccore.runtime.devices import where_it_pays
from gccore.runtime.parts import Progress
from gccore.settings.recipe import Recipe

USUAL_ORDER = 20  # is tried, however short the delays are: a spectrum's shape needs it
LEAST_SEEN = 0.05  # of the rows; a pair that shares fewer has no strength
DECIMALS = 6  # of a spectrum, which is the bulk of a result


@dataclass(frozen=True, eq=False)
class Measured:
    """The linear effects among a graph's nodes."""

    measures: dict[str, Array] = field(default_factory=dict)  # each (target, source)
    order: int | None = None  # that of the spectrum, if one was chosen
    spectrum: Spectrum | None = None
    bands: list[Band] | None = None
    notes: list[Note] = field(default_factory=list)
    flows: Flows | None = None
    # (target, source), for filtered data: the test of a forecast within the band that they hold.
    passband_p_values: Array | None = None


def autoregressions(
    prepared: Prepared, recipe: Recipe, frequencies: Frequencies, device: str = "cpu"
) -> tuple[Effects | None, Effects | None]:
    """That of the strengths and that of the spectrum, or None where the rows are too few.

    They are one, unless the user has fixed the lags.
    """
    whole = Signals.of(prepared.steady.without_totals(), recipe.groups, device, prepared.moments)
    own = fixed = None
    if whole.channels < 2:  # the rest are constant within each run, or follow from this one
        return None, None
    held = frequencies.held
    if recipe.only_its_lags or not recipe.clean:
        fixed = Effects(whole.thinned(1, held.floor * recipe.clean), recipe.max_lag)
    if not recipe.clean and not recipe.spectrum_order:
        own = fixed
    elif recipe.spectrum or recipe.bands or fixed is None:
        own = of_its_own_order(whole.thinned(held.stride, held.floor), recipe)
    fixed, own = (it if it and it.signals.affords(it.order) else None for it in (fixed or own, own))
    return fixed, own


def measure(
    prepared: Prepared,
    recipe: Recipe,
    frequencies: Frequencies,
    filtered: bool,
    progress: Progress,
    device: str,
) -> Measured:
    """Find the linear strengths, the flows, the spectra and the bands of the steady series.

    `filtered` says that some channel is too narrowly filtered for the F test.
    """
    work = partial(_measure, prepared, recipe, frequencies, filtered, progress)
    return where_it_pays(work, device, prepared.series.values.size)


def _measure(
    prepared: Prepared,
    recipe: Recipe,
    frequencies: Frequencies,
    filtered: bool,
    progress: Progress,
    device: str,
) -> Measured:
    data, by_frequency = prepared.steady, recipe.spectrum or recipe.bands
    if recipe.band_pass and not frequencies.held.floor and not can_tell_its_band(data):
        return Measured(notes=[Note.of("short runs for the filter")])
    fixed, own = autoregressions(prepared, recipe, frequencies, device)
    notes = [*_on_dependence(fixed.signals.nodes, recipe.names, prepared.totals)] if fixed else []
    if fixed is None:
        notes.append(_why_none(prepared, recipe))
    if by_frequency and own is None:
        notes.append(Note.of("no spectra"))
    if own and own.order < (recipe.spectrum_order or 0):
        notes.append(Note.of("lower order", order=own.order))
    found, seen = Measured(notes=notes, order=own.order if own else None), _seen(prepared, recipe)
    if fixed is None:
        return found
    guard = guard_for(fixed, prepared.series, recipe, frequencies, filtered)
    found = _with_strengths(found, fixed, recipe, seen, guard)
    # Nor can that test take sensors that follow from each other, as after a Laplacian.
    is_untested = filtered or (guard is not None and fixed.signals.nodes.dependent)
    if is_untested and len(whole_band := frequencies.within(0, np.inf, (own or fixed).order)):
        p_values = (own or fixed).band_p_values([whole_band])[:, :, 0]
        known = np.isfinite(found.measures["strengths"])
        found = replace(found, passband_p_values=np.where(known, p_values, np.nan))
    if own is None or not by_frequency:
        return found
    progress(0.3)
    notes += frequencies.notes()
    if recipe.clean and not recipe.spectrum_order and own.signals.ends_at(own.order):
        notes.append(Note.of("smooth spectra", order=own.order))
    spectrum = _spectrum(own, frequencies, recipe, seen, data.units[1]) if recipe.spectrum else None
    bands = _bands(own, frequencies, recipe, seen, guard, notes) if recipe.bands else None
    return replace(found, spectrum=spectrum, bands=bands)


def _why_none(prepared: Prepared, recipe: Recipe) -> Note:
    signals = Signals.of(prepared.steady.without_totals(), recipe.groups)
    if signals.nodes.sources and signals.channels > 1:
        return Note.of("no autoregression")
    return Note.of("no source", channels=recipe.names)


def _with_strengths(
    found: Measured, effects: Effects, recipe: Recipe, seen: Array, guard: Guard | None
) -> Measured:
    estimate, reversal = effects.strengths().over(seen), None
    measures = _where(recipe.open_pairs, estimate.as_strengths())
    known = np.isfinite(measures["strengths"])
    if guard:
        of_pairs, reversal = (
            it[..., 0] for it in guard.against_reversal(effects, None, recipe.open_pairs)
        )
        measures["reversal_p_values"] = np.where(known, special.ndtr(-of_pairs), np.nan)
    flows = Flows.of(measures, _inflation(estimate, known), reversal)
    return replace(found, measures=measures, flows=flows)


def _inflation(estimate: Estimate, known: Array) -> Array:
    """(node, ...): the variance of its net flow, over the sum of those of its pairs.

    A source's strengths rise and fall together where its targets are alike.
    """
    assert estimate.moves is not None
    moves = np.where(known, estimate.moves, 0)
    of_pairs = moves.var(axis=0)
    of_net = (moves.sum(axis=1) - moves.sum(axis=2)).var(axis=0)
    return np.asarray(np.fmax(of_net / (of_pairs.sum(axis=0) + of_pairs.sum(axis=1) + TINY), 1))


def _seen(prepared: Prepared, recipe: Recipe) -> Array:
    """(target, source) among the nodes: what is left of a strength where holes were filled."""
    sizes = np.array([*map(len, recipe.groups)])
    seen = prepared.steady.shares_seen()
    seen = by_block(seen, recipe.groups, np.add) / np.outer(sizes, sizes)
    return np.where(seen > LEAST_SEEN, seen, np.nan)


def _on_dependence(nodes: Nodes, names: list[str], totals: Collection[str]) -> Iterator[Note]:
    if nodes.dependent:
        yield Note.of("dependent sources")
    sources = {place for places, _ in nodes.sources for place in places.tolist()}
    if absent := [
        name for place, name in enumerate(names) if place not in sources and name not in totals
    ]:
        yield Note.of("no source", channels=absent)


def of_its_own_order(signals: Signals, recipe: Recipe) -> Effects:
    """It reaches at least as far as the lags that the user has set, if the rows allow that."""
    least = ceil(recipe.max_lag / signals.stride) * recipe.only_its_lags
    delay = recipe.spectrum_order or max(recipe.longest_order // signals.stride, USUAL_ORDER, least)
    longest = signals.longest_order(delay)
    if recipe.spectrum_order or longest == 1:
        return Effects(signals, longest)
    return Effects(signals, max(signals.best_order(longest), min(least, longest)))


def _spectrum(
    effects: Effects, frequencies: Frequencies, recipe: Recipe, seen: Array, units: Array
) -> Spectrum:
    """units are the nodes' standard deviations."""
    cycles, allowed = frequencies.grid / frequencies.rate, recipe.open_pairs
    shown = frequencies.held.holds(cycles)
    arrays = np.full((3 if recipe.blocks else 5, *allowed.shape, len(cycles)), np.nan)
    if shown.any():
        estimate = effects.spectrum(cycles[shown]).over(seen[:, :, None])
        arrays[:3, ..., shown] = estimate.raw, *estimate.interval()
        if not recipe.blocks:
            steps = cycles[shown] * effects.signals.stride
            arrays[3:, ..., shown] = directed(effects.model, effects.signals.nodes, units, steps)
    arrays[:, ~allowed] = np.nan
    return Spectrum(frequencies.grid, frequencies.unit, *arrays.round(DECIMALS))


def _bands(
    effects: Effects,
    frequencies: Frequencies,
    recipe: Recipe,
    seen: Array,
    guard: Guard | None,
    notes: list[Note],
) -> list[Band]:
    """An edge's q-value is the larger of that within its band, and that over all the bands.

    So the rate holds for each band, and for a paper that reports them all. This adds to `notes`.
    """
    asked = recipe.bands or []
    points = [frequencies.within(low, high, effects.order) for _, low, high in asked]
    filled, measured = [each for each in points if len(each)], []
    if filled:
        estimate, p_values = effects.bands(filled)
        estimate, reversal = estimate.over(seen[:, :, None]), None
        arrays = estimate.as_strengths() | {"p_values": p_values}
        known = recipe.open_pairs[:, :, None] & np.isfinite(arrays["strengths"])
        if guard:
            of_pairs, reversal = guard.against_reversal(effects, filled, recipe.open_pairs)
            net = arrays["net_strengths"] = effects.net_of_reversal(filled)
            backwards = special.ndtr(-np.where(net > 0, of_pairs, of_pairs.clip(max=0)))
            arrays["p_values"] = np.maximum(arrays["p_values"], backwards)
        arrays, inflation = _where(known, arrays), _inflation(estimate, known)
        overall = benjamini_hochberg(arrays["p_values"])
        for at in range(len(filled)):
            measures = {key: values[:, :, at] for key, values in arrays.items()}
            own = benjamini_hochberg(measures["p_values"])
            measures["q_values"] = np.maximum(overall[:, :, at], own)
            leaning = None if reversal is None else reversal[:, at]
            measured.append((measures, Flows.of(measures, inflation[:, at], leaning)))
    bands, blank = [], np.full(recipe.open_pairs.shape, np.nan)
    for (name, low, high), each in zip(asked, points, strict=True):
        if len(each):
            measures, flows = measured.pop(0)
            bands.append(Band(name, low, high, measures, flows=flows))
        else:
            empty = {key: blank for key in BAND_MEASURES if key != "net_strengths"}
            bands.append(Band(name, low, high, empty))
            notes.append(Note.of("empty bands", bands=[name]))
    return [band.at_rate(recipe.fdr) for band in as_one_family(bands)]


def _where(allowed: Array, measures: dict[str, Array]) -> dict[str, Array]:
    return {name: np.where(allowed, values, np.nan) for name, values in measures.items()}
