"""The coverage of intervals, and the error rate and power of bands. Run it again to resume."""

import argparse
from collections.abc import Callable
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import signal
from threadpoolctl import threadpool_limits

import gccore
from benchmarks import oscillators
from benchmarks.cells import cell, print_table
from benchmarks.oscillators import RATE, as_recording, band_passed, chain, exact, mixed, run
from gccore import Series, Settings
from gccore.base.arrays import Array
from gccore.models.catalog import find_model, resolve
from gccore.pipeline.measuring import Measured, measure

FIRST_SEED, SAMPLES = 1000, 5000  # nothing was tuned on these seeds
ALPHA = 2  # its place among the bands of EEG


def measured(series: Series, **settings: Any) -> Measured:
    """The part of a fit that gives strengths, spectra and bands, without any training."""
    fit = find_model("var").fit_class()(series, Settings(model="var", **settings), resolve)
    return measure(fit.prepared, fit.recipe, fit.frequencies, False, lambda done: None, "cpu")


def coverage(weights: Array, noise: Array, samples: int, seeds: range) -> dict[str, float]:
    hertz, truths = np.arange(8, 13, 0.1) + 0.05, np.zeros((3, *noise.shape))
    for target, source in permutations(range(len(noise)), 2):
        strength, spectrum = exact(weights, noise, [source], [target], np.r_[10, hertz] / RATE)
        truths[:, target, source] = strength, spectrum[0], spectrum[1:].mean()
    truths, covered = truths.round(9), []
    for seed in seeds:
        values = run(np.random.default_rng(seed), weights, samples, noise)
        found = measured(as_recording(values), bands="alpha")
        at = int(np.searchsorted(found.spectrum.frequencies, 10))
        low, high = (
            [
                found.measures[f"strengths_{end}"],
                getattr(found.spectrum, end)[:, :, at],
                found.bands[0].measures[f"strengths_{end}"],
            ]
            for end in ("low", "high")
        )
        covered.append((low <= truths) & (truths <= high))
    shares, edges = np.mean(covered, axis=0), truths[0] > 0
    return {
        "strength": shares[0][edges].mean(),
        "absent": shares[0][~edges & ~np.eye(len(edges), dtype=bool)].mean(),
        "spectrum": shares[1][edges].mean(),
        "band": shares[2][edges].mean(),
    }


def print_coverage(seeds: range) -> None:
    loop, strong, alike = chain(), chain(), np.full((4, 4), 0.4) + 0.6 * np.eye(4)
    loop[0, 0, 1], strong[1, 1, 0], strong[2, 2, 1] = -0.15, 0.5, 1.0
    weak = np.where(np.eye(4, dtype=bool), 1, 0.25) * chain()
    systems = {
        "A chain, 2,000 samples": (chain(), np.eye(4), 2000),
        "300 samples": (chain(), np.eye(4), 300),
        "A quarter as strong": (weak, np.eye(4), 2000),
        "Several times as strong": (strong, np.eye(4), 2000),
        "A loop, with correlated noise": (loop, alike, 2000),
    }
    runs = {
        name: cell(f"spectra/coverage/{name}-{seeds}", partial(coverage, *system, seeds))
        for name, system in systems.items()
    }
    keys = ["strength", "absent", "spectrum", "band"]
    rows = ([name, *(f"{found[key]:.1%}" for key in keys)] for name, found in runs.items())
    print_table("Coverage", ["System", "Edges", "Other pairs", "At 10 Hz", "Alpha"], rows)


def sources(rng: Generator, effect: float) -> Array:
    """Six rhythms. The second rings at 10 Hz, and with an effect, drives the fifth."""
    hertz, radii = rng.uniform(6, 30, 6), rng.uniform(0.7, 0.92, 6)
    hertz[1], radii[1] = 10, 0.95
    weights = oscillators.resonators([*hertz], radii, order=4)
    weights[3, 4, 1] = effect
    return run(rng, weights, SAMPLES)


