"""Geweke's conditional measure by the state-space method (Barnett and Seth 2015).

The model without a source is derived from the full one, and never fitted: it is no finite
autoregression, so a second fit would be biased (Stokes and Purdon 2017). An observer who cannot see
the source needs a Kalman filter only for that source's own lags (Gutknecht and Barnett 2023). The
error of that filter is all that a target's forecast loses.

A source or a target is a set of channels. Sets of one size go together, as (set, member).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gccore.base.arrays import Array
from gccore.base.sharing import shared_property
from gccore.linear.spectral.autoregression import Autoregression
from gccore.linear.spectral.nodes import Nodes

MOST_DOUBLINGS = 50
CONVERGED = 1e-7  # each doubling squares the error, so after such a change only rounding is left
VALUES_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class Hidden:
    """The Kalman filters for some sources, each hidden in turn. A state is a lag of a member."""

    nodes: Nodes
    noise: Array  # (channel, channel): the covariance of the innovations
    sources: Array  # (source, member)
    output: Array  # (source, channel, state): each channel's coefficients on that state
    error: Array  # (source, state, state): the covariance of the filter's error
    transition: Array  # the same shape: how that error passes to the next sample

    @classmethod
    def of(cls, models: Sequence[Autoregression], nodes: Nodes, sources: Array) -> list["Hidden"]:
        """For each of some models of one order, which lie along a first axis here."""
        (count, members), directions = sources.shape, nodes.directions(sources)
        precision = np.array([it.precision for it in models])
        coefficients = np.array([it.coefficients for it in models])
        by_state = np.tensordot(coefficients, directions, (3, 1)).swapaxes(2, 3)
        by_state = by_state.reshape(*by_state.shape[:2], -1)  # (model, channel, source × state)

        def by_source(columns: Array) -> Array:
            """From (model, row, source × column), in which one product serves all the sources."""
            return columns.reshape(*columns.shape[:2], count, -1).swapaxes(1, 2)

        output, weighed = by_source(by_state), by_source(precision @ by_state)
        # What the other channels' innovations tell of the source's is taken out first.
        unseen = np.linalg.inv(directions.mT @ by_source(precision @ np.hstack([*directions])))
        own, states = directions.mT @ weighed, output.shape[3]
        seen = output.mT @ weighed - own.mT @ unseen @ own
        dynamics, shocks = np.eye(states, k=-members) + 0 * seen, np.zeros(seen.shape)
        dynamics[..., :members, :], shocks[..., :members, :members] = unseen @ own, unseen
        error = _riccati(dynamics, seen, shocks)
        transition = dynamics @ np.linalg.inv(np.eye(states) + error @ seen)
        noise = nodes.readout @ np.array([it.noise for it in models]) @ nodes.readout.T
        each = zip(noise, by_source(nodes.readout @ by_state), error, transition, strict=True)
        return [cls(nodes, its_noise, sources, *rest) for its_noise, *rest in each]

    def strengths(self, targets: Array) -> Array:
        """(source, target): the log of the forecast error without the source over that with it."""
        return self._strengths(self._whitened_output(targets))

    def spectra(self, targets: Array, cycles: Array) -> Array:
        """(source, target, frequency).

        The target's own innovation reaches its forecast error through a filter. Geweke's measure
        is the log of the error's whole power, over the power that comes that way.
        """
        output, numerator = self._whitened_output(targets), self._echoes[1]
        sources, count, members, states = output.shape
        reached = output.reshape(sources, -1, states) @ numerator.reshape(sources, states, -1)
        reached = reached.reshape(sources, count, -1, states) @ output.mT
        by_power = reached.reshape(sources, count, members, states, members).swapaxes(3, 4)
        through = by_power.reshape(sources, -1, states) @ self._powers(cycles).view(float)
        through = through.view(complex).reshape(sources, count, members, members, -1)
        own = 2 * _log_determinant(np.eye(members) - np.moveaxis(through, -1, 2))
        return np.asarray(np.maximum(self._strengths(output)[:, :, None] - own, 0))

    def pulls(self, targets: Array, changes: Array, forms: Array) -> Array:
        """(source, target, form, piece): how those changes move each form, to first order.

        changes is (target, piece, lag, source), and forms (source, form, state, state). The filter
        is held as it is, and a strong effect's logarithm damps the pull.
        """
        directions = self.nodes.directions(self.sources).astype(changes.dtype)
        by_state = np.tensordot(changes, directions, (3, 1)).transpose(3, 0, 1, 2, 4)
        moved = self.nodes.readout @ by_state.reshape(*by_state.shape[:2], -1)
        moved, output = (it._whitened_output(targets) for it in (replace(self, output=moved), self))
        weighed = np.einsum("stma,sfab->stfmb", output, forms, optimize=True)
        sizes = np.einsum("stfmb,stmb->stf", weighed, output) / targets.shape[1]
        moved = moved.reshape(*output.shape[:3], changes.shape[1], -1).swapaxes(3, 4)
        pulls = weighed.reshape(*sizes.shape, -1) @ moved.reshape(
            *sizes.shape[:2], -1, changes.shape[1]
        )
        return np.asarray(2 * pulls / (1 + sizes[..., None]), np.float32)

    def error_spectra(self, cycles: Array, means: Array | None) -> Array:
        """(source, frequency, state, state). A weak effect is this form in its coefficients.

        means (frequency, band), if given, averages them over bands.
        """
        powers = self._powers(cycles).real
        powers = powers if means is None else powers @ means
        echoes = (powers.mT[:, None] @ self._echoes[1]).swapaxes(1, 2)
        return np.asarray(self.error[:, None] + echoes + echoes.mT)

    @shared_property
    def _echoes(self) -> tuple[Array, Array]:
        """The error's covariances at lags 1 on, transformed, as a ratio of two polynomials.

        These are the denominator's roots (source, state), and the numerator's coefficients (source,
        state, power, state). They save solving a system at each frequency.
        """
        roots, states = np.linalg.eigvals(self.transition), self.error.shape[1]
        circle = np.exp(-2j * np.pi * np.arange(states + 1) / (states + 1))
        denominator = np.fft.ifft((1 - roots[:, :, None] * circle).prod(axis=1)).real
        terms = [first := self.transition @ self.error]
        for power in range(1, states):
            terms.append(self.transition @ terms[-1] + denominator[:, power, None, None] * first)
        return roots, np.stack(terms, axis=2)

    def _powers(self, cycles: Array) -> Array:
        """(source, power, frequency): what multiplies each coefficient of that numerator."""
        roots, delay = self._echoes[0], np.exp(-2j * np.pi * cycles)
        denominator = (1 - roots[:, :, None] * delay).prod(axis=1, keepdims=True)
        return np.asarray(delay ** np.arange(1, roots.shape[1] + 1)[:, None] * (1 / denominator))

    def _strengths(self, output: Array) -> Array:
        lost = output @ self.error[:, None] @ output.mT
        return _log_determinant(np.eye(output.shape[2]) + lost)

    def _whitened_output(self, targets: Array) -> Array:
        """(source, target, member, state), in units of each target's own innovations."""
        output, noise = self.output[:, targets], self.noise[targets[:, :, None], targets[:, None]]
        if self.nodes.dependent:
            sources, shares = self.sources, self.nodes.shares(targets, self.sources)
            own = np.take_along_axis(self.output, sources[:, :, None], axis=1)
            both = shares @ self.noise[sources[:, None, :, None], targets[None, :, None]]
            theirs = self.noise[sources[:, None, :, None], sources[:, None, None]]
            output = output - shares @ own[:, None]
            noise = noise - both - both.mT + shares @ theirs @ shares.mT
            noise += 1e-8 * self.noise.max() * np.eye(targets.shape[1])  # it may have lost rank
        if targets.shape[1] == 1:  # LAPACK would be called for each
            return np.asarray(output / np.sqrt(noise))
        return np.asarray(np.linalg.inv(np.linalg.cholesky(noise)) @ output)


