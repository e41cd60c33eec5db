"""Sentences on one graph: its edges, its predictors and its leaders, or why it has none."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from gccore.base.arrays import Array
from gccore.base.text import counted, with_and
from gccore.report.selection import rate_in_words, rate_of
from gccore.report.words import acting
from gccore.report.words.lags import lag_of, spell_lag
from gccore.results.flows import Flows
from gccore.results.graph import Edge, Graph
from gccore.results.measures import USUAL_RATE
from gccore.results.result import Result

MOST_NAMED = 3
WORTH_NAMING, NEAR_Q = 0.6, 0.5  # a probability or a q-value short of these says nothing
LIKELY_WAY = 0.8  # the probability from which a link is said to have a direction


class Finding(NamedTuple):
    q_value: float  # the least of those that it rests on
    sentence: str


def findings(result: Result, graph: Graph) -> list[str]:
    """What is called. An edge is the strongest claim, and the rest follow by how sure they are."""
    others = sorted([*_links(graph), *_predictors(result, graph), *leaders(result, graph)])
    edges = [*_edges(result, graph), *acting.sentence(result, graph)]
    return [*edges, *(finding.sentence for finding in others)]


def absences(result: Result, graph: Graph) -> Iterator[str]:
    """What is not called, with the nearest miss. Those that say the most come first."""
    is_direct, has_edges = "probabilities" in graph.measures, graph.adjacency().any()
    at = rate_in_words(result)
    likeliest = islice(graph.ranked(graph.likely_pairs()), 1) if is_direct else ()
    likely = [it for it in likeliest if it["probability"] >= WORTH_NAMING]
    linked = [{*it["channels"]} for it in graph.links or ()][:1]  # the answer has named this one
    if likely and not has_edges and {likely[0]["source"], likely[0]["target"]} not in linked:
        best, at = likely[0], "that rate"
        yield (
            f"No direct edge is sure at {rate_in_words(result)}, but {arrow(best)} is likely, "
            f"with a probability of {chance(best['probability'])}."
        )
    if not graph.predictors and (is_direct or not has_edges):
        yield from _no_predictor(result, graph, at)
    if is_direct and not (likely or has_edges):
        said = not graph.predictors and np.isfinite(graph.predictor_q_values).any()
        at = "that rate" if said and not failing_reversal(result, graph).any() else at
        yield f"No direct edge is called at {at}{_lags_tried(result, graph)}."
    if graph.flows and not graph.flows.leading(result.settings["fdr"]).any():
        yield "No channel clearly leads the others."
    if graph.fitted and not has_edges:
        yield from (
            f"The largest flow is {arrow(edge)}, which may be chance."
            for edge in islice(graph.strongest(), 1)
            if edge["score"]
        )


def leaders(result: Result, graph: Graph, where: str = "") -> Iterator[Finding]:
    if not (flows := graph.flows) or not (called := leading(result, flows)):
        return
    first, names = called[0], [graph.channels[at] for at in called]
    who = f"{names[0]} leads{where}: it"
    if len(names) > 1:
        who = f"{some(names, 'channel')} lead{where}: {names[0]}"
    sends = f"sends {flows.net[first]:.2g} nats more than it receives ({q(flows.q_values[first])})"
    largest = int(np.nanargmax(flows.net))
    is_held = graph.is_guarded and flows.large(result.settings["fdr"])[largest]
    why = "does not pass time reversal" if is_held else "could be chance"
    doubt = f", while the larger net flow of {graph.channels[largest]} {why}"
    yield Finding(flows.q_values[called].min(), f"{who} {sends}{doubt * (largest != first)}.")


def leading(result: Result, flows: Flows) -> list[int]:
    """The places of the leaders, by falling net flow."""
    called = np.flatnonzero(flows.leading(result.settings["fdr"]))
    return [*map(int, called[np.argsort(-flows.net[called])])]


def failing_reversal(result: Result, graph: Graph) -> Array:
    """(target, source): where there is no predictor, the pairs that only time reversal stops.

    If some pair would pass at the usual rate, then it is the rate that is in the way.
    """
    if not graph.is_guarded or (graph.predictor_q_values <= USUAL_RATE).any():
        return np.zeros_like(graph.adjacency())
    return graph.helping_pairs(rate_of(result))


def reach(result: Result, graph: Graph) -> int:
    """The longest lag at which an edge was looked for."""
    return int(max(result.settings["max_lag"], (graph.method and graph.method.horizon) or 0))


def lags_were_given(result: Result) -> bool:
    return bool({"max_lag", "lags", "max_delay"} & result.provenance.get("given", {}).keys())


def arrow(edge: Edge) -> str:
    return f"{edge['source']} → {edge['target']}"


def q(value: float) -> str:
    return f"q = {value:.2g}" if value >= 1e-3 else "q < 0.001"


def chance(probability: float) -> str:
    return f"{probability:.2f}" if probability < 0.995 else "over 0.99"


def some(names: Sequence[str], noun: str) -> str:
    """The first few, and how many more there are."""
    rest = len(names) - MOST_NAMED
    return with_and([*names[:MOST_NAMED], *[counted(rest, f"more {noun}")] * (rest > 0)])


def _edges(result: Result, graph: Graph) -> Iterator[str]:
    if not graph.adjacency().any():
        return
    kinds = "an edge by the Granger test", "edges by the Granger test"
    if (threshold := result.settings.get("threshold")) is not None:
        rule = f"at a threshold of {threshold:g}, which has no error rate"
        kinds = f"an edge {rule}", f"edges {rule}"
    elif "probabilities" in graph.measures:
        kinds = "a direct edge", "direct edges"
    yield _are(result, graph, graph.adjacency(), *kinds)


def _predictors(result: Result, graph: Graph) -> Iterator[Finding]:
    if (pairs := graph.predictor_pairs()).any():
        one, several = "a predictor: it helps a forecast", "predictors: they help a forecast"
        # A pair that is linked is known to be direct, and only its direction is open.
        linked = ([*map(graph.channels.index, it["channels"])] for it in graph.links or ())
        if not any(pairs[ends, ends[::-1]].any() for ends in linked):
            one += ", but is not known to be direct"
            several += ", but are not known to be direct"
        sentence = _are(result, graph, pairs, one, several)
        yield Finding(graph.predictor_q_values[pairs].min(), sentence)


def _links(graph: Graph) -> Iterator[Finding]:
    if links := graph.links:
        others = f", like {counted(len(links) - 1, 'more pair')}"
        first, second = names = links[0]["channels"]
        places = [*map(graph.channels.index, names)]
        back, forth = graph.measures["probabilities"][places, places[::-1]]
        way = "in a direction that the data do not settle"
        if max(back, forth) >= LIKELY_WAY > min(back, forth):
            pair = f"{first} → {second}" if forth > back else f"{second} → {first}"
            way = f"probably as {pair} ({chance(max(back, forth))})"
        linked = f"{first} and {second} are linked directly, {way}{others * (len(links) > 1)}."
        yield Finding(links[0]["q_value"], linked)


def _are(result: Result, graph: Graph, among: Array, one: str, several: str) -> str:
    """That those pairs are of a kind. The strongest are named, with their lags."""
    count = int(among.sum())
    lags = {arrow(it): lag_of(result, it) for it in islice(graph.strongest(among), MOST_NAMED)}
    named = with_and([pair + f" (lag {lag})" * bool(lag) for pair, lag in lags.items()])
    if count == 1:
        return f"{named} is {one}."
    if len(same := {*lags.values()}) == 1 and all(same):
        named = f"{with_and([*lags])}, each at a lag of {same.pop()},"
    return f"{named} are {f'the strongest of {count:,} ' * (count > MOST_NAMED)}{several}."


def _no_predictor(result: Result, graph: Graph, at: str) -> Iterator[str]:
    """`at` is how the rate is named."""
    is_direct, has_edges = "probabilities" in graph.measures, graph.adjacency().any()
    q_values, others = graph.predictor_q_values, ~graph.adjacency()
    if not np.isfinite(q_values).any():
        if has_edges:
            return
        tested = "p_values" in graph.measures  # as in a stored result, which has no predictors
        if not tested:
            yield "No pair's forecast could be tested; the notes say why."
        elif not is_direct:
            yield f"No edge is called at {rate_in_words(result)}."
        return
    helping, least = failing_reversal(result, graph), float(np.nanmin(q_values))
    if helping.any():
        named = with_and([*map(arrow, islice(graph.strongest(helping), MOST_NAMED))])
        count = int(helping.sum())
        pairs = counted(count, "more pair" if has_edges else "pair")
        yield (
            f"Time reversal holds back {pairs}, {'led by ' * (count > MOST_NAMED)}{named}: "
            f"{'it' if count == 1 else 'each'} helps a forecast, but not clearly more than with "
            "time running backwards, so something that the channels share could be the cause."
        )
        return
    p_values = np.where(np.isfinite(q_values), graph.measures["predictor_p_values"], np.inf)
    target, source = np.unravel_index(p_values.argmin(), p_values.shape)
    untested = np.isfinite(q_values).sum() < others.sum() - len(others)
    which = "other " * bool(has_edges) + "pair" + " that could be tested" * bool(untested)
    nearest = f"; the nearest is {graph.channels[source]} → {graph.channels[target]}"
    nearest += f" (q = {least:.2g})"
    # A lag that the fit chose is where the forecasts stopped gaining, and not how far it looked.
    lags = _lags_tried(result, graph) * (lags_were_given(result) and not is_direct)
    yield (
        f"No {which} clearly helps a forecast{' over all frequencies' * bool(graph.bands)} at "
        f"{at}{lags}{nearest * (not has_edges and least <= NEAR_Q)}."
    )


def _lags_tried(result: Result, graph: Graph) -> str:
    longest, lags = result.settings["max_lag"], result.settings.get("lags")
    if lags and len(lags) < longest:
        return ", at the lags that were asked for"
    return f", looking back {spell_lag(result, reach(result, graph))}"
