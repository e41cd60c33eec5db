"""Every kind of note with its wording, from the most important to the least.

A wording is filled in as `Values` describes. Where it depends on the values or on the data's field,
a function gives it.
"""

from collections.abc import Callable

from gccore.base.text import with_and
from gccore.report.words.advice import IF_SEPARATE, may_be_separate, on_lifting_the_guard
from gccore.report.words.lags import spell_lag
from gccore.report.words.note_values import Values
from gccore.results.measures import USUAL_RATE

Wording = str | Callable[[Values], str]

# What the classifier can tell in a recording: in words for any field, and in those for sensors.
TROUBLES = {
    "mixing": ("channels that move together within one step", "sources that mix at the sensors"),
    "reference": (
        "one signal that is in every channel",
        "one signal in every channel, such as a reference",
    ),
    "average reference": ("channels that had their common mean taken off", "an average reference"),
    "hum": ("a steady cycle that the channels share", "a narrow line, such as mains hum"),
    "filter": ("smoothing or a filter", "a filter"),
    "slow sampling": ("effects that are quicker than one step",) * 2,
    "interpolation": ("interpolated values",) * 2,
    "hidden driver": ("a common driver that is not among the channels",) * 2,
    "unmixing": (
        "channels that were made uncorrelated, and still hold some of each other",
        "components or source estimates that still hold some of each other",
    ),
}
# The clock's terms, by their kind in a graph's `removed`.
TERMS = {
    "trend": "a trend",
    "slow drift": "a slow drift",
    "wandering drift": "a slow drift",
    "shift in level": "a shift in level",
    "each trial's offset": "each trial's mean",
    "each trial's drift": "each trial's drift",
    "evoked response": "the mean course of the trials",
    "each label's offset": "each condition's mean",
    "each label's evoked response": "the mean course of each condition's trials",
}
MOST_PERIODS = 3


def _troubles(values: Values) -> str:
    names = values["troubles"]
    # What is left after an unmixing looks like mixing, so beside that it says nothing more.
    names = [it for it in names if it != "unmixing" or "mixing" not in names]
    seen = with_and([f"of {TROUBLES[name][values.of_sensors]}" for name in names])
    return (
        f"The data show signs {seen}. That can make a pair help a forecast where nothing flows. "
        "The probabilities of direct edges allow for it, and the strengths do not."
    ) + f" {IF_SEPARATE}" * ("mixing" in values["troubles"] and may_be_separate(values.result))


def _shared(values: Values) -> str:
    if values.of_sensors:
        return "mixing at the sensors"
    return "something that the channels share"


def _reversible_pairs(values: Values) -> str:
    which = "{strongest:first} would help a forecast too, but is no predictor: it does"
    if values["pairs"].high > 1:
        which = "{pairs:more pair}, such as {strongest:first}, would help a forecast, but are no "
        which += "predictors: they do"
    cause = f"so {_shared(values)} could be the cause"
    lead = "Over all frequencies, " * bool(values.result.graph.bands)
    advice = on_lifting_the_guard(values.result)
    return f"{lead}{which} not clearly help more than with time reversed, {cause}. {advice}".strip()


def _clock(values: Values) -> str:
    terms = [*dict.fromkeys(TERMS.get(kind, kind) for kind in values["terms"])]
    periods, rate = sorted(values["periods"]), values.result.provenance.get("sampling_rate")
    if values.of_sensors and rate:
        each = [*dict.fromkeys(f"{rate / it:.3g} Hz" for it in reversed(periods))]
        one, some, many = "a steady rhythm at", "steady rhythms at", "steady rhythms"
    else:
        each = [*dict.fromkeys(spell_lag(values.result, it) for it in periods)]
        one, some, many = "a cycle of", "cycles of", "fixed cycles"
    if each:
        terms.append(
            many if each[MOST_PERIODS:] else f"{some if each[1:] else one} {with_and(each)}"
        )
    return (
        f"Taken out of the channels first, so that shared timing makes no edge: {with_and(terms)}."
    )


