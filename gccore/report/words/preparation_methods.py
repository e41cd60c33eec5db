"""The sentences of a methods paragraph on what was done to the data before they were fitted."""

from collections.abc import Iterator

from gccore.base.text import counted, with_and
from gccore.report.selection import is_in_seconds
from gccore.report.words.note_values import Values
from gccore.results.components import REPEATS, SOURCE
from gccore.results.result import Result
from gccore.settings.preparation import AVERAGE, LAPLACIAN, NO_ANGLES

REFERENCES = {
    AVERAGE: "referenced to the electrodes' average",
    LAPLACIAN: "turned into the surface Laplacian by spherical splines (Perrin et al., 1989; MNE)",
}


def on_the_preparation(result: Result) -> Iterator[str]:
    about = result.provenance
    if about.get("transformed"):
        yield "Each series was transformed by its code in the file (McCracken and Ng, 2016)."
    if restated := about.get("restated"):
        yield f"{with_and(restated)} followed from other channels, and took no part."
    yield from _kinds_of_channel(result)
    if steps := [*_steps(result)]:
        yield f"The data were {', then '.join(steps)}."
    if result.components:
        yield from _unmixing(result)


def _unmixing(result: Result) -> Iterator[str]:
    components, sensors = result.components or [], len(result.sensors or ())
    yield (
        f"The sources were unmixed once from {sensors} sensors: by ICA (Picard; Ablin et al., "
        "2018) of the errors of an autoregression of their principal components (Gómez-Herrero et "
        "al., 2008), and then a rotation that also favours few edges."
    )
    if artefacts := [it["name"] for it in components if it["kind"] != SOURCE]:
        yield f"ICA of the values first gave {with_and(artefacts)}, which were conditioned on."
    if result.study:
        yield "Only sources whose pattern came out in every subject alone were kept."
        return
    sure = sum((it["agreement"] or 0) >= REPEATS for it in components)
    yield (
        f"When each half of the data was unmixed alone, the two versions correlated at {REPEATS} "
        f"or more for {counted(sure, 'source')}."
    )


def _rebinned(step: str, of: str, summed: bool) -> str:
    if of == "events":
        return f"counts of events in bins of {step}"
    whose = ", that of the slowest channel" * (of == "shared")
    return f"averaged{' (or summed, if they were counts)' * summed} over steps of {step}{whose}"


def _kinds_of_channel(result: Result) -> Iterator[str]:
    """Which were no plain numbers, and which values were not believed."""
    about, named = result.provenance, result.settings.get("angles", NO_ANGLES)
    if angles := [*about.get("angles", named * (named != NO_ANGLES))]:
        yield f"Angles ({', '.join(angles)}) were unwrapped."
    if categories := about.get("categories"):
        each = [f"{name}, with {len(levels)} levels" for name, levels in categories.items()]
        yield (
            f"Categories ({'; '.join(each)}) had no order, and were not transformed. "
            "Linear measures took any with over two levels as numbered by falling frequency."
        )
    graphs = result.graph.subjects if result.is_of_a_population else [result.graph]
    removed = (it for graph in graphs or () for it in graph.listings.get("removed") or ())
    if count := sum(it["kind"] == "mistyped value" for it in removed):
        yield (
            f"Lone wild values that no channel responded to ({count:,}) were taken as mistyped, "
            "and treated as missing."
        )


def _steps(result: Result) -> Iterator[str]:
    used = result.settings
    if skew := result.provenance.get("skew"):
        yield f"shifted by their phases, to undo a sampling skew of {skew['samples']} of a step"
    if reference := used.get("reference"):
        yield REFERENCES.get(" ".join(reference), f"referenced to {with_and(reference)}")
    if "start_time" in used or "stop_time" in used:
        start, stop = used.get("start_time", "the start"), used.get("stop_time", "the end")
        yield f"limited to the time from {_time(result, start)} to {_time(result, stop)}"
    if at_readings := result.provenance.get("at_readings"):
        yield f"read at the moments of the slowest channel's readings, {at_readings['step']} apart"
    elif rebinned := result.provenance.get("rebinned"):
        yield _rebinned(**rebinned, summed="summed" in result.provenance)
    if logged := used.get("log"):
        yield "log-transformed" + (f" in {', '.join(logged)}" if isinstance(logged, list) else "")
    if notches := used.get("notch"):
        yield f"notched at {with_and([f'{it:g}' for it in notches])} Hz"
    if used.get("band_pass"):
        low, high = used["band_pass"]
        band = f"filtered to {low:g} to {high:g}" if high else f"high-passed at {low:g}"
        yield f"{band} Hz (causal Butterworth)"
    if factor := used.get("downsample"):
        yield f"downsampled by {factor} after a causal Butterworth filter"
    if times := used.get("difference"):
        how = f" in {', '.join(times)}" if isinstance(times, list) else " twice" * (times == 2)
        yield f"differenced{how}"
    if used.get("events"):
        end = f"{used['tmax']} s" if "tmax" in used else "its end"
        span = f"from {used.get('tmin', 0)} s after each event's onset to {end}"
        yield f"cut into trials {span}, without the samples of any other label"
    if used.get("detrend"):
        yield "detrended"


def _time(result: Result, time: float | str) -> str:
    """A number may also be a year or a sample, but for quick sensors with a clock it is seconds."""
    is_seconds = is_in_seconds(result) and Values(result, []).of_sensors
    return time if isinstance(time, str) else f"{time:.15g}" + " s" * is_seconds
