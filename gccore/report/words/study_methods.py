"""What the methods paragraph says of the tests over a study's subjects."""

from collections.abc import Iterator

import numpy as np

from gccore.base.text import with_and
from gccore.report.selection import is_in_seconds
from gccore.results.measures import MEAN
from gccore.results.result import Result

KINDS = {
    "conditions": "paired conditions",
    "groups": "groups",
    "slope": "a regression",
    "interaction": "an interaction",
}


def named_bands(result: Result) -> str:
    unit = "Hz" if is_in_seconds(result) else "cycles per sample"
    bands = result.graph.bands or ()
    return with_and([f"{band.name} ({band.low:g} to {band.high:g} {unit})" for band in bands])


def on_subjects(result: Result) -> Iterator[str]:
    study = result.study or {}
    count, unit = len(study["subjects"]), study["unit"]
    if not result.is_of_a_population:
        yield (
            f"The samples of {count} {unit}s were pooled, so the findings hold for those "
            "recordings, and were not tested over a population."
        )
        return
    yield f"Each of {count} {unit}s was fitted alone, at the same lags, and counted once."
    if lacking := len(study["lacking"].keys() & {*study["subjects"]}):
        yield f"Of them, {lacking} lacked some channel, and counted only for the other pairs."
    if study["left_out"]:
        yield f"Left out, as unusable: {with_and([*study['left_out']])}."


def on_the_population(result: Result) -> Iterator[str]:
    used, graphs = result.settings, [graph for _, graph in result.graphs()]
    yield (
        "Each pair had three effects in each subject: its least-squares coupling, its curvature "
        "where the samples allowed, and its strength, which is Geweke's conditional measure in "
        "nats (Barnett and Seth, 2015) less its bias. The lags were reduced to their main profiles "
        "over all the recordings (Läuter, 1996). A population's strength is the subjects' mean, "
        "with a 95% t interval."
    )
    if any(np.any(graph.measures.get("acts_on", MEAN) > MEAN) for graph in graphs):
        yield (
            "An edge that acts on the variance or changes over time has the strength of a "
            "forecast that allows for that, which no contrast used."
        )
    rate = f"a false discovery rate of {used['fdr']:g}"
    if used.get("threshold") is not None:
        yield "Its edges are by the min-max rule on the mean scores, which controls no error rate."
    elif any("probabilities" in graph.measures for graph in graphs):
        yield (
            "Its edges' probabilities are those that gclab's classifier, a network pretrained on "
            "simulated recordings, gave a stretch of every subject together. An edge also had to "
            "pass a t test over the subjects, or else be likely in most of them alone. "
            f"The edges were called at {rate}."
        )
    else:
        yield f"Its edges were called by t tests over the subjects, at {rate} (Benjamini-Hochberg)."
    if result.graph.bands:
        named = named_bands(result)
        yield f"Strengths were also averaged within {named}, at order {used['spectrum_order']}."
    if not result.contrasts:
        return
    asked = {
        it["contrast"]: f"{KINDS[it['kind']]}, n = {it['n_subjects']}" for it in result.contrasts
    }
    adjusted = f", adjusted for {with_and(used['adjust_for'])}" if used.get("adjust_for") else ""
    yield (
        f"The contrasts were {with_and([f'{name} ({about})' for name, about in asked.items()])}"
        f"{adjusted}. Each was a two-sided t test in a linear model of the subjects' effects, with "
        "unequal variances allowed. Where the channels' scales followed a contrast, it had to hold "
        "both in the data's units and in those of the innovations. All pairs, contrasts, bands and "
        f"windows were one family, at {rate} (Benjamini-Hochberg, weighted by each effect's energy "
        "over all the recordings; Genovese, Roeder and Wasserman, 2006)."
    )
