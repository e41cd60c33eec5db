"""Measuring a graph's pairs: how strong each is, over all frequencies, at each, and in bands."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from math import ceil

import numpy as np

from gccore.base.arrays import Array, by_block
from gccore.base.errors import listed
from gccore.base.sharing import shared_property
from gccore.data.lagged import Standardised
from gccore.granger import relabelling
from gccore.granger.repeats import Blocks
from gccore.linear.spectral.effects import Effects
from gccore.linear.spectral.nodes import Nodes
from gccore.linear.spectral.signals import Signals
from gccore.pipeline.preparing import Prepared
from gccore.prepare.filters import notch_width
from gccore.prepare.passband import Passband, can_tell_its_band, find_passband
from gccore.results.measures import benjamini_hochberg
from gccore.results.spectra import BAND_MEASURES, Band, Spectrum
from gccore.runtime.devices import where_it_pays
from gccore.runtime.parts import Progress
from gccore.settings.recipe import FEWEST_FREQUENCIES, USUAL_SPECTRUM_VALUES, Recipe

ROUND_STEPS = np.array([1, 2, 2.5, 5])
MOST_FREQUENCIES = 500
USUAL_ORDER = 20  # is tried, however short the delays are: a spectrum's shape needs it
FEWEST_BAND_POINTS, MOST_BAND_POINTS = 8, 64
LEAST_SEEN = 0.05  # of the rows; a pair that shares fewer has no strength
DECIMALS = 6  # of a spectrum, which is the bulk of a result


class Frequencies:
    """Those of a whole series. Its windows and states share them, so as to be comparable."""

    def __init__(self, prepared: Prepared, recipe: Recipe, held: Passband | None = None) -> None:
        """held is given where other series, such as other subjects', have decided it."""
        self._prepared, self._recipe, self._given = prepared, recipe, held
        self.rate = prepared.series.sampling_rate or 1.0
        self.unit = "Hz" if prepared.series.sampling_rate else "cycles per sample"

    @shared_property
    def held(self) -> Passband:
        """What the spectrum shows, within what the user's own filters let through."""
        if self._given:
            return self._given
        found, recipe = find_passband(self._prepared.even), self._recipe
        low, high = (edge / self.rate for edge in recipe.band_pass or (0, 0))
        notches = [
            ((at - notch_width(at) / 2) / self.rate, (at + notch_width(at) / 2) / self.rate)
            for at in recipe.notch or ()
        ]
        low, high = low or found.low, min(high or 0.5, found.high)
        return replace(found, low=low, high=high, holes=(*found.holes, *notches))

    @shared_property
    def grid(self) -> Array:
        """Round steps up to the highest frequency fitted; 1 Hz or less, if there is room."""
        top = self.rate / 2 / self.held.stride
        room = min(USUAL_SPECTRUM_VALUES / self._recipe.pairs_in_all, MOST_FREQUENCIES)
        widest = min(top / FEWEST_FREQUENCIES, max(1, top / room))
        steps = ROUND_STEPS * 10 ** np.floor(np.log10(widest))
        step = steps[steps <= widest * (1 + 1e-9)].max()
        return np.array([float(f"{at * step:.12g}") for at in range(int(top / step + 1e-9) + 1)])

    def within(self, low: float, high: float, order: int) -> Array:
        """Points to take a band's mean over, in cycles per sample. There may be none."""
        start, stop = max(low / self.rate, self.held.low), min(high / self.rate, self.held.high)
        wanted = ceil(6 * (stop - start) * self.held.stride * order)
        count = np.clip(wanted, FEWEST_BAND_POINTS, MOST_BAND_POINTS)
        points = start + (stop - start) * (np.arange(count) + 0.5) / count
        return np.asarray(points[self.held.holds(points) & (start < stop)])

    def notes(self) -> Iterator[str]:
        held = self.held
        if held.low or held.high < 0.5:
            yield (
                f"The data hold {self._span(held.low, held.high)}, so spectra and bands show no "
                "more." + f" They use one sample in {held.stride}." * (held.stride > 1)
            )
        spans: list[list[float]] = []
        for start, stop in sorted(held.holes):
            if spans and start <= spans[-1][1]:
                spans[-1][1] = max(spans[-1][1], stop)
            elif held.low < stop and start < held.high:
                spans.append([start, stop])
        if holes := [self._span(*span) for span in spans[:5]]:
            yield f"Spectra and bands leave out a notch or hum, at {', '.join(holes)}."

    def _span(self, low: float, high: float) -> str:
        return f"{low * self.rate:.3g} to {high * self.rate:.3g} {self.unit}"