# From some hidden sources, to a function of targets that gives (source, target, ...).
PairMeasure = Callable[[Hidden], Callable[[Array], Array]]


def for_all_pairs(
    models: Sequence[Autoregression], nodes: Nodes, measure: PairMeasure, pieces: int = 0
) -> Array:
    """(model, target, source, ...), with NaN on the diagonal and for a node with no such measure.

    The models have one order. `pieces` is for a measure that holds each coefficient so many times.
    """
    found, count = None, len(nodes.groups)
    for places, sources in nodes.sources:
        states = sources.shape[1] * models[0].order
        size = max((states + 10) ** 2, pieces * states) * (states + len(nodes.readout))
        step = max(VALUES_AT_ONCE // (size * len(models)), 1)
        for some in (slice(start, start + step) for start in range(0, len(places), step)):
            of_targets = [*map(measure, Hidden.of(models, nodes, sources[some]))]
            for target_places, targets in nodes.targets:
                piece = np.array([it(targets) for it in of_targets]).swapaxes(1, 2)
                if found is None:
                    shape = len(models), count, count, *piece.shape[3:]
                    found = np.full(shape, np.nan, piece.dtype)
                found[:, target_places[:, None], places[some]] = piece
    assert found is not None
    found[:, np.eye(count, dtype=bool)] = np.nan
    return found


def strengths(models: Sequence[Autoregression], nodes: Nodes) -> Array:
    """(model, target, source)"""
    return for_all_pairs(models, nodes, lambda hidden: hidden.strengths)


def spectra(models: Sequence[Autoregression], nodes: Nodes, cycles: Array) -> Array:
    """(model, target, source, frequency), at frequencies in cycles per sample."""
    return for_all_pairs(models, nodes, lambda hidden: partial(hidden.spectra, cycles=cycles))


@np.errstate(over="ignore", invalid="ignore")  # an explosive model has no solution, and gives NaN
def _riccati(dynamics: Array, seen: Array, shocks: Array) -> Array:
    """Solve P = F P (I + G P)⁻¹ Fᵀ + Q for a stack, by doubling (Chu, Fan and Lin 2005).

    SciPy's solver takes one equation at a time, and is many times slower on thousands of them.
    """
    step, error, identity = dynamics.mT, shocks, np.eye(dynamics.shape[-1])
    for _ in range(MOST_DOUBLINGS):
        damping = np.linalg.inv(identity + seen @ error)
        damped = damping @ step
        change = step.mT @ error @ damped
        step, seen, error = step @ damped, seen + step @ damping @ seen @ step.mT, error + change
        if (np.abs(change).max(axis=(2, 3)) <= CONVERGED * np.abs(error).max(axis=(2, 3))).all():
            break
    return np.asarray((error + error.mT) / 2)


def _log_determinant(matrices: Array) -> Array:
    if matrices.shape[-1] == 1:  # LAPACK would be called for each
        return np.asarray(np.log(np.abs(matrices[..., 0, 0]).clip(1e-300)))
    return np.asarray(np.linalg.slogdet(matrices)[1])
