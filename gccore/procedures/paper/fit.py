"""Which parts come next in a fit.

lag -> search, test -> own_past, final      a model of the paper
lag -> bayes -> test, search                auto
"""

from dataclasses import replace

import numpy as np

from gccore.data.series import Array
from gccore.procedures.training.search import choose_point
from gccore.runtime.parts import Finished, Part, Task, cut, member_parts, outputs
from gccore.settings.recipe import Recipe

TEST_SHARE, BAYES_SHARE = 0.2, 0.1  # of the progress
TEST_PART_CELLS = 1e8  # targets × rows × inputs: a few seconds
FEWEST_TEST_TARGETS = 10  # each part prepares the rows anew
SURE = 1e-4  # a source with this p-value is a candidate, whatever the regression makes of it


def next_parts(recipe: Recipe, rows: int, finished: Finished) -> list[Part]:
    done = {part.task for part, _ in finished}
    if recipe.spec.network == "auto":
        # The test shares the cores better with the networks, but screening needs it first.
        early = recipe.sources < len(recipe.channels)
        if "bayes" not in done:
            return _bayes_parts(recipe) + _test_parts(recipe, rows) * early
        if "search" not in done:
            return _test_parts(recipe, rows) * (not early) + _neural_parts(recipe, rows, finished)
        return []
    # The paper reads its scores off the search.
    later: list[Task] = ["own_past"] if recipe.paper else ["own_past", "final"]
    point_share = (1 - TEST_SHARE) / (len(recipe.grid) + len(later))
    if "search" not in done:
        search = member_parts("search", recipe, rows, point_share * len(recipe.grid))
        return search + _test_parts(recipe, rows)
    point = choose_point(finished, len(recipe.channels))
    return [
        part
        for task in later
        if task not in done
        for part in member_parts(task, recipe, rows, point_share, point)
    ]


def _test_parts(recipe: Recipe, rows: int) -> list[Part]:
    channels = most = len(recipe.channels)
    if recipe.spec.network != "linear":
        cells = min(rows, 20_000) * channels * recipe.max_lag
        most = max(FEWEST_TEST_TARGETS, int(TEST_PART_CELLS / 4 / cells))
    return [
        Part("test", TEST_SHARE * (stop - start) / channels, start=start, stop=stop)
        for start, stop in cut(0, channels, most)
    ]


def _bayes_parts(recipe: Recipe) -> list[Part]:
    """One for each fold, and a last for all the rows."""
    return [
        Part("bayes", BAYES_SHARE / (recipe.folds + 1), fold) for fold in range(recipe.folds + 1)
    ]


def _neural_parts(recipe: Recipe, rows: int, finished: Finished) -> list[Part]:
    """Each fold's regression sets the scale of the penalty, and screens the sources."""
    channels, by_fold = len(recipe.channels), outputs(finished, "bayes")
    candidates = None
    if recipe.sources < channels:
        p_values = np.concatenate([output["p_values"] for output in outputs(finished, "test")])
        candidates = [_screen(recipe, output["scores"], p_values) for output in by_fold]
    parts = []
    for part in member_parts("search", recipe, rows, 1 - TEST_SHARE - BAYES_SHARE):
        fold, targets = part.restart % recipe.folds, np.arange(part.start, part.stop) % channels
        scales = np.sqrt(by_fold[fold]["noise"][targets]).tolist()
        sources = candidates and candidates[fold][targets].tolist()
        parts.append(replace(part, scales=scales, sources=sources or None))
    return parts


def _screen(recipe: Recipe, scores: Array, p_values: Array) -> Array:
    """(target, candidate): its own past, the edges known or tested to exist, then the strongest."""
    targets = np.arange(len(scores))
    known = np.eye(len(scores), dtype=bool) | (recipe.priors.penalty_weights(targets) == 0)
    return np.lexsort((-scores, ~(p_values < SURE), ~known))[:, : recipe.sources]