@dataclass(frozen=True, eq=False)
class Measured:
    """The linear effects among a graph's nodes."""

    measures: dict[str, Array] = field(default_factory=dict)  # each (target, source)
    order: int | None = None  # that of the spectrum, if one was chosen
    spectrum: Spectrum | None = None
    bands: list[Band] | None = None
    notes: list[str] = field(default_factory=list)


def autoregressions(
    prepared: Prepared, recipe: Recipe, frequencies: Frequencies, device: str = "cpu"
) -> tuple[Effects | None, Effects | None]:
    """That of the strengths and that of the spectrum, or None where the rows are too few.

    They are one, unless the user has fixed the lags.
    """
    whole = Signals.of(prepared.steady, recipe.groups, device, prepared.moments)
    own = fixed = None
    held = frequencies.held
    if recipe.only_its_lags or not recipe.clean:
        fixed = Effects(whole.thinned(1, held.floor * recipe.clean), recipe.max_lag)
    if not recipe.clean and not recipe.spectrum_order:
        own = fixed
    elif recipe.spectrum or recipe.bands or fixed is None:
        own = _of_its_own_order(whole.thinned(held.stride, held.floor), recipe)
    fixed, own = (it if it and it.signals.affords(it.order) else None for it in (fixed or own, own))
    return fixed, own


def measure(
    prepared: Prepared, recipe: Recipe, frequencies: Frequencies, progress: Progress, device: str
) -> Measured:
    """Find the linear strengths, the spectra and the bands of the steady series."""
    work = partial(_measure, prepared, recipe, frequencies, progress)
    return where_it_pays(work, device, prepared.series.values.size)


def _measure(
    prepared: Prepared, recipe: Recipe, frequencies: Frequencies, progress: Progress, device: str
) -> Measured:
    data, by_frequency = prepared.steady, recipe.spectrum or recipe.bands
    if recipe.band_pass and not frequencies.held.floor and not can_tell_its_band(data):
        why = (
            "After band_pass, linear strengths and spectra need unbroken runs of 64 samples or "
            "more, and these are shorter. Leave the filter out: bands need none."
        )
        return Measured(notes=[why])
    fixed, own = autoregressions(prepared, recipe, frequencies, device)
    notes = [*_on_dependence(fixed.signals.nodes, recipe.names)] if fixed else []
    if fixed is None or (by_frequency and own is None):
        notes.append(
            "The rows are too few for an autoregression of all the channels, which "
            f"{'spectra and ' * bool(by_frequency)}linear strengths need."
        )
    if own and own.order < (recipe.spectrum_order or 0):
        notes.append(f"The rows allow a spectrum_order of only {own.order}.")
    if lone := [recipe.nodes[at] for at in np.unique(np.argwhere(prepared.spike_pairs))]:
        notes.append(
            f"One sample holds most of the variance of each of {listed(lone)}, so no strength "
            "is given from an earlier one to a later. Check those values."
        )
    found, seen = Measured(notes=notes, order=own.order if own else None), _seen(prepared, recipe)
    if fixed:
        strengths = fixed.strengths().over(seen).as_strengths()
        found.measures.update(_where(recipe.open_pairs, strengths))
    if own is None or not by_frequency:
        return found
    progress(0.3)
    notes += frequencies.notes()
    if recipe.clean and not recipe.spectrum_order and own.signals.ends_at(own.order):
        notes.append(
            f"The rows allow an order of only {own.order}, so the spectra may be too smooth, and "
            "off by more than their intervals say. Longer unbroken runs would help."
        )
    spectrum = _spectrum(own, frequencies, recipe, seen) if recipe.spectrum else None
    bands = _bands(own, frequencies, recipe, seen, notes, progress) if recipe.bands else None
    return replace(found, spectrum=spectrum, bands=bands)


def relabel_bands(
    data: Standardised, recipe: Recipe, frequencies: Frequencies, blocks: Blocks, progress: Progress
) -> Array:
    """(target, source, band): the p-value that a strength is alike in the blocks of all states."""
    held, asked = frequencies.held, recipe.bands or []
    signals = Signals.of(data, recipe.groups).thinned(held.stride, held.floor)
    effects = _of_its_own_order(signals, recipe)
    points = [frequencies.within(low, high, effects.order) for _, low, high in asked]
    filled = [at for at, each in enumerate(points) if len(each)]
    p_values = np.full((*recipe.open_pairs.shape, len(asked)), np.nan)
    if filled and signals.affords(effects.order):
        bands, states = [points[at] for at in filled], len(blocks.states)
        pulls = relabelling.Pulls(*effects.band_pulls(bands, blocks.of_sample, states, progress))
        pulls.values[~recipe.open_pairs] = np.nan
        p_values[:, :, filled] = relabelling.p_values(pulls, blocks, recipe.seed)
    return p_values


