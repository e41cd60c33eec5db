"""Each kind of sentence that an answer may hold, and how to check it against the result's JSON."""

import re

import numpy as np
import pytest
from scipy import stats

PAIR = r"(?P<source>\w+) → (?P<target>\w+)"
Q = r"\(q (?P<q>[=<] [\d.e-]+)\)"
RATE = r"at (?:that rate|a false discovery rate of (?P<rate>[\d.e-]+\d))"
LAGS = r"(?:, looking back (?P<reach>[\d.]+ \w+)|, at the lags that were asked for)?"
WHERE = r"in (?:(?P<held>\d+) of (?P<all>\d+) windows?, .*?|(?P<names>\w+(?: and \w+)?))"
MORE = r"(?:; there (?:is|are) (?P<more>\d+) more \w+)?"
PLACE = r"(?: in the (?P<band>\w+) band)?(?: at samples (?P<start>\d+) to \d+)?"
SECONDS = {"ms": 1e-3, "s": 1}
CLAIMS = {}


def claim(pattern):
    return lambda check: CLAIMS.setdefault(re.compile(pattern + r"\."), check)


def check_answer(stored, graph):
    """A sentence of no known kind fails, so a new one must bring its check."""
    answer, fdr = graph["answer"], stored["settings"]["fdr"]
    if scope := re.match(r"(Over|In these) (\d+) subjects(?: only, pooled)?: ", answer):
        assert int(scope[2]) == len(stored["subjects"])
        assert (scope[1] == "Over") == (stored["study"]["holds_for"] == "the population")
        answer = answer[scope.end() :]
    sentences = re.split(r"(?<=\.) ", answer)
    assert 2 <= len(sentences) <= 3 and "(s)" not in answer and "state" not in answer
    for sentence in sentences:
        matches = [(it.fullmatch(sentence), check) for it, check in CLAIMS.items()]
        said, check = next(((it, check) for it, check in matches if it), (None, None))
        assert said, f"No check knows {sentence!r}"
        assert float(said.groupdict().get("rate") or fdr) == fdr
        check(said, graph, stored)
    return sentences


def parts(graph):
    """The graphs that call edges, grouped by window."""
    return [it.get("states") or [it] for it in graph.get("windows") or [graph]]


def leaves(graph):
    return [it for group in parts(graph) for it in group]


def pairs(rows):
    return [(row["source"], row["target"]) for row in rows]


def pair(said):
    return said["source"], said["target"]


def value(stored, graph, key, source, target):
    return graph[key][stored["channels"].index(target)][stored["channels"].index(source)]


def leaders(holder, stored):
    rows, fdr = holder["leaders"] or [], stored["settings"]["fdr"]
    return [it for it in rows if (it["net"] or 0) > 0 and it["q_value"] <= fdr]


def is_q(said, number):
    sign, shown = said["q"].split()
    return number < float(shown) if sign == "<" else number == pytest.approx(float(shown), rel=0.06)


def is_at(said, row):
    return said["band"] == row.get("band") and int(said["start"] or 0) == row.get("start", 0)


def in_samples(text, stored):
    *numbers, unit = text.replace(" to ", " ").split()
    step = stored["provenance"]["step"] or {"size": 1, "unit": "sample"}
    assert step["unit"] == ("second" if unit in SECONDS else unit.removesuffix("s"))
    return [round(float(it) * SECONDS.get(unit, 1) / step["size"]) for it in numbers]


def check_kind(kind, graph, stored):
    assert ("threshold" in kind) == (stored["settings"]["threshold"] is not None)
    if "threshold" not in kind:
        assert ("direct" in kind) == (graph["probabilities"] is not None)


@claim(
    r"(?P<named>.+?) (?:is an?|are)(?: the strongest of (?P<count>\d+))? (?P<kind>direct edges?"
    r"|edges? by the Granger test|edges? at a threshold of [\d.]+, which has no error rate"
    r"|predictors?: \w+ helps? a forecast(?:, but \w+ not known to be direct)?)"
)
def these_are(said, graph, stored):
    are_predictors = said["kind"].startswith("predictor")
    rows = graph["predictors" if are_predictors else "edges"]
    named = re.findall(r"(\w+) → (\w+)(?: \(lag ([^)]+)\))?", said["named"])
    assert [it[:2] for it in named] == pairs(rows)[:3]
    assert int(said["count"] or len(named)) == len(rows)
    shared = re.search(r"each at a lag of (.+),", said["named"])
    for (*_, lag), row in zip(named, rows, strict=False):
        if lags := in_samples(shared[1] if shared else lag, stored) if shared or lag else None:
            assert lags[0] <= row["lag"] <= lags[-1]
        assert bool(lags) == (row["lag"] is not None)
    if are_predictors:
        assert max(row["q_value"] for row in rows) <= stored["settings"]["fdr"]
        assert not {*pairs(rows)} & {*pairs(graph["edges"])}
        linked = [{*it["channels"]} for it in graph["links"] or ()]
        assert ("not known" in said["kind"]) == all({*it} not in linked for it in pairs(rows))
    else:
        check_kind(said["kind"], graph, stored)


