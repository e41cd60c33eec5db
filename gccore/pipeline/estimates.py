"""The costs of the steps that every model shares, told from an outline alone.

Each step's time is a sum of a few amounts of work, each at a price in `prices.py`. The steps' own
modules take too long to load for a check at submit, so their caps stand here again. A test holds
the two equal.
"""

from dataclasses import dataclass
from math import ceil

from gccore.pipeline.prices import in_bytes, in_seconds
from gccore.runtime.costs import Cost
from gccore.settings.recipe import Recipe

LIKELY_LAG = 3  # for the time, where the fit chooses its own. Memory must do for the longest

MOST_GREEDY_VALUES, MOST_BIC_VALUES = 1_500_000, 15_000_000
MOST_INPUT_VALUES, MOST_NONLINEAR_ROWS, SOURCES_AT_ONCE = 3_000_000, 20_000, 32
MOST_LAGGED_VALUES, MOST_COEFFICIENTS, MOST_ROOTS = 50_000_000, 5_000, 1_500
MOST_TERM_VALUES, MOST_SLOPES, MOST_BLOCKS = 20_000_000, 6_000, 48
MOST_VALUES, MOST_CHANNELS, MOST_CURVE_ROWS, USUAL_HORIZON = 8_000_000, 128, 2_500, 42
MOST_JUDGED_INPUTS, MOST_SPECTRUM_INPUTS = 8_000, 2_000
SAMPLES_AT_ONCE, PILOTS, POOLED_SAMPLES, FEATURES_PER_ROW = 100_000, 3, 30_000, 3


@dataclass(frozen=True)
class Extent:
    """The size of one graph's fit."""

    recipe: Recipe
    rows: float
    effort: float = 1.0  # of the score test, against that on a sparse system with no holes

    @property
    def channels(self) -> int:
        return len(self.recipe.nodes) + len(self.recipe.covariates)

    @property
    def lag(self) -> int:
        return (
            min(self.recipe.max_lag, LIKELY_LAG) if self.recipe.lag_is_open else self.recipe.max_lag
        )

    @property
    def inputs(self) -> int:
        return self.channels * self.lag

    @property
    def most_inputs(self) -> int:
        return self.channels * self.recipe.max_lag

    def rows_within(
        self, values: float, inputs: int, least: float = 1, most: float = 1e18
    ) -> float:
        """A step thins the rows to keep rows × inputs within so many values."""
        return min(self.rows, most, max(values / inputs, least))


def preparing(size: Extent) -> Cost:
    """Standardising the series, and finding its outliers and what the clock explains."""
    values = size.rows * size.channels
    return Cost(
        in_seconds(graph=1, value=values),
        in_bytes(value=values, sample=size.rows),
        in_bytes(
            passing_value=values, searched_value=min(size.rows, SAMPLES_AT_ONCE) * size.channels
        ),
    )


def choosing_lag(size: Extent, by_terms: bool) -> Cost:
    if not size.recipe.lag_is_open:
        return Cost()
    inputs = size.most_inputs
    if by_terms:
        values = size.rows_within(MOST_GREEDY_VALUES, inputs, 500, 5000) * inputs
        return Cost(in_seconds(term_tried=size.channels * values), 0, in_bytes(tested_value=values))
    values = size.rows_within(MOST_BIC_VALUES, inputs) * inputs
    return Cost(
        in_seconds(regressed_value=values, regressed_product=values * inputs),
        core_bytes=in_bytes(
            regressed_value=values, regressed_row=values / inputs, square=inputs**2
        ),
    )


def score_test(size: Extent) -> Cost:
    rows, most = (
        size.rows_within(MOST_INPUT_VALUES, it, 500, MOST_NONLINEAR_ROWS)
        for it in (size.inputs, size.most_inputs)
    )
    pairs, held = size.channels**2, most * (size.most_inputs + size.channels)
    reached = min(size.rows, most * (size.recipe.max_lag + 2)) * size.channels
    return Cost(
        size.effort
        * in_seconds(
            target=size.channels,
            target_row=size.channels * rows,
            pair=pairs,
            scored_value=pairs * rows * (size.lag + 1),
            scored_product=size.channels * rows * size.lag**2 * min(size.channels, 30),
        ),
        in_bytes(tested_value=held, reached_value=reached, copy=size.rows * size.channels),
        in_bytes(scored_value=held * min(SOURCES_AT_ONCE / size.channels, 1), scored_row=most),
    )


def f_test(size: Extent) -> Cost:
    """With the textbook's tables. It is not made where the coefficients are too many."""
    if size.inputs > min(size.rows, MOST_COEFFICIENTS):
        return Cost()
    inputs = min(size.most_inputs + size.channels, MOST_COEFFICIENTS)
    values, most = (size.rows_within(MOST_LAGGED_VALUES, it) * it for it in (size.inputs, inputs))
    return Cost(
        in_seconds(
            regressed_value=values,
            regressed_product=values * size.inputs,
            inverted=size.inputs**3,
            root=min(size.inputs, MOST_ROOTS) ** 3,
        ),
        in_bytes(regressed_value=most, regressed_row=most / inputs, square=inputs**2),
    )


