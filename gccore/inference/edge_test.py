"""Test a range of targets' edges: prepare the rows, choose the test, and check it in reverse."""

import json
from typing import Any

import numpy as np

from gccore.base.errors import listed
from gccore.data.memo import once_per_series
from gccore.data.series import Array, Series
from gccore.inference import f_test
from gccore.inference.diagnostics import (
    constant_channels,
    dependent_channels,
    own_memory,
    twice_integrated,
    zero_sum_channels,
)
from gccore.inference.sample import Sample, reversed_in_time, take
from gccore.inference.score_test import ScoreTest
from gccore.runtime.parallel import each
from gccore.runtime.parts import Output, Progress
from gccore.settings.recipe import FEWEST_ROWS, Recipe

# How clearly a nuisance must show. The F test stays the textbook's unless there is no doubt.
NUISANCE_LEVEL, F_NUISANCE_LEVEL = 0.02, 1e-6
MOST_ROWS, MOST_CELLS, F_MOST_CELLS = 20_000, 3_000_000, 50_000_000  # cells are rows × inputs
F_MOST_COLUMNS = 5_000
SPARE_ROWS = 5  # beyond the F test's coefficients
FILTERED = (
    "channels that are narrowly filtered, or have no noise, make false edges in any Granger test. "
    "Fit the data as they were before filtering."
)
DIAGNOSES = (
    "No edge of {} was tested: " + FILTERED,
    "No edge of {} was tested: even their steps wander, as in a twice-integrated series. Fit their "
    "differences.",
    "Constant here, and not tested: {}.",
    "{} are linear functions of each other, so an edge from one can hide behind the rest. Leave "
    "one out with the setting channels.",
    "{} sum to a constant, as after average referencing, so each holds a share of all the others. "
    "An edge into one is called only if it is stronger than that share could make it.",
)
# The partial correlation that n channels summing to zero can fake is this over n - 1. Tuned on
# average-referenced autoregressions with 5 to 19 channels, seeds 0 to 3.
LEAK = 0.8
REVERSAL_MARGIN = 2.5  # in z; tuned on independent sources mixed within a sample


def run(series: Series, recipe: Recipe, targets: Array, progress: Progress) -> Output:
    """Arrays (target, source), NaN where there is no test, and the notes that say why."""
    shape = (len(targets), len(recipe.channels))
    output = {key: np.full(shape, np.nan) for key in ("p_values", "lags", "signs", "reversal")}
    if (rows := series.outline().rows(recipe.max_lag)) < FEWEST_ROWS:
        return output | {
            "notes": np.array([f"Only {rows} usable rows belong to this graph: too few to test."])
        }
    own_lags, untested, leaks, notes = _diagnose(series, recipe)
    wanted = recipe.priors.allowed(targets) & ~untested & ~untested[targets, None]
    by_f = recipe.spec.network == "linear" and not leaks.any()
    method: dict[str, Any] = {}
    if wanted.any() and by_f:
        notes = notes + _f_tests(series, recipe, output, method)
    elif wanted.any():
        notes = notes + _score_tests(
            series, recipe, own_lags, targets, wanted, leaks[targets], output, progress
        )
        if np.isfinite(output["p_values"]).any():
            sample = _forwards(series, recipe, own_lags).inputs.sample
            method = described("score", sample) | {"zero_sum": bool(leaks.any())}
    output = {key: np.where(wanted, values, np.nan) for key, values in output.items()}
    return output | {
        "notes": np.array(notes, dtype=str),
        "by_f": np.array(by_f),
        "method": np.array(json.dumps(method)),
    }


def described(test: str, sample: Sample) -> dict[str, Any]:
    """What every test records of itself, for the methods paragraph."""
    nuisances = list(dict.fromkeys(sample.nuisance.names))
    return {"test": test, "nuisances": nuisances, "stride": sample.stride}


def method_of(tests: list[Output], outliers: int) -> dict[str, Any]:
    """What was done for one graph. outliers counts the samples that were left out first."""
    method: dict[str, Any] = {"test": None, "hc3": False, "extra_lag": False, "zero_sum": False}
    method |= {"nuisances": [], "stride": 1, "outliers": outliers}
    for test in tests:
        method |= json.loads(str(test.get("method", "{}")))
    return method


@once_per_series
def _diagnose(series: Series, recipe: Recipe) -> tuple[int, Array, Array, list[str]]:
    """The own lags to condition on, the channels that cannot be tested, their leaks, and notes."""
    own_lags, filtered = own_memory(series, recipe, recipe.max_lag + 1)
    wandering = twice_integrated(series, recipe) & ~filtered
    constant, dependent = constant_channels(series, recipe), dependent_channels(series, recipe)
    zero_sum = zero_sum_channels(series, recipe)
    findings = filtered, wandering, constant, dependent & ~zero_sum, zero_sum
    notes = [
        note.format(listed(np.array(recipe.channels)[which]))
        for which, note in zip(findings, DIAGNOSES, strict=True)
        if which.any()
    ]
    return (
        own_lags,
        filtered | wandering | constant,
        LEAK * zero_sum / max(zero_sum.sum() - 1, 1),
        notes,
    )