@claim(
    rf"{PAIR} (?:(?P<what>grows|weakens|reverses|turns from (?P<before>\w+) to (?P<after>\w+)"
    r"|changes (?P<of>sign|strength) (?P<count>\d+) times, first) near sample (?P<sample>\d+)"
    r"(?:, and )?)?(?:(?P<also>acts only|also acts) on the variance(?:, which (?P<way>rises|falls) "
    r"with the (?P<by>size|value)(?: of the swings)? of (?P=source))?)?"
    r"(?:; (?P<more>\d+) more edges? acts? on a variance or changes?)?"
)
def an_edge_is_not_plain(said, graph, stored):
    first, *others = (it for it in graph["edges"] if it["acts_on"] not in (None, "mean"))
    assert pairs([first]) == [pair(said)] and len(others) == int(said["more"] or 0)
    assert bool(said["also"]) == ("variance" in first["acts_on"])
    assert (said["also"] == "acts only") == (first["acts_on"] == "variance")
    assert {"rises": 1, "falls": -1}.get(said["way"]) == first["variance_sign"]
    assert said["by"] in (None, first["variance_follows"])
    changes = [it for it in graph["changes"] if pairs([it]) == [pair(said)]]
    assert bool(said["what"]) == bool(changes) == ("changing" in first["acts_on"])
    for change in changes[:1]:
        assert (len(changes), change["sample"]) == (int(said["count"] or 1), int(said["sample"]))
        before, after = change["weight_before"], change["weight_after"]
        if said["what"] in ("grows", "weakens"):
            assert (abs(after) > abs(before)) == (said["what"] == "grows")
        elif said["of"] != "strength":
            assert before * after < 0 and first["sign"] is None
            assert said["after"] in (None, "positive" if after > 0 else "negative")


@claim(
    r"(?P<named>.+?) leads?(?: on average over the \w+)?: \w+ sends (?P<net>[\d.]+) nats more than "
    rf"it receives {Q}(?:, while the larger net flow of (?P<larger>\w+) (?P<why>.+))?"
)
def these_lead(said, graph, stored):
    called = leaders(graph, stored)
    named, more = re.fullmatch(r"(.+?)(?: and (\d+) more channels?)?", said["named"]).groups()
    names = re.split(", | and ", named)
    assert names == [it["channel"] for it in called[:3]]
    assert len(called) == len(names) + int(more or 0)
    assert called[0]["net"] == pytest.approx(float(said["net"]), rel=0.06)
    assert is_q(said, called[0]["q_value"])
    assert graph["leaders"][0]["channel"] == (said["larger"] or names[0])
    if "reversal" in (said["why"] or ""):
        assert graph["leaders"][0]["low"] > 0
        assert any(it.get("reversal_p_values") for it in leaves(graph))


@claim(r"No direct edge is called, as is usual where sensors mix: .+ set components=auto")
def offers_sources(said, graph, stored):
    assert not any(it["edges"] for it in leaves(graph)) and stored["sensors"] is None


@claim(r"No channel clearly leads (?:the others|over the \w+)")
def none_leads(said, graph, stored):
    assert graph["leaders"] and not leaders(graph, stored)


@claim(rf"No direct edge is sure {RATE}, but {PAIR} is likely, with a probability of (?P<p>.+)")
def one_is_likely(said, graph, stored):
    chance = value(stored, graph, "probabilities", *pair(said))
    assert not graph["edges"] and chance == np.nanmax(np.array(graph["probabilities"], float)) > 0.5
    assert chance == pytest.approx(1 if "over" in said["p"] else float(said["p"]), abs=0.006)