def _filtered(values: Values) -> str:
    advice = "If you have the data as they were before any filter, fit those."
    if values.result.settings.get("band_pass"):
        advice = "To keep the usual test, leave band_pass unset, and ask for bands."
    return (
        "The usual Granger test was not run on {channels}: what is smoothed, narrowly filtered or "
        "free of noise makes false edges in it. A predictor among them has to hold within the "
        f"frequencies that are left. {advice}"
    )


def _zero_sum(values: Values) -> str:
    example = "after average referencing" if values.of_sensors else "shares of a total do"
    return (
        f"{{channels}} sum to a constant, as {example}, so each holds a share of all the others. "
        "The test counts only an effect that is stronger than that share could make it."
    )


def _dependent_sources(values: Values) -> str:
    return (
        "Some channels are linear functions of the others"
        + ", as after average referencing" * values.of_sensors
        + ". So a source's linear strength is measured with its share taken off the rest."
    )


def _integrated(values: Values) -> str:
    used = values.result.settings
    is_open = values["channels"][1:] and not (values.of_sensors or "cointegration" in used)
    return (
        "A unit root cannot be ruled out in {channels}: "
        f"{'each' if values['channels'][1:] else 'it'} may have no level or trend to return to."
        + " For any long-run relations, set model=var and cointegration=auto."
        * bool(is_open)
    )


def _few_repeats(values: Values) -> str:
    times = "once" if values["times"].high == 1 else "{times} times"
    return (
        f"Condition {{condition}} occurs only {times}, which is too seldom to tell its effect from "
        "whatever else changed then. So the conditions were compared over blocks of time, and a "
        "difference holds for these stretches only."
    )


def _called_again(values: Values) -> str:
    """A fit works some things out only for the pairs that it could call."""
    result, fitted = values.result, values["fitted"].high
    graphs = [graph for _, graph in result.graphs()]
    is_looser = result.settings["fdr"] > max(fitted, USUAL_RATE)
    as_before = {
        "which pairs have a sign": is_looser,
        "F1": any("f1" in graph.metrics for graph in (result.graph, *graphs)),
        "the shares of subjects": result.has("subject_shares"),
    }
    kept = with_and([what for what, applies in as_before.items() if applies])
    again = f"The findings were called again at a rate of {result.settings['fdr']:g}."
    return again + f" Still as in the fit, at {fitted:g}: {kept}." * bool(kept)


UNTESTED = "The data are too few for the test: "
NOT_COMPARED = "The conditions were not compared: "

