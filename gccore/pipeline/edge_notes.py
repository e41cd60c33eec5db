"""What the classifier and the tests met in a graph's data. None of it depends on the rate."""

from collections.abc import Iterator, Sequence
from typing import Any

from gccore.base.arrays import Array
from gccore.pipeline.classifying import JudgedEdges, target_ranges
from gccore.results.notes import Note
from gccore.settings.recipe import Recipe

LIKELY = 0.75  # a trouble is named from this probability on


def on_the_judgement(judged: JudgedEdges, recipe: Recipe) -> Iterator[Note]:
    seen = [name for name, chance in judged.conditions.items() if chance >= LIKELY]
    if seen := [name for name in seen if not (name == "unmixing" and recipe.components)]:
        yield Note.of("troubles", troubles=seen)
    if len(target_ranges(recipe)) > 1:
        yield Note.of("screened")


def on_the_clock(removed: Sequence[dict[str, Any]]) -> Iterator[Note]:
    """The terms are listed as a graph's `removed` has them."""
    if removed:
        terms = [it["kind"] for it in removed if "period" not in it]
        periods = [it["period"] for it in removed if "period" in it]
        yield Note.of("clock", terms=terms, periods=periods)


def on_holes(filled: int, names: Sequence[str], rows: Array) -> Note:
    """rows is (target,): those on which each was tested."""
    fewest = int(rows.argmin())
    return Note.of("holes", filled=filled, channels=[names[fewest]], rows=int(rows[fewest]))
