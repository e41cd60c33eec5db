"""Whether strengths in bands, and net flows, differ between conditions by more than chance.

One autoregression is fitted to all the conditions, and its blocks of time are relabelled.
"""

from dataclasses import dataclass

import numpy as np

from gccore.base.arrays import Array
from gccore.data.lagged import Standardised
from gccore.granger import relabelling
from gccore.granger.repeats import Blocks
from gccore.linear.intervals import TINY
from gccore.linear.spectral.effects import Effects
from gccore.linear.spectral.signals import Signals
from gccore.pipeline.frequencies import Frequencies
from gccore.pipeline.measuring import of_its_own_order
from gccore.pipeline.mixing import Guard, guard_for, net_pulls
from gccore.runtime.parts import Progress
from gccore.settings.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Relabelled:
    """P-values, with NaN where there is no test."""

    bands: Array  # (target, source, band)
    nets: Array  # (node, 1 + band): over all frequencies, and then in each band


def relabel(
    data: Standardised,
    recipe: Recipe,
    frequencies: Frequencies,
    blocks: Blocks,
    filtered: bool,
    progress: Progress,
) -> Relabelled:
    held, asked, pairs = frequencies.held, recipe.bands or [], recipe.open_pairs
    signals = Signals.of(data, recipe.groups).thinned(held.stride, held.floor)
    effects = of_its_own_order(signals, recipe)
    found = Relabelled(
        np.full((*pairs.shape, len(asked)), np.nan), np.full((len(pairs), 1 + len(asked)), np.nan)
    )
    if not signals.affords(effects.order):
        return found
    guard = guard_for(effects, data.series, recipe, frequencies, filtered)
    found.nets[:, :1] = _of_nets(effects, None, guard, blocks, recipe)
    points = [frequencies.within(low, high, effects.order) for _, low, high in asked]
    if filled := [at for at, each in enumerate(points) if len(each)]:
        bands, count = [points[at] for at in filled], len(blocks.states)
        pulls = relabelling.Pulls(*effects.band_pulls(bands, blocks.of_sample, count, progress))
        pulls.values[~pairs] = np.nan
        found.bands[:, :, filled] = relabelling.p_values(pulls, blocks, recipe.seed)
        found.nets[:, np.add(filled, 1)] = _of_nets(effects, bands, guard, blocks, recipe)
    return found


def _of_nets(
    effects: Effects, bands: list[Array] | None, guard: Guard | None, blocks: Blocks, recipe: Recipe
) -> Array:
    """(node, band). Where sensors mix, a louder source changes the net flows though nothing flows,
    so what is compared there is how far they exceed those of reversed time."""
    pieces = blocks.of_sample[effects.signals.samples], len(blocks.states)
    pulls = guard.leans(effects, bands, *pieces) if guard else effects.puller(bands).pulls(*pieces)
    nets = net_pulls(pulls if guard else pulls - pulls.swapaxes(0, 1), recipe.open_pairs)
    shares = np.broadcast_to(blocks.sizes / blocks.sizes.sum(), nets.shape)
    nets = nets - shares * nets.sum(axis=-1, keepdims=True)
    total = np.square(nets).sum(axis=-1, keepdims=True)
    nets = nets / np.sqrt(np.where(total > TINY, total, np.nan))
    scaled = relabelling.Pulls(nets[..., None], np.square(nets), shares)
    return relabelling.p_values(scaled, blocks, recipe.seed)