# These could change the answer, or what it holds for.
KEY_KINDS: dict[str, Wording] = {
    "pooled": "No population was tested: {why}. The rows of the {count} {unit}s were pooled, so "
    "the findings hold for these recordings only.",
    "differences unknown": "Differences are known only up to a rate of {known:g}. For this rate, "
    "fit again with it as fdr.",
    "unfitted": "There are too few usable rows to fit a graph.",
    "untested condition": "There are too few usable rows to test the edges.",
    "no subject": "No {unit} has enough rows.",
    "few subjects": "No edge is tested over so few {unit}s ({count}). The graph is their mean.",
    "contrast untested": "Not tested, for too few {unit}s with enough rows: {contrasts}.",
    "contrast confounded": "Not tested, for too few {unit}s with enough rows, or since it cannot "
    "be told apart from {traits}: {contrasts}.",
    "entangled": "Some of {traits} divide the {unit}s nearly alike. A contrast counts only what "
    "the others cannot explain, which leaves little power for {contrasts}. Compare by one alone to "
    "see whether the {unit}s differ at all, though not why.",
    "one condition": NOT_COMPARED + "there is only one.",
    "short conditions": NOT_COMPARED + "that takes two, each with enough rows.",
    "too many slopes": NOT_COMPARED + "conditions × channels × lags are {slopes}, and the limit is "
    "{limit}. {shrink}",
    "few rows for coefficients": UNTESTED + "its {coefficients} coefficients per target need more "
    "than {rows:usable row}. {shrink}",
    "too many coefficients": "The test was not run: it has {coefficients} coefficients per target, "
    "and the limit is {limit}. {shrink}",
    "long test": UNTESTED + "it looks back {lag:time}, which leaves {rows:row}. Lower max_lag, or "
    "give longer unbroken runs.",
    "short runs for the test": UNTESTED + "it looks back {lag:time}, which leaves {rows:row}. Give "
    "longer unbroken runs.",
    "few steps": UNTESTED + "it has {steps:step}. Give more replicates, or longer courses.",
    "doubt on the data": "{text}",
    "unnamed subjects": "No subjects are named, so each recording counts as one. If some are of "
    "the same subject, give subjects; one name for all pools their rows.",
    "threshold": "The edges come from the min-max rule, which can find edges in pure noise. Leave "
    "threshold unset to call them at an error rate.",
    "unsure sources": "These sources do not come out the same from both halves of the data, so "
    "each may be a blend of several, or of background activity: {channels:20}.",
    "artefacts": "Taken as artefacts, conditioned on, and left out of the graph: {channels:20}.",
    "few repeats": _few_repeats,
    "short condition": lambda values: (
        f"{{conditions}} {'were' if values['conditions'][1:] else 'was'} not compared with the "
        "other conditions. That takes {needed} usable rows, not {rows}."
    ),
    "spikes": "One sample holds most of the variance of each of {channels}, so no strength is "
    "given from an earlier one to a later. Check those values.",
    "totals": lambda values: (
        ("{channels} are totals" if values["channels"][1:] else "{channels} is the total")
        + " of {parts}, perhaps with weights. A total would hide the edges of its parts, so none "
        "was looked for from or to it. To see a total's own, leave out a part with the setting "
        "channels."
    ),
    "dependent": "{channels} are linear functions of each other, so an edge from one can hide "
    "behind the rest. Leave one out with the setting channels.",
    "wandering": "The Granger test was not run on {channels}, where even the steps wander, as in a "
    "twice-integrated series. Fit the steps, with the setting difference.",
    "filtered": _filtered,
    "filtered, not compared": "No edge of {channels} was compared between the conditions: what is "
    "smoothed, narrowly filtered or free of noise makes false differences.",
    "untestable, not compared": "No edge of {channels} was compared between the conditions: each "
    "is constant, or twice-integrated.",
    "categories, not compared": "No edge of {channels} was contrasted: with over two levels, a "
    "category has no one coupling.",
    "no source": "No linear strength is given from {channels}: each follows all but exactly from "
    "other channels, or never changes.",
    "short targets": "Too few rows to test the edges into {channels}.",
    "short runs for the filter": "After band_pass, strengths and spectra need unbroken runs of 64 "
    "samples or more, and these are shorter. Leave the filter out: bands need none.",
    "no autoregression": "The rows are too few for an autoregression of all the channels, so there "
    "are no linear strengths.",
    "empty bands": "A band that lies outside what the data hold is empty: {bands}.",
    "nearly all": lambda values: (
        "Nearly every pair is called ({edges} of {pairs}). Such edges can come from "
        f"{_shared(values)}, or from a driver that is not among the channels: they "
        "help a forecast, but are not causal."
    ),
    "reversible edges": lambda values: (
        f"For {{edges:edge}}, the effect is not clearly weaker in reversed time, so "
        f"{_shared(values)} could be the cause."
    ),
    "troubles": _troubles,
    "reversible pairs": _reversible_pairs,
    "zero sum": _zero_sum,
    "subjects left out": "Left out of the study: {subjects}. {why}",
    "cells without effects": "Too few rows for a regression on every channel keep {missed} of the "
    "{count} graphs out of the tests. {shrink}",
    "few rows to test": "The rows are too few to tell of weaker edges, below a partial correlation "
    "of about {correlation:.1f}. A pair that is not called may well be one.",
    "few rows to judge": "The samples are few for so many channels, so only a strong edge can be "
    "sure. More may show others.",
    "short runs": "The unbroken runs are short, so the test tried no lag past {lag:time}.",
    "longest lag": "Some effects reach a lag of {lag:time}, the longest in this fit. If they could "
    "act later still, raise max_lag.",
}