@claim(rf"No direct edge is called {RATE}{LAGS}")
def no_direct_edge(said, graph, stored):
    assert graph["probabilities"] is not None and not graph["edges"]
    if said["reach"]:
        assert in_samples(said["reach"], stored) == [graph["method"]["horizon"]]


@claim(
    r"No (?P<other>other )?pair(?: that could be tested)? clearly helps a forecast(?: over all "
    rf"frequencies)? {RATE}{LAGS}(?:; the nearest is {PAIR} {Q})?"
)
def no_predictor(said, graph, stored):
    assert not graph["predictors"] and bool(said["other"]) == bool(graph["edges"])
    p_values = np.array(graph["predictor_p_values"], float)
    assert np.isfinite(p_values).any()
    if said["reach"]:
        assert in_samples(said["reach"], stored) == [stored["settings"]["max_lag"]]
    if said["source"]:
        assert value(stored, graph, "predictor_p_values", *pair(said)) == np.nanmin(p_values)
        least = stats.false_discovery_control(p_values[np.isfinite(p_values)]).min()
        assert is_q(said, least) and least > stored["settings"]["fdr"]


@claim(
    r"Time reversal holds back (?P<count>\d+) (?:more )?pairs?, (?P<named>.+): \w+ helps a "
    r"forecast, but not clearly more than with time running backwards, so something that .+"
)
def reversal_stops_them(said, graph, stored):
    assert not graph["predictors"] and graph["reversal_p_values"] is not None
    p_values, fdr = np.array(graph["p_values"], float), stored["settings"]["fdr"]
    np.fill_diagonal(p_values, np.nan)
    for source, target in pairs(graph["edges"]):
        p_values[stored["channels"].index(target), stored["channels"].index(source)] = np.nan
    q_values = stats.false_discovery_control(p_values[np.isfinite(p_values)])
    assert int(said["count"]) == (q_values <= fdr).sum()
    for named in re.findall(r"(\w+) → (\w+)", said["named"]):
        assert value(stored, graph, "p_values", *named) <= fdr


@claim(r"No pair(?:'s forecast)? could be tested; the notes say why")
def nothing_was_tested(said, graph, stored):
    assert all(it["p_values"] is None for it in leaves(graph)) and stored["notes"]


@claim(rf"The largest (?:mean )?flow is {PAIR}, which may be chance")
def the_largest(said, graph, stored):
    strengths = np.array(graph["strengths"], float)
    assert value(stored, graph, "strengths", *pair(said)) == np.nanmax(strengths)
    assert not any(it["edges"] for it in leaves(graph))


@claim(r"(\w+) and (\w+) are linked directly, in a direction that the data do not settle.*")
def these_are_linked(said, graph, stored):
    assert graph["links"][0]["channels"] == [said[1], said[2]]


@claim(rf"(\w+) and (\w+) are linked directly, probably as {PAIR} \((?P<chance>[\d.]+)\).*")
def these_are_linked_in_a_likely_direction(said, graph, stored):
    these_are_linked(said, graph, stored)
    target, source = (stored["channels"].index(said[it]) for it in ("target", "source"))
    assert graph["probabilities"][target][source] == pytest.approx(float(said["chance"]), abs=0.005)


def check_where(said, graph, holds):
    if said["all"]:
        assert int(said["all"]) == len(parts(graph))
        assert int(said["held"]) == sum(any(map(holds, group)) for group in parts(graph))
    else:
        assert said["names"].split(" and ") == [it["name"] for it in leaves(graph) if holds(it)]


@claim(rf"{PAIR} is (?P<kind>a direct edge|an edge by the Granger test) {WHERE}{MORE}")
def an_edge_recurs(said, graph, stored):
    check_where(said, graph, lambda it: pair(said) in pairs(it["edges"]))
    check_kind(said["kind"], leaves(graph)[0], stored)
    every = {it for leaf in leaves(graph) for it in pairs(leaf["edges"])}
    assert len(every) >= 1 + int(said["more"] or 0)


@claim(
    r"There is an edge in (\d+) of (\d+) \w+, but none is surer than chance would give in so many"
)
def the_edges_may_be_chance(said, graph, stored):
    groups = parts(graph) if graph.get("windows") else [[it] for it in leaves(graph)]
    assert int(said[1]) == sum(any(it["edges"] for it in group) for group in groups)
    least = min(edge["q_value"] for it in leaves(graph) for edge in it["edges"])
    assert int(said[2]) == len(groups) and least * len(leaves(graph)) > stored["settings"]["fdr"]


