"""The costs of the steps that every model shares, told from an outline alone.

Each is a few amounts of work, each times its price. A time should be right within a factor of 3.
Memory is what refuses a job, so it errs on the high side. The prices are of one core of an AMD
EPYC, on fits of 4 to 2,000 channels. After a change to a step's speed or memory, check them with
benchmarks/admission.py.
"""

from dataclasses import dataclass
from math import sqrt

from gccore.base.caps import (
    MOST_KEPT_ROWS,
    MOST_LAGGED_VALUES,
    MOST_SHARED_INPUTS,
    MOST_SLOPES,
    most_scored_rows,
)
from gccore.data.outline import Outline
from gccore.runtime.costs import Cost
from gccore.settings.components import MOST_UNMIXED_SAMPLES
from gccore.settings.recipe import Recipe

LIKELY_LAG = 3  # for the time, where the fit chooses its own. Memory must do for the longest

# A value is one sample of one channel. A lagged value is one sample of one input, which is a
# channel at one lag.
GRAPH_SECONDS = 0.07  # of the smallest fit
VALUE_SECONDS = 1e-6  # to prepare, regress and measure it, and as much again to classify it
KEPT_SECONDS = 5e-7  # to keep its channel's mechanism
PAIR_SECONDS = 4e-6  # for its test, its strength and its place in the result
SPECTRUM_SECONDS = 2.5e-5  # of a pair, or of one of its bands
JUDGED_PAIR_SECONDS = 8e-5
SCORED_SECONDS = 2e-7  # for each target and lagged value
MULTIPLICATION_SECONDS = 6e-11  # within a matrix product
UNMIXING_SECONDS, UNMIXING_PASSES = 1.5, 10  # for ICA; and over the sensors' values
DECOMPOSITION = 8  # an n × n matrix's takes as long as this many products of two of them

PROCESS_BYTES = 4e8  # with every library loaded
CHUNK_BYTES = 1e8  # of a core, since the steps work on a few million values at a time
VALUE_BYTES = 32  # a value or a lagged value, with its working copies
ROW_VALUES = 16  # that a regression holds for a row beside its inputs, such as the clock's terms
SCORED_BYTES = 400  # for each lagged value
SQUARE_BYTES = 64  # for each pair of inputs
WORKED_PAIR_BYTES = 20_000  # while its evidence or its spectrum is worked out
JACKKNIFED_PAIR_BYTES = 150  # for how each piece of the series moves its strength
SLOPE_BYTES = 4000  # for each target, where states are compared
RESULT_PAIR_BYTES = 400
STORED_GRAPH_BYTES, STORED_PAIR_BYTES, STORED_SPECTRUM_BYTES = 8000, 200, 5000  # on disk
KEPT_CHANNEL_BYTES, KEPT_PAIR_BYTES = 15_000, 50  # and of the mechanisms
DOUBLE_BYTES = 8


@dataclass(frozen=True)
class Extent:
    """The size of one graph's fit."""

    recipe: Recipe
    rows: float

    @property
    def channels(self) -> int:
        return len(self.recipe.nodes) + len(self.recipe.covariates)

    @property
    def values(self) -> float:
        return self.rows * self.channels

    @property
    def lag(self) -> int:
        longest = self.recipe.max_lag
        return min(longest, LIKELY_LAG) if self.recipe.lag_is_open else longest

    @property
    def inputs(self) -> int:
        return self.channels * self.lag

    @property
    def most_inputs(self) -> int:
        return self.channels * self.recipe.max_lag


def edges(size: Extent, linear: bool = False) -> Cost:
    """All that a graph costs beside its model's own parts. If `linear`, it has no score test."""
    recipe, cost = size.recipe, preparing(size) + regressing(size) + measuring(size)
    cost += keeping(size)
    if recipe.threshold is not None:
        return cost
    if recipe.call_by == "probability":
        return cost + classifying(size)
    return cost if linear else cost + score_test(size)


def preparing(size: Extent) -> Cost:
    """With every later pass over the prepared values: the moments, strengths and mechanisms."""
    held = VALUE_BYTES * (size.values + size.rows)
    return Cost(GRAPH_SECONDS + VALUE_SECONDS * size.values, held, CHUNK_BYTES + 2 * held)


