"""The table of the edges that differ, between states or over subjects."""

from collections.abc import Iterator

from gccore.report.exports.effects import Row
from gccore.report.words.direction import direction
from gccore.results.result import Result


def table(result: Result) -> Iterator[Row]:
    """Those that are called, surest first."""
    keys = ["source", "target", "band"]
    if result.contrasts:
        keys += ["contrast", *["start", "stop"] * bool(result.graph.windows)]
        keys += ["measure", "effect", "effect_low", "effect_high", "n_subjects"]
    keys += ["p_value", "q_value"]
    yield [*keys, "direction"]
    for it in result.differences or ():
        yield [*map(it.get, keys), direction(result, it)]
