"""All that happens to the parameters in a step: masks, gates, norms, the penalty and Adam.

Masks, gates and penalties treat the units alike. So each comes down to a `scale` by which a
column of the first layer meets the inputs, and a `shrinkage` of that column towards zero.
"""

from typing import Any, NamedTuple

import numpy as np

from gccore.base.arrays import Array
from gccore.base.jit import helper, kernel
from gccore.networks.pace import BETA1, BETA2, TINY
from gccore.networks.recipe import TrainingRecipe

_F: Any = np.float32  # a bare number would turn the arithmetic to double precision


class Form(NamedTuple):
    """What a block's members have in common."""

    lags: int
    recurrent: bool  # the lags share one column for each source
    gated: bool  # `later` ends with the source gates, then the lag gates
    mix: Array  # the penalty's share on: sources, single lags, lags from each on, whole lags
    spans: Array  # (span, 2): the stretches of `later` that are held to a norm
    norms: Array  # (span,)
    decay: Array  # (parameter,): the cost of each one's square


class State(NamedTuple):
    """Each array's first axis is the member."""

    first: Array  # (member, unit, column)
    later: Array  # (member, parameter)
    first_moments: Array  # (member, 2, unit × column): Adam's mean and mean square
    later_moments: Array
    energy: Array  # (member, column): the squares of `first`, summed over the units
    scale: Array  # (member, step × column)
    mask: Array  # (member, lag or 1, source)
    prior: Array  # (member, source)
    strength: Array
    rate: Array


def penalty_mix(recipe: TrainingRecipe) -> Array:
    """For a Form. Behind gates, `group` has a group for each lag's gate (`gates.on_lags`)."""
    on_sources = {"group": float(not recipe.gated), "sparse_group": recipe.alpha}
    if recipe.penalty in on_sources:
        share = on_sources[recipe.penalty]
        return np.array([share, 1 - share, 0, recipe.penalises_whole_lags], _F)
    return np.array([0, 0, 1, 0], _F)


@helper
def _root_slope(energy: float, concave: bool) -> Any:
    root = np.sqrt(energy + _F(TINY))
    return _F(0.5) / (root * (_F(1) + _F(2 * concave) * root))


@helper
def _penalty_slope(energy: Array, prior: Array, mix: Array, concave: bool, slope: Array) -> None:
    """Of the penalty in the energy; both (lag, source)."""
    lags, sources = energy.shape
    for source in range(sources):
        total = _F(0)
        for lag in range(lags - 1, -1, -1):
            total += energy[lag, source]
            slope[lag, source] = total
        shared = mix[0] * _root_slope(total, concave) if mix[0] else _F(0)
        for lag in range(lags):
            if mix[2]:
                shared += mix[2] * _root_slope(slope[lag, source], concave)
            single = mix[1] * _root_slope(energy[lag, source], concave) if mix[1] else _F(0)
            slope[lag, source] = prior[source] * (shared + single)
    for lag in range(lags if mix[3] else 0):
        total = _F(0)
        for source in range(sources):
            total += energy[lag, source]
        whole = mix[3] * _root_slope(total, False)
        for source in range(sources):
            slope[lag, source] += whole


@helper
def _adam(
    values: Array, gradient: Array, means: Array, squares: Array, size: float, epsilon: float
) -> None:
    for at in range(len(values)):
        mean = means[at] + _F(1 - BETA1) * (gradient[at] - means[at])
        square = _F(BETA2) * squares[at] + _F(1 - BETA2) * gradient[at] * gradient[at]
        means[at], squares[at] = mean, square
        values[at] -= size * mean / (np.sqrt(square) + epsilon)


@kernel
def adam(
    values: Array, gradient: Array, means: Array, squares: Array, size: float, epsilon: float
) -> None:
    """One step on flat arrays."""
    _adam(values, gradient, means, squares, _F(size), _F(epsilon))


@helper
def _source_norm(form: Form, energy: Array, mask: Array, source: int) -> Any:
    total, apart = _F(TINY), 0 if form.recurrent else mask.shape[1]
    for lag in range(len(mask)):
        total += mask[lag, source] * energy[lag * apart + source]
    return np.sqrt(total)


@kernel
def expose(form: Form, state: State, weight: Array, held: Array) -> None:
    """The first layer (step, member, unit, column) and the rest, as the inputs meet them."""
    steps, members, units, columns = weight.shape
    sources = state.prior.shape[1]
    apart, gates = columns if form.recurrent else sources, held.shape[1] - sources - form.lags
    for member in range(members):
        first, later, mask = state.first[member], state.later[member], state.mask[member]
        energy, scale = state.energy[member], state.scale[member]
        energy.fill(0)
        for unit in range(units):
            for column in range(columns):
                energy[column] += first[unit, column] * first[unit, column]
        for source in range(sources):
            opening = (
                later[gates + source] / _source_norm(form, energy, mask, source)
                if form.gated
                else _F(1)
            )
            for lag in range(form.lags):
                gate = opening * later[gates + sources + lag] if form.gated else opening
                scale[lag * apart + source] = gate * mask[min(lag, len(mask) - 1), source]
        for step in range(steps):
            of_step = scale[step * columns :]
            for unit in range(units):
                for column in range(columns):
                    weight[step, member, unit, column] = first[unit, column] * of_step[column]
        for at in range(len(later)):
            held[member, at] = later[at]
        for span in range(len(form.spans)):
            start, stop = form.spans[span, 0], form.spans[span, 1]
            factor = form.norms[span] / np.sqrt(_dot(later, later, start, stop) + _F(TINY))
            for at in range(start, stop):
                held[member, at] *= factor