OTHER_KINDS: dict[str, Wording] = {
    "called again": _called_again,
    "integrated": _integrated,
    "windows not compared": NOT_COMPARED + "that is done only in a fit with no window.",
    "no classifier": "The runs are too short for the classifier, so the test called the edges.",
    "power": "An edge with a partial correlation above {correlation:.2f} would probably have been "
    "called.",
    "late edges": "The test looks back {tested:time}, so its p-values understate {edges:edge} with "
    "a lag of up to {lag:time}. To test so far back, set max_lag={lag:most}.",
    "subjects with no trait": "Left out of {contrasts}, since no value is given for "
    "{traits}: {subjects:200}.",
    "subjects of a small group": "Left out of {contrasts}, since a group takes {fewest} "
    "{unit}s: {subjects:200}.",
    "subjects with other conditions": "Left out of {contrasts}, since their conditions are not "
    "those that it needs: {subjects:200}.",
    "lacking channels": "Some {unit}s lack channels, and count only for the other pairs: "
    "{lacking}.",
    "linear over subjects": "The rows allow the tests over {unit}s to see only linear effects.",
    "only slopes": "The rows of {conditions} were enough to compare the slopes of effects, but not "
    "their curves.",
    "constant": "Constant here, and not tested: {channels}.",
    "uneven": lambda values: (
        "The steps are uneven, so the test takes each at its real length, and looks one sample "
        f"back. It allows for {with_and(values['terms'])}."
    ),
    "clock": _clock,
    "holes": "Each missing value ({filled} in all) was filled from its own channel's past. A "
    "target was tested only where it was seen, which leaves as few as {rows:row} for {channels}.",
    "outliers": lambda values: (
        "Several channels jump at once, so {samples:sample} "
        + (
            "was left out as an outlier."
            if values["samples"].high == 1
            else "were left out as outliers."
        )
    ),
    "unlabelled": "No label is given for {missing} of the {samples} samples.",
    "left over": "No whole window covers the last {samples:time}.",
    "screened": "With so many channels, each target was judged among its likeliest sources, by "
    "lagged correlation. Its other pairs have a probability of 0.",
    "diverged": "Training diverged in {diverged} of the {networks} networks, which were left out.",
    "chosen conditions": "Held-out error chose {count:condition}.",
    "dependent sources": _dependent_sources,
    "no spectra": "The rows are too few for the autoregression that spectra and bands need.",
    "lower order": "The rows allow a spectrum_order of only {order}.",
    "smooth spectra": "The rows allow an order of only {order}, so the spectra may be too smooth, "
    "and off by more than their intervals say. Longer unbroken runs allow a higher one.",
    "passband": "The data hold {low:.3g} to {high:.3g} {measure}, so spectra and bands show "
    "no more.",
    "notches": lambda values: (
        f"Spectra and bands leave out {'a notch or hum' if values.of_sensors else 'narrow gaps'}, "
        f"around {with_and([f'{it:.3g}' for it in values['centres'][:5]])} {{measure}}."
    ),
    "no coefficients": "There are no coefficients: too few rows have no hole ({rows}).",
    "complete rows": "The coefficients are of the {rows:row} with no hole.",
    "no impulses": "There are no impulse responses: the rows are too few, or a channel is a linear "
    "function of the others, so the shocks cannot be told apart.",
    "unstable": "The model is not stable, so its impulse responses do not die out.",
    "shocks": "The shocks are of one standard deviation, and are identified recursively (Cholesky) "
    "in the order {channels:12}: each moves the later channels at once, and the earlier ones only "
    "with a lag. shock_order changes that.",
    "data": "{text}",
    "no cointegration": "Johansen's test was not run: it takes {rows} unbroken samples, of "
    "channels that are no linear functions of each other.",
    "longest run": "Johansen's test and the long-run relations are of the longest unbroken run, of "
    "{samples:sample}.",
    "unit root": "The series may have a unit root, so the test conditions on one more lag "
    "(Toda-Yamamoto).",
    "robust errors": "The noise has heavy tails or changing variance, so the test is robust (HC3).",
    "thinned": "The test used one row in {stride}.",
    "stored": "{text}",  # formats 1 and 2 have only the text, which does not tell what matters
}

KINDS = KEY_KINDS | OTHER_KINDS
# A fit has a spectrum wherever it has a sampling rate. These are for a user who asked for one.
OF_SPECTRA = {"no spectra", "lower order", "smooth spectra", "passband", "notches"}
