"""The edges that differ, between states or over subjects, each with its direction in words."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gccore.base.text import with_and
from gccore.output.exports.effects import Row
from gccore.results.result import Result

CLEARLY_STRONGER = 1.5  # times; with less, the test saw a change in the effect's shape or timing


def direction(result: Result, difference: dict[str, Any]) -> str:
    """A study's differences have their own. That of states follows from the states' graphs."""
    if "direction" in difference:
        return str(difference["direction"])
    pair = tuple(result.channels.index(difference[end]) for end in ("target", "source"))

    def in_each_state(name: str) -> dict[str, float]:
        """Where the edge is called, since elsewhere a sign or a lag may be chance."""
        return {
            str(state.name): value
            for state in result.graph.states or ()
            if name in state.measures and not difference.get("band") and state.called is not None
            if state.called[pair] and np.isfinite(value := state.measures[name][pair])
        }

    signs, lags = in_each_state("signs"), in_each_state("lags")
    if len({*signs.values()}) > 1:
        up, down = (with_and([it for it in signs if signs[it] == sign]) for sign in (1, -1))
        return f"changes sign: positive in {up}, negative in {down}"
    sizes = difference.get("strengths", {})
    sizes = sizes if len(sizes) > 1 else difference["scores"]
    weakest, *_, strongest = sorted(sizes, key=sizes.get) if len(sizes) > 1 else ("", "")
    if strongest and sizes[strongest] > CLEARLY_STRONGER * sizes[weakest]:
        return f"stronger in {strongest} than in {weakest}"
    if len({*lags.values()}) > 1:
        return "acts " + with_and([f"at lag {lag:g} in {name}" for name, lag in lags.items()])
    if strongest and difference.get("band"):
        return f"stronger in {strongest} than in {weakest}"
    return "differs in form, at much the same strength"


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
