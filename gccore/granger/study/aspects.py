"""The few numbers by which a pair is compared over subjects, and how much each is worth testing.

A cell is one subject in one condition. A pair's lags are reduced to the profiles along which the
cells have the most energy, and its tests are weighed by that energy. Both depend only on sums of
squares over all the cells, and not on which cell is which, so the t tests keep their level (Läuter
1996; Westfall, Kropf and Finos 2004). An effect at one lag then costs nothing for the other lags,
and pairs that no subject has take little of the error rate.

For a contrast, the mean over all the cells may be used as well, which shows a weak effect far
better than squares do. It is weighted by precision, so as to be unrelated to any difference.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from gccore.base.arrays import Array
from gccore.granger.study.first_level import Coefficients, SubjectEffects

Cells = Sequence[Sequence[SubjectEffects | None]]  # [subject][condition]

# What each aspect gets of a pair's error rate, if it shows in the cells. They follow from which is
# the likeliest and the most powerful.
SLOPE_WORTHS, BEND_WORTH, STRENGTH_WORTH, LAGS_WORTH = (1.0, 0.3), 0.5, 0.1, 0.1
LEAST_ACTIVITY = 0.01  # of an aspect whose energy is that of noise
# A signed effect's variance is at least this share of that within its cell. Otherwise a small
# group of short recordings is too often close together by chance. With more, power would be lost.
LEAST_VARIANCE = 0.5
ACTIVE_Z = 2.5  # where the activity is a half


@dataclass(frozen=True, eq=False)
class Aspect:
    name: str  # coupling, curvature or strength
    values: Array  # (subject, condition, target, source), with NaN where a cell has none
    weights: Array  # (target, source)
    # What the values would be multiplied by, as logs, were the channels' scales read another way.
    # A louder source and a higher gain look the same, but only one leaves the coupling as it was.
    other_readings: Sequence[Array] = ()
    variances: Array | None = None  # the least that each cell's value is taken to have
    lags: Array | None = None  # (target, source): the place of the largest among the fit's lags

    @property
    def signed(self) -> bool:
        return self.name != "strength"

    def read_as(self, reading: Array) -> "Aspect":
        factor = np.exp(reading.clip(-50, 50))
        variances = None if self.variances is None else self.variances * factor**2
        return replace(self, values=self.values * factor, variances=variances)


def stacked(cells: Cells, take: Callable[[SubjectEffects], Array | None]) -> Array | None:
    """(subject, condition, ...), with NaN where a cell has none. None if no cell has any."""
    found = [[take(cell) if cell else None for cell in ours] for ours in cells]
    if not (known := [each for ours in found for each in ours if each is not None]):
        return None
    blank = np.full(known[0].shape, np.nan)
    return np.array([[blank if each is None else each for each in ours] for ours in found])


def mean_over_cells(values: Array) -> Array:
    counts = np.isfinite(values).sum(axis=(0, 1))
    return np.asarray(np.nansum(values, axis=(0, 1)) / np.where(counts, counts, np.nan))


def log_scales(cells: Cells) -> tuple[Array, Array] | None:
    """The innovations' and the channels' own, (subject, condition, channel), about their means."""
    noise = stacked(cells, lambda it: it.log_noise)
    spread = stacked(cells, lambda it: it.log_spread)
    if noise is None or spread is None:
        return None
    return noise - mean_over_cells(noise), spread - mean_over_cells(spread)


def signed_aspects(cells: Cells, for_contrasts: bool) -> list[Aspect]:
    """The leading slope comes first. There is none if no cell had the rows for a regression."""
    if (scales := log_scales(cells)) is None:
        return []
    noise, spread = scales
    of_target = noise[..., None]
    slopes = _profiles("coupling", cells, lambda it: it.slopes, SLOPE_WORTHS, for_contrasts)
    bends = _profiles("curvature", cells, lambda it: it.bends, (BEND_WORTH,), for_contrasts)
    # A bend may grow with the source as |x| does, or as x².
    curved = [of_target - power * spread[..., None, :] for power in (1, 2)]
    return [
        *_in_the_steadier_units([*slopes], of_target - noise[..., None, :]),
        *(() if for_contrasts else _single_lags(cells)),
        *(replace(bend, other_readings=curved) for bend in bends),
    ]


def strength_aspect(
    strengths: Array, biases: Array, errors: Array, scales: Sequence[Array], bent: Array
) -> Aspect:
    """Its values are less their biases. scales are those of `log_scales` for the nodes, if any.

    bent is (target, source), and true where the effect may grow as the source's square.
    """
    values, variances = strengths - biases, np.square(errors)
    precision = 1 / (np.square(biases) + 1e-30)  # with no effect, the error goes as the bias
    spread = np.nansum(precision**2 * variances, axis=(0, 1))
    z = np.nansum(precision * values, axis=(0, 1)) / np.sqrt(spread + 1e-300)
    readings = []
    if scales:
        noise, spread = scales
        readings = [2 * (noise[..., None] - noise[..., None, :])]
        readings += [2 * (noise[..., None] - 2 * spread[..., None, :]) * bent] * bool(bent.any())
    return Aspect("strength", values, STRENGTH_WORTH * _activity(z), readings, variances)


def _single_lags(cells: Cells) -> Iterator[Aspect]:
    """For an effect that is in every cell, but too weak for their energy to show its profile."""
    if (values := stacked(cells, lambda it: it.slopes.values)) is None:
        return
    for at in range(values.shape[-1]):
        weights = np.full(values.shape[2:4], LAGS_WORTH / values.shape[-1])
        yield Aspect("coupling", values[..., at], weights, lags=np.full(weights.shape, at))


def _activity(z: Array) -> Array:
    return np.asarray(LEAST_ACTIVITY + special.expit(2 * (np.nan_to_num(z) - ACTIVE_Z)))


def _profiles(
    name: str,
    cells: Cells,
    take: Callable[[SubjectEffects], Coefficients | None],
    worths: Sequence[float],
    with_mean: bool,
) -> Iterator[Aspect]:
    """Each is scaled so that an effect at a single lag has that lag's coefficient as its value."""
    values = stacked(cells, lambda it: found.values if (found := take(it)) else None)
    covariances = stacked(cells, lambda it: found.covariances if (found := take(it)) else None)
    if values is None or covariances is None:
        return
    lags, count = values.shape[-1], np.isfinite(values[..., 0]).sum(axis=(0, 1)).clip(1)
    # The median, since a cell whose channels nearly fix each other has errors without bound.
    sizes = np.einsum("...aa->...", covariances)
    usual = np.nanmedian(sizes, axis=(0, 1))
    capped = np.minimum(30 * usual / (sizes + 1e-300), 1)
    noise = np.nan_to_num(mean_over_cells(covariances * capped[..., None, None]))
    noise += (1e-9 * np.einsum("saa->s", noise)[:, None, None] + 1e-30) * np.eye(lags)
    root = np.linalg.cholesky(noise)
    white = np.einsum("sab,nctsb->tsnca", np.linalg.inv(root), values)
    flat = np.nan_to_num(white).reshape(*count.shape, -1, lags)
    relative = sizes / noise.trace(axis1=1, axis2=2)  # (subject, condition, source): its variance
    precision = np.nan_to_num(1 / (relative + 1e-300)).reshape(-1, len(noise)).T * flat.any(axis=-1)
    mean = np.einsum("tsn,tsna->tsa", precision, flat) * with_mean
    flat = flat * np.sqrt(precision)[..., None]  # so that short recordings do not decide alone
    # With no effect, this is a standard normal at each lag. Its square then counts for as much as
    # the cells' energy, whose spread is the root of their number.
    mean /= np.sqrt(precision.sum(axis=-1, keepdims=True) + 1e-300)
    emphasis = np.sqrt(count)[..., None, None] * mean[..., None] * mean[..., None, :]
    axes = np.linalg.eigh(flat.mT @ flat + emphasis)[1]
    for rank, worth in enumerate(worths[:lags], start=1):
        axis = axes[..., -rank]
        profile = np.einsum("sab,tsb->tsa", root, axis)
        peak = np.abs(profile).argmax(axis=-1)
        sign = np.sign(np.take_along_axis(profile, peak[..., None], -1)[..., 0])
        scores = np.einsum("tsnca,tsa->ncts", white, axis) * sign * np.linalg.norm(profile, axis=-1)
        # The root of noise's largest energy is about this, give or take 0.6 (Johnstone 2001).
        by_chance = np.sqrt(count) + np.sqrt(lags - rank)
        z = (np.linalg.norm(flat @ axis[..., None], axis=(-2, -1)) - by_chance) / 0.6
        z = np.maximum(z, (np.abs((mean * axis).sum(axis=-1)) - np.sqrt(lags)) / 0.7)
        variances = LEAST_VARIANCE * np.square(profile).sum(axis=-1) * relative[:, :, None]
        yield Aspect(name, scores, worth * _activity(z), variances=variances, lags=peak)


def _in_the_steadier_units(slopes: list[Aspect], to_raw: Array) -> list[Aspect]:
    """In innovations' units, or in the data's own if the active pairs vary less in those.

    The first suit subjects whose gains differ, and the second those whose noise does.
    """

    def variety(logs: Array) -> float:
        spread = mean_over_cells(np.square(logs - mean_over_cells(logs)))
        between = ~np.eye(len(spread), dtype=bool)
        return float(np.nansum(spread * slopes[0].weights ** 2 * between))

    sizes = np.log(np.abs(slopes[0].values) + 1e-12)
    if variety(sizes + to_raw) >= variety(sizes):
        return [replace(slope, other_readings=[to_raw]) for slope in slopes]
    return [replace(slope.read_as(to_raw), other_readings=[-to_raw]) for slope in slopes]