def keeping(size: Extent) -> Cost:
    """The mechanisms that a result keeps."""
    rows = min(size.rows, MOST_KEPT_ROWS) * size.recipe.mechanisms
    inputs = min(size.most_inputs, MOST_SHARED_INPUTS)
    return Cost(
        KEPT_SECONDS * rows * size.channels,
        core_bytes=VALUE_BYTES * rows * (3 * size.channels + inputs),
    )


def unmixing(recipe: Recipe, read: Outline) -> Cost:
    """Of the sensors as they were read, which may be far more than the sources."""
    if not recipe.components:
        return Cost()
    sensors, samples = len(read.channels), min(read.samples, MOST_UNMIXED_SAMPLES)
    products = MULTIPLICATION_SECONDS * UNMIXING_PASSES * samples * sensors**2
    return Cost(UNMIXING_SECONDS + products, 2 * VALUE_BYTES * samples * sensors)


def regressing(size: Extent) -> Cost:
    """The choice of lag and the F test. No regression is made with more inputs than rows."""
    rows = min(size.rows, MOST_LAGGED_VALUES / size.inputs)
    work = (rows + DECOMPOSITION * size.inputs) * size.inputs**2 if size.inputs < rows else 0
    inputs = min(size.most_inputs, size.rows, sqrt(MOST_LAGGED_VALUES)) + size.channels
    values = min(size.rows, MOST_LAGGED_VALUES / inputs) * (inputs + ROW_VALUES)
    return Cost(MULTIPLICATION_SECONDS * work, VALUE_BYTES * values + SQUARE_BYTES * inputs**2)


def measuring(size: Extent) -> Cost:
    """Each pair's strength, its spectrum and its bands."""
    recipe, pairs = size.recipe, size.channels**2
    by_frequency = recipe.spectrum + len(recipe.bands or ())
    peak = WORKED_PAIR_BYTES * pairs if by_frequency else JACKKNIFED_PAIR_BYTES * pairs
    return Cost(pairs * (PAIR_SECONDS + SPECTRUM_SECONDS * by_frequency), core_bytes=peak)


def classifying(size: Extent) -> Cost:
    """Of too many channels, it judges some at a time."""
    from gccore.classifier import screening  # these two take a tenth of a second to load
    from gccore.pipeline.classifying import horizon_of, target_ranges

    channels = min(size.channels, screening.channels_at_once(horizon_of(size.recipe)))
    once = JUDGED_PAIR_SECONDS * channels**2 + VALUE_SECONDS * size.rows * channels
    return Cost(len(target_ranges(size.recipe)) * once, 0, WORKED_PAIR_BYTES * channels**2)


def score_test(size: Extent) -> Cost:
    """With its greedy choice of lag, and its check in reversed time."""
    values, most = (
        min(size.rows, most_scored_rows(inputs)) * inputs
        for inputs in (size.inputs, size.most_inputs)
    )
    return Cost(SCORED_SECONDS * size.channels * values, SCORED_BYTES * most)


def comparing(size: Extent, states: int) -> Cost:
    """The test of differences between states. A target's slope takes as long as a spectrum."""
    slopes = states * size.inputs
    if states < 2 or slopes > MOST_SLOPES:
        return Cost()
    most_slopes = min(states * size.most_inputs, MOST_SLOPES)
    peak = SLOPE_BYTES * slopes * size.channels + SQUARE_BYTES * most_slopes**2
    relabelling = Cost(SPECTRUM_SECONDS * states * slopes * size.channels, core_bytes=peak)
    return relabelling + (preparing(size) + regressing(size) + measuring(size)).times(states)


def result(recipe: Recipe, graphs: float) -> Cost:
    """With the process itself. A band has about half as many measures as a graph."""
    pairs, by_band = graphs * len(recipe.nodes) ** 2, 1 + len(recipe.bands or ()) / 2
    stored = STORED_PAIR_BYTES * by_band + STORED_SPECTRUM_BYTES * recipe.spectrum
    kept = graphs * len(recipe.nodes) * KEPT_CHANNEL_BYTES + pairs * KEPT_PAIR_BYTES
    kept *= recipe.mechanisms
    return Cost(
        shared_bytes=PROCESS_BYTES + RESULT_PAIR_BYTES * pairs * by_band + kept,
        disk_bytes=kept + graphs * (STORED_GRAPH_BYTES + len(recipe.names) ** 2 * stored),
    )
