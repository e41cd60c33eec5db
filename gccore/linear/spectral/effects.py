"""Strengths, spectra and the means of bands, each with what its interval and its test need."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import ndimage, special

from gccore.base.algebra import Z
from gccore.base.arrays import Array
from gccore.base.sharing import shared_property
from gccore.linear.intervals import TINY, Estimate, saturation
from gccore.linear.spectral import geweke
from gccore.linear.spectral.autoregression import Autoregression
from gccore.linear.spectral.pulls import Forms, Puller, in_reverse
from gccore.linear.spectral.signals import Signals
from gccore.runtime.parallel import map_on_cores
from gccore.runtime.parts import Progress, cut

MIXING_LEVEL = 0.01  # at which innovations that are correlated are taken as a sign of mixing
FEWEST_PIECES, MOST_PIECES, PIECE_ORDERS = 10, 16, 5  # a piece should be so many orders long
PIECES_BY_SIZE = 3000  # pieces × channels × order
INPUTS_AT_ONCE = 400  # the same product, of the pieces that are measured in one batch
NUDGE = 1e-3  # the step of a derivative, as a share of one piece
VANISHING = 1e-3  # of what chance alone would give


@dataclass(frozen=True, eq=False)
class Effects:
    """Among the signals' nodes, given all their channels. Each matrix is (target, source).

    Frequencies are in cycles per sample of the series, however the signals were thinned.
    """

    signals: Signals
    order: int

    @shared_property
    def model(self) -> Autoregression:
        return Autoregression.of_gram(self._gram, len(self._rows))

    def strengths(self) -> Estimate:
        measure = partial(geweke.strengths, nodes=self.signals.nodes)
        return self._estimate(measure, self._null(self._forms(None))[..., 0])

    def spectrum(self, cycles: Array) -> Estimate:
        """(target, source, frequency)"""
        cycles = cycles * self.signals.stride
        measure = partial(geweke.spectra, nodes=self.signals.nodes, cycles=cycles)
        return self._estimate(measure, self._null(lambda it: it.error_spectra(cycles, None)))

    def bands(self, bands: Sequence[Array]) -> tuple[Estimate, Array]:
        """(target, source, band): the mean over each band's frequencies, and its p-value."""
        cycles, means = self._averaging(bands)
        measure = partial(self._in_bands, cycles=cycles, means=means)
        estimate = self._estimate(measure, null := self._null(self._forms(bands)))
        return estimate, self._p_values(estimate.raw, null)

    def band_p_values(self, bands: Sequence[Array]) -> Array:
        """Those of `bands` alone, without the cost of the intervals."""
        (raw,) = self._in_bands([self.model], *self._averaging(bands))
        return self._p_values(raw, self._null(self._forms(bands)))

    def _p_values(self, raw: Array, null: Array) -> Array:
        """(target, source, band), that there is no effect in the band.

        A band's mean is then a weighted sum of chi-squares (Gutknecht and Barnett 2023). It is
        taken as one chi-square with the same first three moments (Buckley and Eagleson 1988).
        """
        first, second, third = null
        members = np.count_nonzero(self.signals.nodes.means, axis=0).clip(1)[:, None, None]
        form = np.expm1(raw / members) * members / self._inflation[:, :, None]
        count = second**3 / (third**2 + TINY**3) + TINY
        ratio = 1 + (form - first) / np.sqrt(second * count + TINY**2)
        return np.asarray(special.fdtrc(count, self.model.degrees_of_freedom, ratio.clip(0)))

    def puller(self, bands: Sequence[Array] | None = None) -> Puller:
        """Its forms are the bands, or with none, the strength over all frequencies."""
        return Puller(self.signals, self.order, self._forms(bands))

    def net_of_reversal(self, bands: Sequence[Array]) -> Array:
        """(target, source, band): a strength less its reverse's, less the same in reversed time."""
        cycles, means = self._averaging(bands)
        backwards = Autoregression.of_gram(in_reverse(self._gram), len(self._rows))
        ours, theirs = self._in_bands([self.model, backwards], cycles, means)
        return np.asarray(ours - theirs - (ours - theirs).swapaxes(0, 1))

    def band_pulls(
        self, bands: Sequence[Array], blocks: Array, count: int, progress: Progress
    ) -> list[Array]:
        """How far each block of time moves the strength of each (target, source, band).

        blocks is (sample,), and has each one's place among `count`. These are the fields of Pulls.
        """
        cycles, means = self._averaging(bands)
        (whole,) = self._in_bands([self.model], cycles, means)
        block_of_row = blocks[self.signals.samples[self._rows]]
        members = [np.flatnonzero(block_of_row == at) for at in range(count)]

        def pull(piece: Array, _: Progress) -> Array:
            nudged = self._nudged_by(piece)
            return np.asarray(self._in_bands([nudged], cycles, means)[0] - whole, np.float32)

        pulls = np.stack(map_on_cores(pull, members, progress), axis=-1)
        null = self._null(self._forms(bands))
        errors = np.sqrt(4 * self._scale(null) * saturation(whole) * whole + TINY)
        sources, targets = self._energies
        places = [piece[piece > 0] - 1 for piece in members]
        variances = np.dstack([targets[it].T @ sources[it] for it in places])
        leverages = np.dstack([sources[it].sum(axis=0) for it in places])
        shares = [
            np.broadcast_to((it / (it.sum(axis=2, keepdims=True) + TINY))[:, :, None], pulls.shape)
            for it in (variances, leverages)
        ]
        return [(pulls / (NUDGE * errors[..., None]))[..., None], *shares]

    def shows_mixing(self) -> bool:
        """Whether the innovations of different nodes are correlated, as mixing makes them."""
        nodes, innovations, rows = self.signals.nodes, self._standard_innovations, len(self._rows)
        node = np.where(nodes.means.any(axis=1), nodes.means.argmax(axis=1), -1)
        energy, pairs = np.square(innovations), (node[:, None] > node) & (node >= 0)
        z_squared = np.square(innovations.T @ innovations) / np.maximum(energy.T @ energy, rows)
        z_squared = z_squared[pairs] * self.model.degrees_of_freedom / rows
        one = special.chdtrc(1, z_squared.max(initial=0)) * len(z_squared)
        return bool(min(one, special.chdtrc(len(z_squared), z_squared.sum())) < MIXING_LEVEL)

    def _averaging(self, bands: Sequence[Array]) -> tuple[Array, Array]:
        """All the bands' frequencies, and the matrix (frequency, band) that takes their means."""
        counts = np.array([*map(len, bands)])
        means = np.repeat(np.diag(1 / counts), counts, 0)
        return np.concatenate(bands) * self.signals.stride, means

    def _in_bands(self, models: list[Autoregression], cycles: Array, means: Array) -> Array:
        return np.asarray(geweke.spectra(models, self.signals.nodes, cycles) @ means)

    def _forms(self, bands: Sequence[Array] | None) -> Forms:
        if bands is None:
            return lambda hidden: hidden.error[:, None]
        cycles, means = self._averaging(bands)
        return lambda hidden: hidden.error_spectra(cycles, means)

    def _null(self, forms: Forms) -> Array:
        """(3, target, source, form): the sums of the first three powers of the χ²s' weights."""

        def measure(hidden: geweke.Hidden) -> Callable[[Array], Array]:
            spread = self.model.uncertainty(self.signals.nodes.directions(hidden.sources))
            product = forms(hidden) @ spread[:, None]
            square = product @ product
            sums = [np.einsum("...aa", it) for it in (product, square)]
            moments = np.stack([*sums, np.einsum("...ab,...ba", square, product)], axis=1)
            return lambda targets: np.repeat(moments[:, None] * targets.shape[1], len(targets), 1)

        (found,) = geweke.for_all_pairs([self.model], self.signals.nodes, measure)
        return np.asarray(np.moveaxis(found, 2, 0))

    def _estimate(self, measure: Callable[[list[Autoregression]], Array], null: Array) -> Estimate:
        """An effect's variance is that of how each piece of the series moves it: a jackknife.

        That takes in the error of every coefficient, and whatever the noise's distribution is. The
        variance is raised as far as Student's t, for so few pieces, is wider than the normal.
        """
        (raw,), count = measure([self.model]), len(self._pieces)

        def moved_by(span: tuple[int, int], _: Progress) -> Array:
            return np.asarray((measure(self._nudged[slice(*span)]) - raw) / NUDGE, np.float32)

        at_once = max(INPUTS_AT_ONCE // (self.signals.channels * self.order), 1)
        moves = np.concatenate(map_on_cores(moved_by, cut(0, len(self._nudged), at_once)))
        variance = count * moves.var(axis=0, ddof=1)
        variance *= (special.stdtrit(count - 1, 0.975) / Z) ** 2
        variance *= len(self._rows) / self.model.degrees_of_freedom  # the fit shrinks its errors
        inflation = self._inflation.reshape(*raw.shape[:2], *[1] * (raw.ndim - 2))
        scale, bias = self._scale(null).clip(0), null[0].clip(0) * inflation
        # A source with no innovations, as a schedule, gives 0 over 0; a weak effect's slope is 1.
        slope = np.where(raw > VANISHING * bias, variance / (4 * scale * raw + TINY), 1)
        return Estimate(raw, bias, scale, slope, moves)

    def _scale(self, null: Array) -> Array:
        """That of the chi-square which a measure is if there is no effect."""
        inflation = self._inflation.reshape(*null.shape[1:3], *[1] * (null.ndim - 3))
        return np.asarray(null[1] / (null[0] + TINY) * inflation)

    @shared_property
    def _rows(self) -> Array:
        return self.signals.rows(self.order)

    @shared_property
    def _gram(self) -> Array:
        return self.signals.gram(self.order)

    @shared_property
    def _pieces(self) -> list[Array]:
        """Places among the rows. Each costs as much as the measure, so large models have fewer."""
        most = min(PIECES_BY_SIZE // (self.signals.channels * self.order), MOST_PIECES)
        count = min(len(self._rows) // (PIECE_ORDERS * self.order), most)
        return np.array_split(np.arange(len(self._rows)), max(count, FEWEST_PIECES))

    @shared_property
    def _nudged(self) -> list[Autoregression]:
        """The model with a little more weight on each piece in turn."""
        return [*map(self._nudged_by, self._pieces)]

    def _nudged_by(self, piece: Array) -> Autoregression:
        if not len(piece):
            return self.model
        rows, left = self._rows[piece], self._innovations[piece]
        return self.model.nudged(self.signals.placed, rows, left, NUDGE)

    @shared_property
    def _innovations(self) -> Array:
        return self.model.innovations(self.signals.placed, self._rows)

    @shared_property
    def _standard_innovations(self) -> Array:
        """(row, channel), of all the channels."""
        left = self._innovations @ self.signals.nodes.readout.T
        return np.asarray(left / (left.std(axis=0) + TINY))

    @shared_property
    def _inflation(self) -> Array:
        """Of a coefficient's variance, where a target is noisier just after the source was."""
        sources, targets = self._energies
        return np.asarray(np.maximum(targets.T @ sources / len(targets), 1))

    @shared_property
    def _energies(self) -> tuple[Array, Array]:
        """(row from the second, node): of its innovations just before that row, and in it.

        Only the source's own part counts, since the other channels explain the rest.
        """
        nodes = self.signals.nodes
        own = np.square((self.model.precision @ nodes.inverse).T @ self._innovations.T)
        own = nodes.mean_of(own.T / (own.mean(axis=1) + TINY))
        lately = ndimage.uniform_filter1d(own.T, self.order, origin=(self.order - 1) // 2).T
        energy = nodes.mean_of(np.square(self._standard_innovations))
        return lately[:-1], energy[1:]