@helper
def _dot(left: Array, right: Array, start: int, stop: int) -> Any:
    total = _F(0)
    for at in range(start, stop):
        total += left[at] * right[at]
    return total


@helper
def _through_norms(form: Form, later: Array, by_later: Array) -> None:
    for span in range(len(form.spans)):
        start, stop = form.spans[span, 0], form.spans[span, 1]
        energy = _dot(later, later, start, stop) + _F(TINY)
        along = _dot(later, by_later, start, stop) / energy
        factor = form.norms[span] / np.sqrt(energy)
        for at in range(start, stop):
            by_later[at] = factor * (by_later[at] - along * later[at])
    for at in range(len(later)):
        by_later[at] += _F(2) * form.decay[at] * later[at]


@kernel
def advance(
    form: Form,
    state: State,
    by_weight: Array,
    by_held: Array,
    size: float,
    epsilon: float,
    warmth: float,
    concave: bool,
) -> None:
    """One Adam step, from the error's gradients in what `expose` gave. by_held is overwritten."""
    steps, members, units, columns = by_weight.shape
    lags, (masked, sources) = form.lags, state.mask.shape[1:]
    apart, raw_apart = (columns, 0) if form.recurrent else (sources, sources)
    gates = by_held.shape[1] - sources - lags
    by_first, by_scale = np.empty((units, columns), _F), np.empty(steps * columns, _F)
    shrinkage, unweighed = np.empty(columns, _F), np.ones(1, _F)
    squares, slope = np.empty((2, lags, 1) if form.gated else (2, masked, sources), _F)
    for member in range(members):
        first, later, mask = state.first[member], state.later[member], state.mask[member]
        energy, scale, by_later = state.energy[member], state.scale[member], by_held[member]
        strength = _F(warmth) * state.strength[member]
        shrinkage.fill(0)
        if form.gated:
            by_scale.fill(0)
            for step in range(steps):
                of_step = by_scale[step * columns :]
                for unit in range(units):
                    for column in range(columns):
                        of_step[column] += (
                            by_weight[step, member, unit, column] * first[unit, column]
                        )
            lag_gate, by_lag_gate = later[gates + sources :], by_later[gates + sources :]
            for lag in range(lags):
                squares[lag, 0] = lag_gate[lag] * lag_gate[lag]
            _penalty_slope(squares, unweighed, form.mix, False, slope)
            for lag in range(lags):
                by_lag_gate[lag] = _F(2) * strength * slope[lag, 0] * lag_gate[lag]
            for source in range(sources):
                gate, norm = later[gates + source], _source_norm(form, energy, mask, source)
                by_gate = _F(0)
                for lag in range(lags):
                    by_both = (
                        by_scale[lag * apart + source] * mask[min(lag, masked - 1), source] / norm
                    )
                    by_gate += by_both * lag_gate[lag]
                    by_lag_gate[lag] += by_both * gate
                weight = strength * state.prior[member, source]
                by_later[gates + source] = by_gate + weight * np.sign(gate)
                for lag in range(masked):
                    shrinkage[lag * raw_apart + source] -= (
                        mask[lag, source] * by_gate * gate / (norm * norm)
                    )
        else:
            for lag in range(masked):
                for source in range(sources):
                    squares[lag, source] = mask[lag, source] * energy[lag * raw_apart + source]
            _penalty_slope(squares, state.prior[member], form.mix, concave, slope)
            for lag in range(masked):
                for source in range(sources):
                    shrinkage[lag * raw_apart + source] += (
                        _F(2) * strength * mask[lag, source] * slope[lag, source]
                    )
        for unit in range(units):
            for column in range(columns):
                by_first[unit, column] = first[unit, column] * shrinkage[column]
            for step in range(steps):
                of_step = scale[step * columns :]
                for column in range(columns):
                    by_first[unit, column] += (
                        by_weight[step, member, unit, column] * of_step[column]
                    )
        _through_norms(form, later, by_later)
        length = _F(size) * state.rate[member]
        _adam(
            first.reshape(-1),
            by_first.reshape(-1),
            state.first_moments[member, 0],
            state.first_moments[member, 1],
            length,
            _F(epsilon),
        )
        moments = state.later_moments[member]
        _adam(later, by_later, moments[0], moments[1], length, _F(epsilon))
