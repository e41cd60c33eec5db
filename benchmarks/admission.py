"""Random settings and shapes under a cap on memory: is each refused, or does it fit? And how near
is the estimate of its time? Run it again to resume.

A long job is not run to its end. The first parts of each kind are, and stand in for the rest.
Times are the processor's, over all cores, so other work on the machine hardly bears on them.
"""

import argparse
import multiprocessing
import resource
import time
from collections import Counter
from concurrent.futures import CancelledError
from dataclasses import fields, is_dataclass, replace
from functools import partial
from itertools import groupby
from signal import SIGXCPU
from typing import Any

import numpy as np
from scipy import signal

import gccore
from benchmarks.cells import cell, print_table
from gccore.analysis import MODELS, Analysis, Machine, Outcome, check, count_cores, using_cores
from gccore.base import DEFAULT_LIMITS, InputError
from gccore.data.outline import Outline
from gccore.runtime.parts import AnyPart
from gclab_store.workers import memory_for_jobs

FIRST_SEED = 1000  # tune the estimates on seeds below this
CAP, TIME_LIMIT = 6 * 2**30, 86_400
PART_SECONDS, KIND_SECONDS = 1.0, 1.0  # after these, a part's progress or a kind's pace will do


def draw(seed: int) -> tuple[int, int, gccore.Settings]:
    """Samples, channels and settings. Each reaches its limit, and small values are commoner."""
    rng = np.random.default_rng(seed)

    def size(low: float, high: float) -> int:
        return round(low * (high / low) ** rng.beta(1, 1.6))

    channels = size(2, DEFAULT_LIMITS.channels)
    samples = size(100, min(DEFAULT_LIMITS.values / channels, 1e7))
    model = str(rng.choice([*MODELS, *["auto"] * 5, "var", "var", "redcliff"]))
    several = model != "redcliff"
    choices: dict[str, tuple[float, Any]] = {  # the chance that each is set, and its value
        "max_lag": (0.5, size(1, 200)),
        "hidden_units": (0.4, size(2, 256)),
        "layers": (0.3, size(1, 8)),
        "epochs": (0.3, size(1, 1e4)),
        "batch_size": (0.4, size(16, 65_536)),
        "restarts": (0.2, size(1, 100)),
        "penalties": (0.2, np.geomspace(0.3, 1e-4, size(1, 50) if several else 1).tolist()),
        "learning_rates": (0.2, np.geomspace(0.03, 1e-3, size(1, 10) if several else 1).tolist()),
        "optimiser": (0.1, "proximal"),
        "preset": (0.1, "paper"),
        "window": (0.15, max(samples // size(2, 300), 50)),
        "by_label": (0.1, True),
        "spectrum": (0.2, True),
        "bands": (0.1, "0-.1,.1-.25,.25-.5"),
        "call_by": (0.15, "test"),
        "n_states": (0.3, size(2, 20)),
    }
    given = {
        name: value
        for name, (chance, value) in choices.items()
        if rng.random() < chance and name in MODELS[model].settings
    }
    return samples, channels, gccore.Settings.parse({"model": model, **given})


def outline_of(samples: int, channels: int, settings: gccore.Settings) -> Outline:
    names, classes = [f"x{at}" for at in range(channels)], ["a", "b"] * settings.by_label
    return Outline(names, names, [(samples, 1)], 1, samples, classes, samples=samples)


def series_of(samples: int, channels: int, settings: gccore.Settings) -> gccore.Series:
    """Every other channel drives the next."""
    values = np.random.default_rng(0).standard_normal((samples, channels))
    for at in range(channels):
        if at % 2:
            values[2:, at] += 0.4 * values[:-2, at - 1]
        values[:, at] = signal.lfilter([1], [1, -0.5], values[:, at])
    labels = np.where(np.arange(samples) < samples / 2, "a", "b") if settings.by_label else None
    return gccore.Series(values, tuple(f"x{at}" for at in range(channels)), labels=labels)


def length(part: Any) -> int:
    span = getattr(part, "members", part)
    return int(getattr(span, "stop", 1) - getattr(span, "start", 0))


def resized(found: Any, old: int, new: int) -> Any:
    """What a part of `old` targets, members or views found, as if it had been of `new`."""
    if old == new:
        return found
    if isinstance(found, np.ndarray):
        return np.resize(found, (new, *found.shape[1:])) if len(found) == old else found
    if isinstance(found, dict):
        return {key: resized(value, old, new) for key, value in found.items()}
    if is_dataclass(found) and not isinstance(found, type):
        values = {it.name: getattr(found, it.name) for it in fields(found)}
        return replace(found, **resized(values, old, new))
    is_views = isinstance(found, list) and found and not isinstance(found[0], str)
    return (found * new)[:new] if is_views else found


def timed(analysis: Analysis, brief: Analysis, part: AnyPart) -> tuple[Outcome[Any], float, float]:
    """Its outcome, the seconds that it takes, and those of them that its kind spends only once."""
    began, marks = time.process_time(), list[tuple[float, float]]()
    trains = hasattr(part, "restart")

    def progress(done: float) -> None:
        marks[1:] = [(time.process_time(), done)] if marks else []
        marks[:1] = marks[:1] or [(time.process_time(), done)]
        if trains and marks[-1][0] - marks[0][0] > PART_SECONDS and done < 0.5:
            raise CancelledError

    try:
        return analysis.run(part, "cpu", progress), time.process_time() - began, 0
    except CancelledError:
        (first, before), (last, after) = marks
        return brief.run(part, "cpu"), (last - first) / (after - before), first - began


def run(seed: int) -> dict[str, Any]:
    """The seconds of each kind of part, for all of them, and the peak of memory."""
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
    samples, channels, settings = draw(seed)
    analysis = Analysis(series := series_of(samples, channels, settings), settings)
    brief = Analysis(series, settings.model_copy(update={"epochs": 1}))  # only training uses it
    seconds, finished = Counter[str](), list[tuple[AnyPart, Outcome[Any]]]()
    while True:
        began = time.process_time()
        parts = analysis.plan(finished)
        seconds["plan"] += time.process_time() - began  # type: ignore[assignment]
        if not parts:
            break
        for kind, alike in groupby(parts, key=lambda part: type(part).__name__):
            spent = 0.0
            for part in alike:
                if spent < KIND_SECONDS:
                    (outcome, took, setup), last = timed(analysis, brief, part), length(part)
                    spent += took + setup
                    seconds[kind] += setup  # type: ignore[assignment]
                found = resized(outcome.found, last, length(part))
                finished.append((part, replace(outcome, found=found)))
                seconds[kind] += took * length(part) / last  # type: ignore[assignment]
    began = time.process_time()
    analysis.combine(finished)
    seconds["combine"] += time.process_time() - began  # type: ignore[assignment]
    return {"kinds": seconds, "peak": 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}


def in_a_child(seed: int, cores: int, patience: int) -> dict[str, Any]:
    fork = multiprocessing.get_context("fork")
    answers = fork.SimpleQueue()

    def answer() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (patience, patience + 1))
        try:
            with using_cores(cores):
                answers.put(run(seed))
        except Exception as error:
            answers.put({"failed": f"{type(error).__name__}: {error}"[:300]})

    (child := fork.Process(target=answer)).start()
    child.join()
    if child.exitcode == -SIGXCPU:
        return {"stopped": True}
    return {"failed": f"exit code {child.exitcode}"} if answers.empty() else dict(answers.get())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(FIRST_SEED, FIRST_SEED + 200))
    parser.add_argument("--patience", type=int, default=120, help="processor seconds for one job")
    given, machine = parser.parse_args(), Machine(memory_for_jobs(CAP), count_cores())
    small = series_of(300, 4, gccore.Settings())  # so that no child has to load or compile
    gccore.fit(small, spectrum=True)
    for model in ("sparse", "var", "cmlp", "clstm"):
        gccore.fit(small, model=model, epochs=2, call_by="test")
    ends, ratios, peaks = Counter[str](), [], []
    for seed in range(*given.seeds):
        samples, channels, settings = draw(seed)
        try:
            cost = check(settings, outline_of(samples, channels, settings), None)
        except InputError:
            ends["refused for its settings"] += 1
            continue
        try:
            cost.require(machine, TIME_LIMIT)
        except InputError as error:
            ends["refused for its " + ("memory" if "GiB" in str(error) else "time")] += 1
            continue
        found = cell(
            f"admission/{seed}", partial(in_a_child, seed, cost.cores_on(machine), given.patience)
        )
        ends[found.get("failed", "stopped" if "stopped" in found else "ran")] += 1
        if "kinds" in found:
            ratios.append(cost.seconds / sum(found["kinds"].values()))
            peaks.append(found["peak"] / cost.bytes_on(machine))
    print_table("Under 6 GiB", ["End", "Jobs"], ([end, str(it)] for end, it in ends.items()))
    near = np.mean(np.abs(np.log(ratios)) <= np.log(3))
    print(f"\nEstimate over time: {np.quantile(ratios, [0, 0.05, 0.5, 0.95, 1]).round(2)}")
    print(f"Within a factor of 3: {near:.0%}. Peak over its estimate: at most {max(peaks):.2f}")


if __name__ == "__main__":
    main()