def _noisy(rng: Generator, values: Array) -> Array:
    return values + rng.normal(0, 0.1, values.shape)


def _hum(wander: float, rng: Generator, values: Array) -> Array:
    phase = 2 * np.pi * 50 * np.arange(SAMPLES) / RATE + rng.normal(0, wander, SAMPLES).cumsum()
    return values + values.std(axis=0) * np.sin(phase[:, None] + rng.uniform(0, 6, 6))


def _swelling(rng: Generator, values: Array) -> Array:
    slow = signal.lfilter([0.1], [1, -0.995], rng.normal(size=SAMPLES))
    return values * np.exp(0.4 * slow)[:, None]


RECORDERS: dict[str, Callable[[Generator, Array], Array]] = {
    "Clean": lambda rng, values: values,
    "Mixed sensors": lambda rng, values: mixed(values),
    "Mixed, with sensor noise": lambda rng, values: _noisy(rng, mixed(values)),
    "Filtered to 1-40 Hz": lambda rng, values: band_passed(values),
    "Mixed and filtered": lambda rng, values: band_passed(_noisy(rng, mixed(values))),
    "Notched at 50 Hz": lambda rng, values: signal.filtfilt(
        *signal.iirnotch(50, 30, RATE), values, 0
    ),
    "Hum": partial(_hum, 0.003),
    "Hum whose phase wanders quickly": partial(_hum, 0.02),
    "A shared, changing amplitude": _swelling,
}


def calls(
    recorder: Callable[[Generator, Array], Array], effect: float, seeds: range
) -> dict[str, float]:
    called = []
    for rng in map(np.random.default_rng, seeds):
        found = measured(
            as_recording(recorder(rng, sources(rng, effect))), bands="eeg", spectrum=False
        )
        called.append([band.called for band in found.bands])
    alpha = np.array(called)[:, ALPHA]
    return {
        "any": np.any(called, axis=(1, 2, 3)).mean(),
        "right": alpha[:, 4, 1].mean(),
        "reverse": alpha[:, 1, 4].mean(),
        "others": alpha.sum(axis=(1, 2)).mean() - alpha[:, 4, 1].mean(),
    }


def print_bands(seeds: range) -> None:
    rows = []
    for name, recorder in RECORDERS.items():
        none, some = (
            cell(f"spectra/bands/{name}-{effect}-{count}", partial(calls, recorder, effect, count))
            for effect, count in ((0, seeds), (0.05, seeds[:50]))
        )
        shares = (f"{it:.0%}" for it in (some["right"], some["reverse"]))
        rows.append([name, f"{none['any']:.1%}", *shares, f"{some['others']:.1f}"])
    print_table("Bands", ["Data", "With no edge", "The edge", "Its reverse", "Others"], rows)


def print_rats(folder: Path) -> None:
    def rank(name: str, clean: bool) -> dict[str, Any]:
        with np.load(folder / f"{name}.npz") as saved:
            rate, stimulus, driver = (int(saved[key]) for key in ("rate", "stimulus", "driver"))
            read = {"sampling_rate": rate, "axes": ["trials", "time", "channels"]}
            span = {"start_time": stimulus / rate + 0.005, "stop_time": stimulus / rate + 0.025}
            result = gccore.fit(saved["X"], read=read, clean=clean, **span)
        return {"rank": 1 + [it["channel"] for it in result.leaders].index(f"x{driver}")}

    rows = (
        [
            name,
            *(
                str(cell(f"spectra/{name}-{it}", partial(rank, name, it))["rank"])
                for it in (True, False)
            ),
        ]
        for name in ("rat_G", "rat_D")
    )
    print_table("The driver's rank among 15, by net flow", ["Data", "Default", "clean=false"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with known/")
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    asked = parser.parse_args()
    seeds = range(asked.first_seed, asked.first_seed + asked.seeds)
    with threadpool_limits(1):
        print_coverage(seeds)
        print_bands(seeds)
        if asked.data:
            print_rats(asked.data / "known")


if __name__ == "__main__":
    main()