def _seen(prepared: Prepared, recipe: Recipe) -> Array:
    """(target, source) among the nodes: what is left of a strength where holes were filled."""
    sizes = np.array([*map(len, recipe.groups)])
    seen = prepared.steady.shares_seen() * ~prepared.spike_pairs
    seen = by_block(seen, recipe.groups, np.add) / np.outer(sizes, sizes)
    return np.where(seen > LEAST_SEEN, seen, np.nan)


def _on_dependence(nodes: Nodes, names: list[str]) -> Iterator[str]:
    if nodes.dependent:
        yield (
            "Some channels are linear functions of the others, as after average referencing. So a "
            "source's linear strengths and spectra are measured with its share taken off the rest."
        )
    sources = {place for places, _ in nodes.sources for place in places.tolist()}
    if absent := [name for place, name in enumerate(names) if place not in sources]:
        yield (
            f"No linear strength or spectrum is given from {listed(absent)}: each is constant, or "
            "cannot be told from the channels that it is a function of."
        )


def _of_its_own_order(signals: Signals, recipe: Recipe) -> Effects:
    """It reaches at least as far as the lags that the user has set, if the rows allow that."""
    least = ceil(recipe.max_lag / signals.stride) * recipe.only_its_lags
    delay = recipe.spectrum_order or max(recipe.longest_order // signals.stride, USUAL_ORDER, least)
    longest = signals.longest_order(delay)
    if recipe.spectrum_order or longest == 1:
        return Effects(signals, longest)
    return Effects(signals, max(signals.best_order(longest), min(least, longest)))


def _spectrum(effects: Effects, frequencies: Frequencies, recipe: Recipe, seen: Array) -> Spectrum:
    cycles, allowed = frequencies.grid / frequencies.rate, recipe.open_pairs
    shown = frequencies.held.holds(cycles)
    arrays = np.full((3, *allowed.shape, len(cycles)), np.nan)
    if shown.any():
        estimate = effects.spectrum(cycles[shown]).over(seen[:, :, None])
        arrays[..., shown] = estimate.raw, *estimate.interval()
    arrays[:, ~allowed] = np.nan
    return Spectrum(frequencies.grid, frequencies.unit, *arrays.round(DECIMALS))


def _bands(
    effects: Effects,
    frequencies: Frequencies,
    recipe: Recipe,
    seen: Array,
    notes: list[str],
    progress: Progress,
) -> list[Band]:
    """An edge's q-value is the larger of that within its band, and that over all the bands.

    So the rate holds for each band, and for a paper that reports them all. This adds to `notes`.
    """
    asked = recipe.bands or []
    points = [frequencies.within(low, high, effects.order) for _, low, high in asked]
    filled, arrays = [each for each in points if len(each)], {}
    if filled:
        estimate, p_values = effects.bands(filled)
        arrays = estimate.over(seen[:, :, None]).as_strengths() | {"p_values": p_values}
        filtered = effects.signals.floor or frequencies.held.holes
        if filtered or effects.shows_mixing():
            net, backwards = effects.against_reversal(filled, progress)
            arrays |= {"net_strengths": net, "p_values": np.maximum(p_values, backwards)}
            why = "are filtered or hold hum" if filtered else "share their innovations"
            notes.append(
                f"The channels {why}, so a band's edge must also beat its reverse by more than in "
                "reversed time. Mixed sensors then call nothing, but neither does an even loop."
            )
        arrays = _where(recipe.open_pairs[:, :, None] & np.isfinite(arrays["strengths"]), arrays)
        arrays["q_values"] = benjamini_hochberg(arrays["p_values"])
    bands, places = [], iter(range(len(filled)))
    for (name, low, high), each in zip(asked, points, strict=True):
        if len(each):
            at = next(places)
            measures = {key: values[:, :, at] for key, values in arrays.items()}
            own = benjamini_hochberg(measures["p_values"])
            measures["q_values"] = np.maximum(measures["q_values"], own)
        else:
            blank = np.full(recipe.open_pairs.shape, np.nan)
            measures = {key: blank for key in BAND_MEASURES if key != "net_strengths"}
            notes.append(f"Band {listed([name])} lies outside what the data hold, and is empty.")
        bands.append(Band(name, low, high, measures).at_rate(recipe.fdr))
    return bands


def _where(allowed: Array, measures: dict[str, Array]) -> dict[str, Array]:
    return {name: np.where(allowed, values, np.nan) for name, values in measures.items()}
