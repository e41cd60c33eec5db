"""The components that are no sources: blinks, the heart, hum, and noisy electrodes."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import signal, stats

from gccore.base.arrays import Array
from gccore.prepare.passband import is_near_mains
from gccore.settings.components import USUAL_WIDTH, afforded
from gccore.unmixing.ica import independent_filters, principal_axes, some_rows
from gccore.unmixing.sources import Components, Sensors

BLINKS, HEART, HUM, BAD_ELECTRODE = "blinks", "heart", "hum", "bad electrode"
# Blinks are rare and slow, and are much of what a sensor by the eyes shows.
LEAST_KURTOSIS, BLINK_HERTZ, LEAST_BLINK_SHARE = 3, 8, 0.3
MOSTLY = 0.6  # of a component's power, or of a sensor's
ALONE = 0.9  # of a pattern's power. A source below an electrode still reaches its neighbours
MOST_BAD_SHARE = 0.25  # of the sensors; more than that are sensors that do not mix


@dataclass(frozen=True, eq=False)
class Setting:
    """What is known of the sensors, beside their values."""

    by_the_eyes: Array  # (sensor,)
    of_the_heart: Array  # likewise
    rate: float | None


def find_artefacts(
    sensors: Sensors, setting: Setting, rng: Generator
) -> tuple[Components, list[str]]:
    """With the kind of each.

    This ICA is of the values, since hum and blinks are so smooth that they have next to no
    innovations.
    """
    steady = sensors.without_drift()
    axes = principal_axes(steady, min(afforded(len(steady)), USUAL_WIDTH))
    filters = independent_filters(some_rows(steady) @ axes.T, rng)
    found = Components.along(axes, filters, steady.T @ steady / len(steady))
    shares = np.square(found.patterns) / steady.var(axis=0).clip(1e-300)
    each = zip(found.patterns, shares, (steady @ found.filters.T).T, strict=True)
    kinds = [_kind(*it, setting) for it in each]
    if kinds.count(BAD_ELECTRODE) > MOST_BAD_SHARE * min(steady.shape[1], 2 * len(axes)):
        kinds = [None if kind == BAD_ELECTRODE else kind for kind in kinds]
    return found.at(np.flatnonzero([*map(bool, kinds)])), [*filter(None, kinds)]


def _kind(pattern: Array, shares: Array, course: Array, setting: Setting) -> str | None:
    """shares is (sensor,): how much of each one's variance the component is."""
    cycles, power = signal.welch(course, nperseg=min(len(course), 1024))
    if power[is_near_mains(cycles, setting.rate)].sum() > MOSTLY * power.sum():
        return HUM
    if (shares[setting.of_the_heart] > MOSTLY).any():
        return HEART
    own = np.square(pattern - np.median(pattern))  # an average reference spreads one over all
    is_slow = power[cycles * (setting.rate or 0) < BLINK_HERTZ].sum() > MOSTLY * power.sum()
    is_frontal = setting.by_the_eyes[own.argmax()] and own.max() > np.median(pattern) ** 2
    is_bursting = shares.max() > LEAST_BLINK_SHARE and stats.kurtosis(course) > LEAST_KURTOSIS
    if is_frontal and is_slow and is_bursting:
        return BLINKS
    if own.max() > ALONE * own.sum() and shares[own.argmax()] > MOSTLY:
        return BAD_ELECTRODE
    return None
