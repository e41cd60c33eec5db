"""In which direction an edge differs, between states or over subjects, in words."""

from itertools import combinations
from typing import Any

import numpy as np

from gccore.base.text import with_and
from gccore.linear.intervals import unequal
from gccore.report.words.lags import spell_lag
from gccore.results.graph import Graph
from gccore.results.measures import VARIANCE
from gccore.results.result import Result

CLEAR_P = 0.01  # that a state has an effect, or that two strengths differ
CLEARLY_STRONGER = 1.5  # times; with less, the test may have seen a change of shape or timing
ESTIMATE = ("strengths", "strength_biases", "strength_errors")


def direction(result: Result, difference: dict[str, Any]) -> str:
    return _worded(result, difference)[1]


def as_a_predicate(result: Result, difference: dict[str, Any]) -> str:
    """The same, to follow the pair's name in a sentence."""
    return "".join(_worded(result, difference))


def _worded(result: Result, difference: dict[str, Any]) -> tuple[str, str]:
    """The verb that the words need, if they have none, and the words.

    A study's differences have their own. That of states follows from the states' graphs.
    Nothing here depends on the rate, so a difference reads the same at every rate that calls it.
    """
    if "direction" in difference:
        verb = "differs: " if difference["kind"] == "interaction" else "is "
        return verb * (difference["change"] is not None), difference["direction"]
    pair = tuple(result.channels.index(difference[end]) for end in ("target", "source"))
    fitted = [state for state in result.graph.states or () if state.fitted]
    compared = [state for state in fitted if state.name not in (result.not_compared or ())]
    states = {  # a stored result may have compared states by band alone, and call them not compared
        str(state.name): _measures_at(state, pair, difference.get("band"))
        for state in compared or fitted
    }
    signs, lags, ways = (_where_clear(states, name) for name in ("signs", "lags", "acts_on"))
    if (alone := [it for it in ways if ways[it] == VARIANCE]) and len(alone) < len(ways):
        others = with_and([it for it in ways if it not in alone])
        return "", f"acts on the mean in {others}, and only on the variance in {with_and(alone)}"
    if len({*signs.values()}) > 1:
        up, down = (with_and([it for it in signs if signs[it] == sign]) for sign in (1, -1))
        return "", f"changes sign: positive in {up}, negative in {down}"
    sizes, p_value = _surest_apart(states)
    (weaker, less), (stronger, more) = sorted(sizes.items(), key=lambda it: it[1])
    by_size = "is ", f"stronger in {stronger} than in {weaker}"
    if more > CLEARLY_STRONGER * less:
        return by_size
    if len({*lags.values()}) > 1:
        late = [f"{spell_lag(result, lag)} in {name}" for name, lag in lags.items()]
        return "", f"acts at a lag of {with_and(late)}"
    if p_value <= CLEAR_P or difference.get("band"):
        return by_size
    return "", "differs in form, at much the same strength"


def _measures_at(state: Graph, pair: tuple[int, ...], band: str | None) -> dict[str, float]:
    """Those that the state has of the pair, in that band or else over all frequencies."""
    by_band = {None: state.measures} | {it.name: it.measures for it in state.bands or ()}
    measures = by_band.get(band, {})
    names = ("scores", "signs", "lags", "acts_on", "p_values", "probabilities", *ESTIMATE)
    found = {name: float(measures[name][pair]) for name in names if name in measures}
    return {name: value for name, value in found.items() if np.isfinite(value)}


def _where_clear(states: dict[str, dict[str, float]], measure: str) -> dict[str, float]:
    """In the states that clearly have the effect, since elsewhere a sign or a lag may be chance."""
    return {
        name: ours[measure]
        for name, ours in states.items()
        if measure in ours
        and (ours.get("p_values", 1) <= CLEAR_P or ours.get("probabilities", 0) > 0.5)
    }


def _surest_apart(states: dict[str, dict[str, float]]) -> tuple[dict[str, float], float]:
    """The two states whose strengths differ most surely: those less their biases, and the p-value.

    The largest strength would not do, since a short state's is often large by chance. Where there
    are no strengths, they are the states with the least and the greatest score.
    """
    known = {
        name: [ours[key] for key in ESTIMATE]
        for name, ours in states.items()
        if ours.keys() >= {*ESTIMATE}
    }
    if len(known) < 2:
        ordered = sorted(states, key=lambda name: states[name].get("scores", 0))
        return {name: states[name].get("scores", 0) for name in (ordered[0], ordered[-1])}, 1.0
    twos = [*combinations(known, 2)]
    p_values = unequal(*np.array([[known[name] for name in two] for two in twos]).T)
    surest = twos[int(p_values.argmin())]
    return {name: max(known[name][0] - known[name][1], 0) for name in surest}, p_values.min()
