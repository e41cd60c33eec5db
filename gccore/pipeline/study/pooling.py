"""The classifier's view of a population: an excerpt of every subject, as the trials of one series.

That is how weak evidence adds up. It says nothing of whether the subjects agree, which
`population.py` asks next.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gccore.base.arrays import Array
from gccore.data import slicing
from gccore.data.joining import concatenated
from gccore.data.lagged import Standardised
from gccore.data.series import Series
from gccore.mechanisms.bends import longest_bent_lag
from gccore.pipeline.classifying import (
    Case,
    JudgedEdges,
    can_classify,
    classify,
    horizon_of,
    joined,
    target_ranges,
)
from gccore.settings.recipe import Recipe

# Of all the subjects together, so that memory does not grow with their number. The classifier was
# trained on recordings of up to about that many samples.
POOLED_SAMPLES, POOLED_VALUES = 30_000, 2_000_000
FEWEST_SAMPLES = 100  # of each subject; past that many subjects, some are passed over
PIECE_HORIZONS = 8  # a piece's length, in the longest delays that the classifier looks for
FEWEST_TRIALS = 6  # that a subject's excerpt is spread over, if it has them and the room
NEARLY_ALL = 0.75  # trials are then left whole, so that their starts line up whatever their lengths
GOLDEN_RATIO = (1 + 5**0.5) / 2


def room_for(subjects: Sequence[str], channels: int) -> tuple[list[str], int]:
    """The subjects to take, and how many samples of each."""
    room = max(min(POOLED_SAMPLES, POOLED_VALUES // channels), 10 * FEWEST_SAMPLES)
    taken = sorted(subjects)[:: -(-len(subjects) * FEWEST_SAMPLES // room)]
    return taken, room // len(taken)


def excerpt(data: Standardised, samples: int, recipe: Recipe) -> Standardised:
    """About so many complete samples from all over the recording, in standard units.

    An edge may act in only some of a subject's files, or for only part of one. So each gets its
    share, and no choice here depends on the order in which the files were given. Angles and
    categories keep their own values.
    """
    data = replace(data, covariates=())
    lagged, piece = data.lagged(0), PIECE_HORIZONS * horizon_of(recipe)
    stays = np.isin(data.series.channels, [*data.series.not_amounts])
    values = np.where(stays, data.series.values, lagged.values)
    series = replace(data.series, values=values, times=None, uneven=False)
    series = replace(series, events=(), spans=())
    trials = np.split(lagged.rows, np.searchsorted(lagged.rows, series.trial_starts[1:]))
    trials = _some_trials(series, [it for it in trials if len(it)], samples, piece)
    share = samples / sum(map(len, trials))
    taken = np.concatenate([_spread_over(trial, share, piece) for trial in trials])
    unseen = None if data.unseen is None else data.unseen[taken]
    return Standardised(slicing.at_samples(series, taken), unseen=unseen, totals=data.totals)


def judge_together(excerpts: Sequence[Standardised], recipe: Recipe) -> JudgedEdges | None:
    """None if the classifier is not to be asked, or the runs are too short for it."""
    if not excerpts:
        return None
    excerpts = sorted(excerpts, key=lambda it: _size(it.series.values))
    pieces = _with_shared_angles([it.series for it in excerpts])
    series = concatenated(pieces, pieces[0].channels)
    unseen = np.vstack([_unseen(it) for it in excerpts])
    found = Counter(total for it in excerpts for total in it.totals.items())
    totals = dict(total for total, count in found.items() if 2 * count > len(excerpts))
    data = Standardised(
        series, recipe.covariates, unseen=unseen if unseen.any() else None, totals=totals
    )
    if not can_classify(data, recipe):
        return None
    bent_lag = longest_bent_lag(data, recipe.longest_bend)
    targets = (np.arange(*span) for span in target_ranges(recipe))
    return joined([classify([Case(data, recipe, some, bent_lag)])[0] for some in targets])


def _with_shared_angles(pieces: list[Series]) -> list[Series]:
    """An angle that was found in only some subjects becomes a number in standard units in all."""
    shared = dict(set.intersection(*({*it.angles.items()} for it in pieces)))
    alike = []
    for piece in pieces:
        if odd := [*piece.angles.keys() - shared.keys()]:
            standard = Standardised(piece).lagged(0).values
            values = np.where(np.isin(piece.channels, odd), standard, piece.values)
            piece = replace(piece, values=values, angles=shared)
        alike.append(piece)
    return alike


def _unseen(data: Standardised) -> Array:
    return np.zeros(data.series.values.shape, bool) if data.unseen is None else data.unseen


def _some_trials(series: Series, trials: list[Array], samples: int, piece: int) -> list[Array]:
    """Each trial is its complete samples. Those taken are evenly spaced among each label's.

    They are as many as fit whole, or else a few that are each to give a part.
    """
    whole = samples * len(trials) // sum(map(len, trials))
    count = int(np.clip(max(whole, min(FEWEST_TRIALS, samples // piece)), 1, len(trials)))
    keys = [
        ("" if series.labels is None else series.labels[it[0]], _size(series.values[it]))
        for it in trials
    ]
    order = sorted(range(len(trials)), key=keys.__getitem__)
    start = keys[order[0]][1] % 1  # so that subjects who each give few trials give different ones
    return [trials[order[int((at + start) * len(trials) / count)]] for at in range(count)]


def _spread_over(trial: Array, share: float, piece: int) -> Array:
    """That share of a trial's samples, in pieces of at least that length if there is room.

    Trials of one length give the same places, so that an evoked response still lines up. Each piece
    lies at another place within its own part of the trial, so as not to keep step with a design.
    """
    if share >= NEARLY_ALL:
        return trial
    parts = np.array_split(trial, max(int(share * len(trial)) // piece, 1))
    length = max(int(share * len(parts[-1])), 1)
    places = (0.5 + GOLDEN_RATIO * np.arange(len(parts))) % 1
    starts = [int(at * (len(part) - length)) for part, at in zip(parts, places, strict=True)]
    return np.concatenate([part[at : at + length] for part, at in zip(parts, starts, strict=True)])


def _size(values: Array) -> float:
    """Of standardised values. It orders recordings whatever their names, units or given order."""
    return float(np.abs(values).sum())
