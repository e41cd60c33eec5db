"""For a result that finds no edge: what the answer does not say of why, and which fit might."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from gccore.base.limits import DEFAULT_LIMITS
from gccore.data.electrodes import are_plainly_eeg, may_be_electrodes
from gccore.data.step import Step
from gccore.pipeline.model import LONGEST_LAG_TRIED
from gccore.report.words.findings import failing_reversal, lags_were_given, reach
from gccore.report.words.lags import spell_lag
from gccore.report.words.note_values import Values
from gccore.results.graph import Graph
from gccore.results.result import Result
from gccore.settings.components import AUTO, NAMING_NODES, afforded

ROWS_PER_INPUT = 5  # that a fit with more lags should still have
FEWEST_TO_UNMIX = 5  # sensors, and sources that their length allows
FURTHER = 3  # times as far back as the fit looked
USUAL_LAGS = {"max_lag": None, "lags": None, "max_delay": None}
OF_A_FILTER = {"filtered", "passband", "notches"}  # kinds of note
IF_SEPARATE = (
    "If each channel is its own instrument or ledger, as those of EEG are not, set "
    "assume=separate_sensors."
)


class NextFit(NamedTuple):
    label: str
    settings: dict[str, Any]  # in place of the fit's own; None unsets one


class Advice(NamedTuple):
    why: str  # it is empty where the answer says all that is known
    next_fits: list[NextFit]


def on_calling_nothing(result: Result) -> Advice | None:
    """With an unmixing first, where that is the next step."""
    advice = _on_finding_no_pair(result)
    if not could_unmix(result):
        return advice
    why, fits = advice or ("", [])
    return Advice(why, [NextFit("Unmix the sensors into sources", {"components": AUTO}), *fits])


def could_unmix(result: Result) -> bool:
    """Whether no edge is called between sensors that mix, and are enough to be unmixed."""
    used, graphs = result.settings, [graph for _, graph in result.graphs()]
    if result.study or any(used.get(key) for key in ("components", "assume", *NAMING_NODES)):
        return False
    if any(graph.edges or graph.links for graph in graphs) or not result.has("probabilities"):
        return False
    seen = (it.values["troubles"] for g in graphs for it in g.notes if it.kind == "troubles")
    is_slow = (step := result.provenance.get("step")) and Step(**step).is_slow
    mix = result.positions or are_plainly_eeg(result.channels) or any("mixing" in it for it in seen)
    enough = min(len(result.channels), afforded(result.provenance["n_rows"])) >= FEWEST_TO_UNMIX
    return bool(mix and enough and not is_slow and result.graph.is_guarded)


def _on_finding_no_pair(result: Result) -> Advice | None:
    graphs = [graph for _, graph in result.graphs()]
    bands = [band for graph in graphs for band in graph.bands or ()]
    if any(band.called is not None and band.called.any() for band in bands):
        return None
    if any(graph.edges or graph.predictors for graph in graphs):
        guarded = any("net_strengths" in band.measures for band in bands)
        return _on_empty_bands(guarded) if bands else None
    fits = [*_wider_windows(result)]
    if not any({"p_values", "probabilities"} & graph.measures.keys() for graph in graphs):
        lags, rows = result.settings["max_lag"], result.provenance["n_rows"] / len(graphs)
        if lags > 1 and rows < ROWS_PER_INPUT * lags * len(result.channels):
            fits.append(NextFit("Fit lag 1 alone", USUAL_LAGS | {"max_lag": 1}))
        return Advice("", fits) if fits else None
    if any(failing_reversal(result, graph).any() for graph in graphs):
        if why := on_lifting_the_guard(result):
            assumed = [*result.settings.get("assume", ()), "separate_sensors"]
            fits.append(NextFit("Take the channels as separate", {"assume": assumed}))
    else:
        why, fits = "", [*fits, *_further_back(result, graphs), *_not_linear(result)]
    return Advice(why, fits) if why or fits else None


def _wider_windows(result: Result) -> Iterator[NextFit]:
    if (windows := result.graph.windows) and len(windows) > 2 and (last := windows[-1].window):
        wider = min(2 * result.settings["window"], last.stop)
        yield NextFit(f"Fit windows of {spell_lag(result, wider)}", {"window": wider})


def _further_back(result: Result, graphs: list[Graph]) -> Iterator[NextFit]:
    """The classifier looks past max_lag, and a max_lag short of that narrows its search."""
    looked = max(reach(result, graph) for graph in graphs)
    looked = looked if lags_were_given(result) else max(looked, LONGEST_LAG_TRIED)
    longer = min(FURTHER * looked, DEFAULT_LIMITS.lag)
    changes: dict[str, Any] = {"max_lag": longer}
    inputs, rate = longer * len(result.channels), result.provenance.get("sampling_rate")
    if rate and result.has("probabilities"):  # then only the classifier has to reach so far
        changes, inputs = {"max_delay": longer / rate}, longer
    rows = result.provenance["n_rows"] / len(graphs)
    trials = max(result.provenance.get("n_trials", 1) / len(graphs), 1)
    if longer > looked and rows - trials * longer > ROWS_PER_INPUT * inputs:
        yield NextFit(f"Look back {spell_lag(result, longer)}", USUAL_LAGS | changes)


def _not_linear(result: Result) -> Iterator[NextFit]:
    used = result.settings
    if used["model"] == "var" and not (result.study or used.get("blocks")):
        yield NextFit("Allow non-linear effects", {"model": "auto"})


def on_lifting_the_guard(result: Result) -> str:
    """Only channels that may be fast, and may hear each other, have to pass time reversal."""
    if not may_be_separate(result):
        return ""
    if result.provenance.get("step") or result.provenance.get("sampling_rate"):
        return IF_SEPARATE
    return (
        "Time reversal is not needed if the rows are a minute or more apart. If they are, add a "
        "column of dates, or set the read option sampling_rate: 0.0167 is a row a minute. "
        + IF_SEPARATE
    )


def may_be_separate(result: Result) -> bool:
    """Whether `separate_sensors` could be true, and could lift the guard. A filter's would stay."""
    used, step = result.settings, result.provenance.get("step")
    kinds = {note.kind for _, graph in result.graphs() for note in graph.notes}
    is_filtered = used.get("band_pass") or used.get("notch") or kinds & OF_A_FILTER
    is_lifted = "separate_sensors" in used.get("assume", ()) or (step and Step(**step).is_slow)
    are_sensors = (
        result.sensors or Values(result, []).of_sensors or may_be_electrodes(result.channels)
    )
    return not (is_filtered or is_lifted or are_sensors)


def _on_empty_bands(guarded: bool) -> Advice:
    """Where pairs are found over all frequencies, and in no band."""
    if guarded:
        return Advice(
            "These channels may be mixed or filtered, so in a band a pair must also help clearly "
            "more than with time reversed, and none does.",
            [],
        )
    return Advice(
        "A band holds only a part of an effect, so it takes more data, or a wider band.", []
    )
