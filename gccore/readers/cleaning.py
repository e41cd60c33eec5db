"""Leave out what would spoil a fit, and say so."""

from dataclasses import replace

import numpy as np

from gccore.base.arrays import Array
from gccore.base.errors import InputError
from gccore.data.lagged import FEWEST_ROWS
from gccore.data.lookup import as_spelled, find_name
from gccore.data.notes import SeriesNote, is_of_kind, narrowed, with_advice_on_text
from gccore.data.series import Series
from gccore.readers.copies import find_copies, line_of
from gccore.readers.missing_codes import without_missing_codes
from gccore.readers.options import ReadOptions
from gccore.readers.restated import find_restated
from gccore.readers.slower import find_slower, without_repeats
from gccore.readers.tables.cells import Spelling

GLANCED_SAMPLES = 1000
LEAST_SHARE = 0.15  # of the fullest channel's values


def has_calendar(series: Series) -> bool:
    """Whether its times are dates or whole years, by which it can be joined with other files."""
    years = series.times
    if series.dated or years is None or series.sampling_rate:
        return series.dated
    return bool(((years > 1000) & (years < 2200) & (years % 1 == 0)).all())


def chosen(names: list[str], options: ReadOptions) -> Array:
    """(name,): which of them the options keep."""
    keep = np.full(len(names), options.channels is None)
    keep[[find_name(name, names, "channels") for name in options.channels or ()]] = True
    keep[[find_name(name, names, "exclude") for name in options.exclude]] = False
    return keep


def select(series: Series, options: ReadOptions) -> Series:
    """Apply the options that bear on any format, and find what stands for a missing value."""
    series = _as_asked(_renamed(series, options.names) if options.names else series, options)
    codes = [code for word in options.missing if (code := Spelling().number(word)) is not None]
    series = without_missing_codes(series, codes)
    rate = options.sampling_rate or series.sampling_rate
    retimed = rate != series.sampling_rate and not series.dated
    return replace(series, sampling_rate=rate, times=None if retimed else series.times)


def _renamed(series: Series, names: list[str]) -> Series:
    if series.channels != tuple(f"x{at}" for at in range(len(series.channels))):
        raise InputError("The channels have names already, so leave names out.", "names")
    return replace(series, channels=(*names,), columns=())


def _as_asked(series: Series, options: ReadOptions) -> Series:
    """The channels that the options keep, in the order in which they are named."""
    names = [*series.channels, *series.left_aside]
    excluded = {as_spelled(name, names, "exclude") for name in options.exclude}
    if takes_all := options.channels is None:
        series = series.noting_channels(SeriesNote("auxiliary", series.auxiliary))
        asked = [name for name in series.channels if name not in series.auxiliary]
    else:
        asked = [as_spelled(name, names, "channels") for name in options.channels or ()]
    notes = narrowed(series.notes, lambda it: it not in excluded and (takes_all or it in asked))
    available = {*series.channels} - excluded
    kept = [name for name in dict.fromkeys(asked) if name in available]
    return replace(_keep(replace(series, notes=notes), kept), auxiliary=())


def clean(series: Series) -> Series:
    """Leave out channels that are mostly missing, constant or copies; give labels one spelling."""
    series = without_repeats(series)
    series = replace(series, slower=find_slower(series) | dict(series.slower))
    names, (sparse, constant) = np.array(series.channels, dtype=object), unusable(series)
    keep = ~(sparse | constant)
    among = np.flatnonzero(keep)
    pairs = find_copies(series.values if keep.all() else series.values[:, keep])
    copies = {among[copy]: among[original] for copy, original in (pairs if len(among) else ())}
    keep[[*copies]] = False
    why = {
        "mostly missing": names[sparse].tolist(),
        "constant": names[constant].tolist(),
        "copies": [f"{names[it]} = {names[copies[it]]}" for it in copies],
    }
    left_out = (SeriesNote("left out", which, why=reason) for reason, which in why.items())
    constants = zip(
        why["constant"], np.fmax.reduce(series.values[:, constant]).tolist(), strict=True
    )
    lines = {
        names[it]: (names[of], *line_of(series.values[:, it], series.values[:, of]))
        for it, of in copies.items()
    }
    series = replace(
        series, constants={**series.constants, **dict(constants)}, copies={**series.copies, **lines}
    )
    series = _keep(series, names[keep].tolist()).noting_channels(*left_out)
    has_text = any(is_of_kind(note, "text") for note in series.notes)  # which a fit may take
    if keep.sum() < 2 - (has_calendar(series) or has_text):
        lead = f"A graph needs 2 channels, and there is {keep.sum()}."
        raise InputError(" ".join([lead, *with_advice_on_text(series.notes)]))
    trials = np.split(series.values, series.trial_starts[1:])
    if keep.any() and all(_is_constant(it) for trial in trials for it in trial.T):
        raise InputError(
            "No channel changes within a trial, so none can forecast another. Check which column "
            "or axis numbers the trials."
        )
    if keep.sum() == 1 and not has_text:
        series = series.noting(SeriesNote("one series"))
    restated = find_restated(series)
    in_words = [f"{name} is {how} of {other}" for name, (other, how) in restated.items()]
    series = replace(series, restated=restated).noting_channels(
        SeriesNote("slower", series.slower), SeriesNote("restated", in_words)
    )
    return series.with_one_spelling().with_missing_count()


def unusable(series: Series) -> tuple[Array, Array]:
    """Each (channel,): those that are mostly missing, and those of the rest that are constant.

    A channel that covers part of the time is kept. One that is seen only now and then is not, since
    it has no steps from one sample to the next, unless it keeps to a step of its own.
    """
    present = np.isfinite(values := series.values)
    counts = np.full(present.shape[1], len(values)) if present.all() else present.sum(axis=0)
    most = counts.max(initial=0)
    sparse = counts <= most / 2
    for at in np.flatnonzero(sparse & (counts >= max(LEAST_SHARE * most, FEWEST_ROWS))):
        sparse[at] = 3 * np.count_nonzero(present[1:, at] & present[:-1, at]) < counts[at]
    sparse &= ~np.isin(series.channels, [*series.slower])
    constant, glance = np.zeros_like(sparse), values[:: 1 + len(values) // GLANCED_SAMPLES]
    # The glance spares most channels a pass over all their values.
    for at in np.flatnonzero(~sparse & (counts > 1)):
        constant[at] = _is_constant(glance[:, at]) and _is_constant(values[:, at])
    return sparse, constant


def _is_constant(values: Array) -> bool:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return bool(np.isnan(low) or high - low <= 4 * np.spacing(np.abs(low)))


def _keep(series: Series, channels: list[str]) -> Series:
    if tuple(channels) == series.channels:
        return series
    place = {name: at for at, name in enumerate(series.channels)}
    values = series.values[:, [place[name] for name in channels]]
    return replace(series.without_missing_count(), values=values, channels=tuple(channels))