def _score_test(series: Series, recipe: Recipe, own_lags: int) -> ScoreTest:
    most = min(MOST_ROWS, MOST_CELLS // (len(recipe.channels) * recipe.max_lag))
    sample = take(series, recipe, own_lags, max(most, 500), NUISANCE_LEVEL, linear=False)
    return ScoreTest(sample, recipe.max_lag, recipe.lags, own_lags)


_forwards = once_per_series(_score_test)


@once_per_series
def _backwards(series: Series, recipe: Recipe, own_lags: int) -> ScoreTest:
    return _score_test(reversed_in_time(series), recipe, own_lags)


def _score_tests(
    series: Series,
    recipe: Recipe,
    own_lags: int,
    targets: Array,
    wanted: Array,
    leaks: Array,
    output: Output,
    progress: Progress,
) -> list[str]:
    if (rows := series.outline().rows(own_lags)) < max(FEWEST_ROWS, 2 * own_lags):
        why = f"it looks back {own_lags} samples, which leaves {rows} rows"
        shorter = "Lower max_lag, or give" if 1 < recipe.max_lag == own_lags - 1 else "Give"
        return [_too_few(why, f"{shorter} longer unbroken runs.")]

    test, strengths = _forwards(series, recipe, own_lags), np.full(wanted.shape, np.nan)
    notes = _sample_notes(test.inputs.sample)
    forwards = each(
        lambda at, _: test.of_target(targets[at], wanted[at], leaks[at]),
        range(len(targets)),
        lambda done: progress(0.6 * done),
    )
    for at, found in enumerate(forwards):
        output["p_values"][at], strengths[at] = found.p_values, found.strengths
        output["lags"][at], output["signs"][at] = found.lags, found.signs
    promising = (output["p_values"] <= recipe.fdr) & np.isfinite(strengths)
    if promising.any():
        test, rows_of = _backwards(series, recipe, own_lags), np.flatnonzero(promising.any(axis=1))
        backwards = each(
            lambda at, _: test.of_target(targets[at], promising[at], leaks[at]).strengths,
            rows_of.tolist(),
            lambda done: progress(0.6 + 0.4 * done),
        )
        output["reversal"][rows_of] = _passes(strengths[rows_of], np.array(backwards))
    return notes


def _f_tests(series: Series, recipe: Recipe, output: Output, method: dict[str, Any]) -> list[str]:
    """All the targets at once."""
    channels, lag, outline = len(recipe.channels), recipe.max_lag, series.outline()

    def obstacle(lags: int, rows: int, fixed: int) -> str | None:
        columns = channels * lags + fixed
        if columns > F_MOST_COLUMNS:
            return (
                f"it has {columns:,} coefficients per target, and the limit is {F_MOST_COLUMNS:,}"
            )
        if rows < columns + SPARE_ROWS:
            return f"its {columns:,} coefficients per target need more than {rows:,} usable rows"
        return None

    def prepare(series: Series, history: int) -> Sample:
        most = F_MOST_CELLS // (channels * (history + 1))
        return take(series, recipe, history, most, F_NUISANCE_LEVEL, linear=True)

    if why := obstacle(lag, outline.rows(lag), 1):
        return [_too_few(why, recipe.how_to_shrink())]
    sample = prepare(series, lag)
    extra = f_test.has_unit_root(sample, lag)
    if extra and outline.rows(lag + extra) >= FEWEST_ROWS:
        sample = prepare(series, lag + extra)
    rows = min(len(sample.rows), outline.rows(lag + extra))
    if why := obstacle(lag + extra, rows if rows >= FEWEST_ROWS else 0, sample.nuisance.size):
        return [_too_few(why, recipe.how_to_shrink())]
    robust = f_test.errors_are_uneven(sample, lag)
    output["p_values"], strengths = f_test.test(sample, recipe.lags, lag + extra, robust)
    method |= described("F", sample) | {"hc3": robust, "extra_lag": extra}
    backwards = prepare(reversed_in_time(series), lag + extra)
    if not obstacle(lag + extra, len(backwards.rows), backwards.nuisance.size):
        output["reversal"] = _passes(
            strengths, f_test.test(backwards, recipe.lags, lag + extra, robust)[1]
        )
    notes = _sample_notes(sample)
    if extra:
        notes.append(
            f"The series may have a unit root, so the test conditions on lag {lag + 1} too "
            "(Toda-Yamamoto)."
        )
    if robust:
        notes.append("The noise has heavy tails or changing variance, so the test is robust (HC3).")
    return notes


def _passes(forwards: Array, backwards: Array) -> Array:
    """1 where an edge is clearly weaker in reversed time. Mixing looks the same both ways."""
    return np.where(np.isnan(backwards), np.nan, forwards - backwards > REVERSAL_MARGIN)


def _too_few(why: str, advice: str) -> str:
    return f"The data are too few for the test: {why}. {advice}"


def _sample_notes(sample: Sample) -> list[str]:
    notes = []
    if names := list(dict.fromkeys(sample.nuisance.names)):
        notes.append(f"The test allows for {', '.join(names)}.")
        notes[-1] += " An effect that the clock alone explains is not called."
    if sample.stride > 1:
        notes.append(f"The test used one row in {sample.stride}: {len(sample.rows):,} of them.")
    return notes
