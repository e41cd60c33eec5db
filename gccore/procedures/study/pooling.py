"""The classifier's view of a population: a stretch of every subject, as the trials of one series.

That is how weak evidence adds up. It says nothing of whether the subjects agree, which
`population.py` asks next.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gccore.data import slicing
from gccore.data.joining import concatenated
from gccore.data.lagged import Standardised
from gccore.data.series import Series
from gccore.procedures.classifying import JudgedEdges, can_classify, classify, joined, target_ranges
from gccore.settings.recipe import Recipe

# Of all the subjects together, so that memory does not grow with their number. The classifier was
# trained on recordings of up to about that many samples.
POOLED_SAMPLES, POOLED_VALUES = 30_000, 2_000_000
FEWEST_SAMPLES = 100  # of each subject; past that many subjects, some are passed over


def room_for(subjects: Sequence[str], channels: int) -> tuple[list[str], int]:
    """The subjects to take, and how many samples of each."""
    room = max(min(POOLED_SAMPLES, POOLED_VALUES // channels), 10 * FEWEST_SAMPLES)
    taken = subjects[:: -(-len(subjects) * FEWEST_SAMPLES // room)]
    return [*taken], room // len(taken)


def excerpt(data: Standardised, samples: int) -> Series:
    """Its first complete samples, in standard units."""
    data = replace(data, covariates=())
    lagged = data.lagged(0)
    series = replace(
        data.series, values=lagged.values, times=None, uneven=False, events=(), spans=()
    )
    return slicing.at_samples(series, lagged.rows[:samples])


def judge_together(excerpts: Sequence[Series], recipe: Recipe) -> JudgedEdges | None:
    """None if the classifier is not to be asked, or the runs are too short for it."""
    if not excerpts:
        return None
    data = Standardised(concatenated(excerpts, excerpts[0].channels), recipe.covariates)
    if not can_classify(data, recipe):
        return None
    return joined([classify(data, recipe, np.arange(*span)) for span in target_ranges(recipe)])