def classifying(size: Extent) -> Cost:
    """Of too many channels it judges some at a time, of which a sixth are then targets."""
    recipe = size.recipe
    if recipe.call_by != "probability" or recipe.threshold is not None or not recipe.fdr:
        return Cost()
    horizon = max(recipe.longest_delay, USUAL_HORIZON)
    channels = min(size.channels, MOST_CHANNELS, MOST_JUDGED_INPUTS // horizon)
    count = 1 if channels == size.channels else ceil(size.channels / (channels // 6))
    values, few = (
        size.rows_within(MOST_VALUES, channels) * channels,
        min(size.rows, MOST_CURVE_ROWS),
    )
    seconds = in_seconds(
        judgement=1, judged_value=values, judged_pair=channels**2, judged_pair_row=channels**2 * few
    )
    peak = in_bytes(
        judged_value=values, judged_pair=channels**2, judged_input=few * channels * horizon
    )
    return Cost(count * seconds, 0, peak)


def measuring(size: Extent) -> Cost:
    """Linear strengths, spectra and bands."""
    recipe, channels = size.recipe, size.channels
    order = min(
        max(recipe.longest_order, recipe.spectrum_order or 0), MOST_SPECTRUM_INPUTS // channels
    )
    inputs = channels * max(
        min(order, size.rows / (3 * channels)), size.lag * (size.rows > size.inputs)
    )
    spectra = channels**2 * (recipe.spectrum + 2 * len(recipe.bands or ())) * (size.rows > channels)
    seconds = in_seconds(
        measured_value=size.rows * channels,
        measured_product=size.rows * channels * inputs,
        inverted=inputs**3,
        spectrum=spectra,
    )
    peak = in_bytes(
        measured_value=size.rows * channels,
        square=inputs**2,
        spectrum=spectra,
        spectrum_at_once=min(spectra, 50_000),
    )
    return Cost(seconds, 0, peak)


def regressing(size: Extent, count: int) -> Cost:
    """The Bayesian regression, `count` times. Each input has two features."""
    features, most = 2 * size.inputs, 2 * size.most_inputs
    by_rows = features > FEATURES_PER_ROW * size.rows  # then it forms no Gram matrix
    seconds = in_seconds(
        feature=size.rows * size.inputs,
        gram=size.rows * features**2 * (not by_rows),
        sweep=size.channels * features * (2 * size.rows if by_rows else features),
        swept_pair=size.channels * size.inputs * size.lag,
    )
    peak = in_bytes(
        gram=most * min(most, FEATURES_PER_ROW * size.rows),
        posterior=size.channels * most,
        swept_pair=min(size.channels, 128) * most * 2 * size.recipe.max_lag,
        passing_value=size.rows * size.channels,
        feature=min(size.rows * most, 8e6),
    )
    return Cost(count * seconds, 0, peak)


def comparing(size: Extent, states: int) -> Cost:
    """The test of differences between states."""
    slopes = states * size.inputs
    if states < 2 or slopes > MOST_SLOPES:
        return Cost()
    values = size.rows_within(MOST_TERM_VALUES, size.inputs) * size.inputs
    pulls = 2 * size.inputs * size.channels * states * MOST_BLOCKS
    seconds = in_seconds(
        compared=values * size.inputs * size.channels,
        regressed_value=values,
        relabelled_pull=pulls * (states - 1),
    )
    whole = Cost(seconds, 0, in_bytes(regressed_value=values, square=slopes**2, pull=pulls))
    return whole + measuring(size).times(states * bool(size.recipe.bands))


def edges(size: Extent, linear: bool = False) -> Cost:
    """All that a graph costs beside its model's own parts."""
    test = f_test(size) if linear else score_test(size)
    return preparing(size) + test + classifying(size) + measuring(size)


def result(recipe: Recipe, graphs: float) -> Cost:
    """With the process itself, which has loaded its libraries."""
    pairs = graphs * len(recipe.nodes) ** 2 * (1 + len(recipe.bands or ()) / 2)
    seconds, memory = in_seconds(job=1, result_pair=pairs), in_bytes(process=1, result_pair=pairs)
    return Cost(seconds, memory, disk_bytes=graphs * _graph_on_disk(recipe))


def _graph_on_disk(recipe: Recipe) -> float:
    """In bytes. Set a little below the parts' outputs of 16 kinds of fit, of 3 to 30 channels."""
    values = 25 + 300 * recipe.spectrum + 8 * len(recipe.bands or ()) + 6 * (recipe.horizon or 0)
    return 8 * (1000 + values * len(recipe.names) ** 2)