@claim(
    rf"{PAIR} helps a forecast in the (?P<band>\w+) band(?: {Q}| {WHERE})?"
    r"(?:; the bands have (?P<more>\d+) more pairs?)?"
)
def a_band_has_a_pair(said, graph, stored):
    def edges(leaf):
        return next(it["edges"] for it in leaf["bands"] if it["name"] == said["band"])

    every = {it for leaf in leaves(graph) for band in leaf["bands"] for it in pairs(band["edges"])}
    if said["q"]:
        assert is_q(said, edges(graph)[pairs(edges(graph)).index(pair(said))]["q_value"])
    else:
        check_where(said, graph, lambda leaf: pair(said) in pairs(edges(leaf)))
    # Among windows, those that chance would give are not counted.
    assert len(every) == 1 + int(said["more"] or 0) or graph.get("windows")


@claim(rf"{PAIR} helps a forecast {WHERE}{MORE}")
def a_predictor_recurs(said, graph, stored):
    check_where(said, graph, lambda it: pair(said) in pairs(it["predictors"]))
    every = {it for leaf in leaves(graph) for it in pairs(leaf["predictors"])}
    assert len(every) >= 1 + int(said["more"] or 0)


@claim(r"\w+ leads in the .+ bands?")
def some_lead_in_bands(said, graph, stored):
    firsts = {it["name"]: leaders(it, stored)[:1] for it in graph["bands"]}
    for channel, names in re.findall(r"(\w+) leads in the (.+?) bands?[;.]", said[0]):
        assert all(firsts[it][0]["channel"] == channel for it in re.split(", | and ", names))


@claim(rf"(?P<channel>\w+) leads {WHERE}{MORE}")
def a_leader_recurs(said, graph, stored):
    check_where(
        said, graph, lambda it: said["channel"] in [x["channel"] for x in leaders(it, stored)]
    )


@claim(r"No pair clearly helps a forecast within a band")
def the_bands_are_empty(said, graph, stored):
    assert graph["bands"] and not any(it["edges"] for it in graph["bands"])


@claim(rf"No (?P<unit>window|condition) has an edge {RATE}")
def no_part_has_an_edge(said, graph, stored):
    assert graph["windows" if said["unit"] == "window" else "states"]
    assert not any(it["edges"] for it in leaves(graph))


@claim(
    rf"{PAIR}{PLACE} is stronger in (?P<high>\w+) than in (?P<low>\w+) {Q}"
    r"(?:; (?P<more>\d+) more pairs? differs?)?"
)
def a_pair_differs(said, graph, stored):
    first = stored["differences"][0]
    assert pairs([first]) == [pair(said)] and is_q(said, first["q_value"]) and is_at(said, first)
    assert first["strengths"][said["high"]] > first["strengths"][said["low"]]
    assert len({*pairs(stored["differences"])}) == 1 + int(said["more"] or 0)


@claim(
    rf"The net flow of (?P<channel>\w+){PLACE} is (?P<way>higher|lower) in "
    rf"(?P<one>\w+) than in (?P<other>\w+) {Q}"
    r"(?:; that of (?P<more>\d+) more channels? differs too)?"
)
def a_net_flow_differs(said, graph, stored):
    rows = [it for it in stored["leader_contrasts"] if it["q_value"] <= stored["settings"]["fdr"]]
    (row,) = (it for it in rows if it["channel"] == said["channel"] and is_at(said, it))
    assert (row["nets"][said["one"]] > row["nets"][said["other"]]) == (said["way"] == "higher")
    assert is_q(said, row["q_value"])
    assert len({it["channel"] for it in rows}) == 1 + int(said["more"] or 0)


@claim(rf"No pair clearly differs .+?, {RATE}(?:; the nearest is {PAIR}.* {Q})?")
def no_pair_differs(said, graph, stored):
    assert stored["differences"] == []
    if said["source"]:
        nearest = stored["uncalled_differences"][0]
        assert pairs([nearest]) == [pair(said)] and is_q(said, nearest["q_value"])


@claim(
    rf"No pair clearly differs .+?, {RATE}; the effect of {PAIR} on the variance is not compared"
)
def no_mean_differs(said, graph, stored):
    edges = [it for leaf in leaves(graph) for it in leaf["edges"] if it["variance_follows"]]
    assert stored["differences"] == [] and pair(said) in pairs(edges)


@claim(r"The conditions were not compared")
def nothing_was_compared(said, graph, stored):
    assert stored["differences"] is None
