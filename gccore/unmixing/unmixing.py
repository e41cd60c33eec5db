"""One unmixing of a recording or of a study, with a name and an account of each component."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array, since
from gccore.base.errors import InputError
from gccore.data.electrodes import may_be_electrodes
from gccore.data.head import positions_of
from gccore.data.lagged import Standardised
from gccore.data.series import Series
from gccore.prepare.outliers import without_outliers
from gccore.results.components import SOURCE, Component, Unmixing
from gccore.settings.components import AUTO, MOST_UNMIXED_SAMPLES, count_sources
from gccore.unmixing.artefacts import BAD_ELECTRODE, Setting, find_artefacts
from gccore.unmixing.sources import Components, Sensors, agreement, find_sources, shown_by_all

PIECES = 50  # of a long recording
LEAST_SHARE = 0.001  # of the variance; `auto` keeps no weaker source
SHARED = 0.85  # the likeness from which two subjects' patterns are of one source
FRONT = 0.8  # how far forward a sensor lies that is by the eyes, in radii of the head
_OF_THE_EYES, _OF_THE_HEART = re.compile(r"(?i)eog"), re.compile(r"(?i)e[ck]g")


def unmix(recordings: Sequence[Series], asked: int | str, seed: int) -> Unmixing:
    """Each has the same sensors and no other channel. Several are the subjects of a study."""
    first, rng = recordings[0], np.random.default_rng(seed)
    units = _units(first)
    each = [_as_sensors(series, units) for series in recordings]
    whole = Sensors(
        *map(np.concatenate, zip(*((it.values, it.history) for it in each), strict=True))
    )
    samples = int(np.count_nonzero(whole.history >= 0))
    count = count_sources(asked, len(first.channels), samples)
    artefacts, kinds = find_artefacts(whole, _setting(first), rng)
    rest = np.eye(len(units)) - artefacts.filters.T @ artefacts.patterns
    clean = [
        replace(it, values=it.values @ rest) for it in (whole, *each[: len(each) * (len(each) > 1)])
    ]
    sources, agreements = _sources(clean[0], clean[1:], count, asked == AUTO, rng)
    filters = np.vstack([sources.filters @ rest.T, artefacts.filters])
    patterns = np.vstack([sources.patterns, artefacts.patterns])
    variance = whole.without_drift().var(axis=0).sum()
    components = []
    for at, kind in enumerate([SOURCE] * len(agreements) + kinds):
        strongest = np.argsort(-np.abs(patterns[at]))[:2]
        sign = np.sign(patterns[at, strongest[0]])
        components.append(
            Component(
                _name(at + 1, kind, [first.channels[it] for it in strongest]),
                kind,
                float(np.square(patterns[at]).sum() / variance),
                float(agreements[at]) if kind == SOURCE else None,
                (sign * patterns[at] * units).tolist(),
                (sign * filters[at] / units).tolist(),
            )
        )
    return Unmixing([*first.channels], components)


def excerpt(series: Series, samples: int = MOST_UNMIXED_SAMPLES) -> Series:
    """Evenly spaced pieces with about so many samples, as far as an unmixing needs it."""
    taken, length = np.arange(len(series.values)), -(-len(series.values) // PIECES)
    taken = taken[taken % length < length * samples / len(taken)]
    history = np.minimum(series.history()[taken], since(np.diff(taken, prepend=-2) != 1))
    gaps = tuple(np.flatnonzero(history == 0).tolist())
    plain = Series(series.values[taken], series.channels, gaps=gaps)
    return replace(
        plain, sampling_rate=series.sampling_rate, types=series.types, positions=series.positions
    )


def _sources(
    whole: Sensors, subjects: list[Sensors], count: int, is_open: bool, rng: Generator
) -> tuple[Components, Array]:
    """With each one's agreement: between halves of a recording, or among a study's subjects."""
    least = 2 if is_open else count
    found = find_sources(whole, least, rng)
    agreements = shown_by_all(subjects, found, rng) if subjects else agreement(whole, found, rng)
    strengths = np.square(found.patterns).sum(axis=1)
    kept = np.flatnonzero(strengths > is_open * LEAST_SHARE * strengths.sum())
    if subjects and len(kept := kept[agreements[kept] >= SHARED]) < least:
        way_out = f"Set components={len(kept)}, or fit" if len(kept) >= 2 else "Fit"
        raise InputError(
            f"The sources must mean the same in every subject, and {len(kept)} of them do: the "
            "others do not come out with the same pattern when each subject is unmixed alone. "
            f"{way_out} the sensors with reference=laplacian, or each subject by itself, or the "
            "time courses of the same regions in all.",
            "components",
        )
    if len(kept) < least:
        raise InputError(
            f"The sensors hold only {len(kept)} independent signals beside any artefacts, which is "
            f"too few for {least} sources. Lower components.",
            "components",
        )
    return found.at(kept[:count]), agreements[kept[:count]]


def _as_sensors(series: Series, units: Array) -> Sensors:
    """Each subject has the same say, however large its signals are."""
    data = without_outliers(Standardised(series), 1)[0]
    history = data.series.history()
    if not (history >= 1).any():
        raise InputError("No two samples in a row have every sensor, so they cannot be unmixed.")
    values = data.lagged(0).values * (data.units[1] / units)
    return Sensors(values / Sensors(values, history).without_drift().std(), history)


def _units(series: Series) -> Array:
    """(sensor,). Those of one type share theirs, so that a pattern is a map of the head."""
    spreads = np.nanstd(series.values, axis=0).clip(np.finfo(float).tiny)
    placed, types = positions_of(series.channels, series.positions), series.types
    alike = not placed and may_be_electrodes(series.channels)
    kinds = np.array(
        [types.get(it, "eeg" if alike or it in placed else it) for it in series.channels]
    )
    return np.array([np.median(spreads[kinds == kind]) for kind in kinds])


def _setting(series: Series) -> Setting:
    positions = positions_of(series.channels, series.positions)
    said = {name: f"{name} {series.types.get(name)}" for name in series.channels}
    by_the_eyes = [
        positions[name][1] > FRONT if name in positions else bool(_OF_THE_EYES.search(words))
        for name, words in said.items()
    ]
    of_the_heart = [bool(_OF_THE_HEART.search(words)) for words in said.values()]
    return Setting(np.array(by_the_eyes), np.array(of_the_heart), series.sampling_rate)


def _name(number: int, kind: str, strongest: list[str]) -> str:
    first, second = (name.rstrip(". ") or name for name in strongest)  # EDF pads names with dots
    about = {SOURCE: f"{first}, {second}", BAD_ELECTRODE: f"{kind} {first}"}.get(kind, kind)
    return f"IC{number} ({about})"
