"""Answering a study's questions for every pair, in every band and window, under one error rate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gccore.base.arrays import Array, as_lists
from gccore.granger.study.aspects import Aspect
from gccore.granger.study.testing import Joined, difference, weighted_q_values
from gccore.pipeline.study.measurements import Measurements
from gccore.pipeline.study.questions import Question
from gccore.results.graph import Window
from gccore.results.result import LOOSEST_RATE

CLEAR_P = 1e-3
CLEAR_SIGN = 0.25  # of the larger side; a smaller effect of the other sign is taken as none


@dataclass(frozen=True, eq=False)
class Answer:
    """To one question, in one band of one window."""

    question: Question
    found: Measurements
    window: Window | None
    band: int | None
    aspects: Sequence[Aspect]
    joined: Joined
    leading: Array  # (target, source): the place among `aspects` of the one that is reported
    effects: Array  # (4, target, source): its effect, the ends of the interval, and its subjects

    def place(self) -> dict[str, Any]:
        bands = self.found.recipe.bands
        place: dict[str, Any] = {"contrast": self.question.name, "kind": self.question.kind}
        place["trait"] = self.question.trait
        place["band"] = bands[self.band][0] if bands and self.band is not None else None
        if self.window:
            place |= {"start": self.window.start, "stop": self.window.stop}
        return place


def answers(
    asked: Sequence[Question], found: Measurements, window: Window | None
) -> Iterator[Answer]:
    """The effect given is that on the coupling, unless another aspect alone shows a difference.

    A block's is always that on its strength, since its channels' couplings are many.
    """
    for band in (None, *range(len(found.recipe.bands or ()))):
        ours = [*(found.signed if band is None else ()), found.comparable_strength(band)]
        for question in asked:
            tests, both = found.tested(ours, partial(difference, contrast=question.contrast))
            leading = np.full_like(both.leading, len(ours) - 1)
            if not found.recipe.blocks:
                other = (both.p_values <= found.recipe.fdr) & ~(tests[0].p_values <= CLEAR_P)
                leading = np.where(other | np.isnan(tests[0].p_values), both.leading, 0)
            effects = np.full((4, *leading.shape), np.nan)
            for at in np.unique(leading):
                estimates = tests[at].estimates
                values = [estimates.effects, *estimates.interval(), estimates.subjects]
                effects = np.where(leading == at, values, effects)
            yield Answer(question, found, window, band, ours, both, leading, effects)


def report(
    all_answers: Sequence[Answer], fdr: float
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The result's `contrasts`, and the pairs that may differ. The answers are one family."""
    q_values = weighted_q_values(
        np.array([answer.joined.p_values for answer in all_answers]),
        np.array([answer.joined.weights for answer in all_answers]),
    )
    contrasts: list[dict[str, Any]] = []
    differences: list[dict[str, Any]] = []
    for answer, ours in zip(all_answers, q_values, strict=True):
        if not np.isfinite(ours).any():
            continue
        names = np.array([aspect.name for aspect in answer.aspects], dtype=object)[answer.leading]
        names[np.isnan(ours)] = None
        *effects, counts = np.where(np.isnan(ours), np.nan, answer.effects)
        matrices = {"p_values": answer.joined.p_values, "q_values": ours}
        matrices |= zip(("effects", "effects_low", "effects_high"), effects, strict=True)
        contrasts.append(
            answer.place()
            | {"n_subjects": answer.question.subjects, "sides": [*answer.question.sides]}
            | {"subject_counts": as_lists(counts, int), "measures": names.tolist()}
            | {key: as_lists(matrix) for key, matrix in matrices.items()}
        )
        differences += _differences(answer, ours, max(fdr, LOOSEST_RATE))
    return contrasts, differences


def _differences(answer: Answer, q_values: Array, fdr: float) -> Iterator[dict[str, Any]]:
    if not (q_values <= fdr).any():
        return
    recipe, sides = answer.found.recipe, answer.question.sides
    scores = side_means(answer.found.array("scores"), sides)
    by_aspect = [side_means(aspect.values, sides) for aspect in answer.aspects]
    for pair in map(tuple, np.argwhere(q_values <= fdr)):
        aspect, means = answer.aspects[answer.leading[pair]], by_aspect[answer.leading[pair]]
        effect, low, high, count = as_lists(answer.effects[:, pair[0], pair[1]])
        of_sides = [it[pair] for it in means.values()]
        change, words = _change(answer.question, aspect, effect or 0, of_sides)
        yield {
            "source": recipe.names[pair[1]],
            "target": recipe.names[pair[0]],
            **answer.place(),
            "direction": words,
            "change": change,
            "measure": aspect.name,
            "lag": None if aspect.lags is None else recipe.lags[aspect.lags[pair]],
            "effect": effect,
            "effect_low": low,
            "effect_high": high,
            "n_subjects": count and int(count),
            "scores": _at(scores, pair),
            "strengths": {name: max(it, 0) for name, it in _at(by_aspect[-1], pair).items()},
            "p_value": float(answer.joined.p_values[pair]),
            "q_value": float(q_values[pair]),
        }


def side_means(values: Array, sides: dict[str, Array]) -> dict[str, Array]:
    """Each side's mean, from (subject, condition, ...)."""
    masked = np.ma.masked_invalid(values)
    return {name: np.ma.filled(masked[cells].mean(axis=0), np.nan) for name, cells in sides.items()}


def _at(means: dict[str, Array], pair: tuple[int, ...]) -> dict[str, float]:
    return {name: float(ours[pair]) for name, ours in means.items() if np.isfinite(ours[pair])}


def _change(
    question: Question, aspect: Aspect, effect: float, means: list[float]
) -> tuple[int | None, str]:
    """1 if it grows, -1 if it shrinks and None if it changes sign; and that in words.

    means are the sides'. A negative coupling is stronger where it is lower.
    """
    if question.kind == "interaction":
        (first, where), word = question.words, "higher" if effect > 0 else "lower"
        return 1 if effect > 0 else -1, f"{first} in {aspect.name} is {word} {where}"
    names, sizes = [*question.sides], np.abs(means)
    if aspect.signed and means[0] * means[1] < 0 and sizes.min() > CLEAR_SIGN * sizes.max():
        positive, negative = names if means[0] > 0 else names[::-1]
        word = "with" if question.kind == "slope" else "in"
        return None, f"changes sign: positive {word} {positive}, negative {word} {negative}"
    grows = effect * (np.sign(means[int(np.argmax(sizes))]) if aspect.signed else 1) > 0
    if question.kind == "slope":
        return 1 if grows else -1, f"{'stronger' if grows else 'weaker'} with {names[1]}"
    weaker, stronger = names if grows else names[::-1]
    return 1 if grows else -1, f"stronger in {stronger} than in {weaker}"
