"""Whether a target with few values is to be forecast as a number, or level by level."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from gccore.base.algebra import orthonormal, outside
from gccore.base.arrays import Array
from gccore.mechanisms.channels import Channels
from gccore.mechanisms.terms import Term

FEWEST_SAMPLES = 10  # of a level, for it to bear on that choice
BY_CHANCE = 1e-3  # that a count or a rating passes for having no order


def outputs_of(channels: Channels, target: int, rows: Array, lines: Sequence[Term]) -> list[Term]:
    """What the target's mechanism forecasts: its value, or whether it is at each of its levels.

    It is the levels for a category, and where its sources clearly tell over twice as much of them
    as of its value. For a count or a rating, the value holds most of what can be told.
    """
    value, levels = Term(target, 0), channels.levels(target)
    if levels is None or len(levels.values) < 3:
        return [value]
    indicators = levels.indicators(target, 0)
    if levels.is_unordered:
        return indicators
    common = [it for it, n in zip(indicators, levels.counts, strict=True) if n >= FEWEST_SAMPLES]
    if len(common) < 3 or not (theirs := [it for it in lines if it.channel != target]):
        return [value]
    own = [it for it in lines if it.channel == target]
    past = orthonormal(channels.columns([*own, *levels.contrasts(target, 1)], rows)[0])
    sources, of_value, of_levels = (
        orthonormal(outside(channels.columns(terms, rows)[0], past))
        for terms in (theirs, [value], [value, *common])
    )
    # Each is Pillai's trace, as a chi-square.
    told, in_all = (len(rows) * np.square(it @ sources.T).sum() for it in (of_value, of_levels))
    more, freedom = in_all - told, len(sources) * (len(of_levels) - len(of_value))
    is_clear = more - freedom > told and special.chdtrc(freedom, more) < BY_CHANCE
    return indicators if is_clear else [value]
