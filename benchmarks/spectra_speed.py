"""The time that spectra take, beside two peers, and the shape of a block's beside MATLAB's."""

import argparse
import resource
import time
from collections.abc import Callable
from itertools import permutations
from pathlib import Path

import numpy as np

import gccore
from benchmarks import oscillators
from benchmarks.cells import print_table
from benchmarks.oscillators import RATE, as_recording
from benchmarks.spectra import measured
from gccore.base.arrays import Array

SECONDS, EPOCH, LAGS = 60, 2 * RATE, 20  # the peers need the series cut into epochs


def recording(channels: int) -> Array:
    """Rhythms at 6 to 30 Hz, of which every second drives the next."""
    rng = np.random.default_rng(channels)
    weights = oscillators.resonators([*rng.uniform(6, 30, channels)], order=5)
    weights[4, np.arange(1, channels, 2), np.arange(0, channels, 2)] = 0.05
    return oscillators.run(rng, weights, SECONDS * RATE)


def by_mne(epochs: Array, pairs: tuple[list, list], rate: float) -> tuple[Array, Array]:
    """epochs is (epoch, time, channel), and pairs the sources and the targets."""
    from mne_connectivity import spectral_connectivity_epochs

    found = spectral_connectivity_epochs(
        epochs.swapaxes(1, 2),
        method="gc",
        indices=pairs,
        sfreq=rate,
        gc_n_lags=LAGS,
        verbose="ERROR",
    )
    return np.array(found.freqs), found.get_data()


def by_spectral_connectivity(epochs: Array) -> Array:
    from spectral_connectivity import Connectivity, Multitaper

    tapered = Multitaper(epochs.swapaxes(0, 1), sampling_frequency=RATE)
    return Connectivity.from_multitaper(tapered).pairwise_spectral_granger_prediction()


def seconds(work: Callable[[], object], repeats: int = 3) -> str:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return f"{min(times):.2f}"


def print_times() -> None:
    wide, values = as_recording(recording(64)), recording(16)
    rows = []
    for series in (wide, as_recording(values)):
        count = str(len(series.channels))
        rows += [
            [count, "Strengths and spectra", seconds(lambda it=series: measured(it))],
            [count, "A whole fit of `var`", seconds(lambda it=series: gccore.fit(it, model="var"))],
        ]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    epochs = values.reshape(-1, EPOCH, 16)
    pairs = tuple([[it] for it in side] for side in zip(*permutations(range(16), 2), strict=True))
    rows += [
        ["16", "spectral_connectivity", seconds(lambda: by_spectral_connectivity(epochs))],
        ["16", "mne-connectivity", seconds(lambda: by_mne(epochs, pairs, RATE), 1)],
    ]
    print_table(f"Seconds; gclab's peak was {peak:.2f} GiB", ["Channels", "What", "Time"], rows)


def print_reference(path: Path) -> None:
    with np.load(path) as saved:
        epochs, hertz, theirs = saved["X"], saved["hertz"], saved["gc"]
    read = {"sampling_rate": 100, "axes": "trials,time,channels"}
    ours = gccore.fit(
        epochs, read=read, model="var", max_lag=LAGS, blocks="a:x0+x1,b:x2+x3"
    ).spectrum
    frequencies, values = by_mne(epochs, ([[0, 1]], [[2, 3]]), 100)
    spectra = {
        "MATLAB": theirs,
        "mne-connectivity": np.interp(hertz, frequencies, values[0]),
        "gclab": np.interp(hertz, ours["frequencies"], ours["values"][1, 0]),
    }
    rows = (
        [name, f"{hertz[it.argmax()]:g}", f"{it.max():.3f}", f"{np.corrcoef(it, theirs)[0, 1]:.2f}"]
        for name, it in spectra.items()
    )
    print_table("A block's spectrum", ["By", "Peak, Hz", "Height", "Correlation"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with known/")
    if folder := parser.parse_args().data:
        print_reference(folder / "known" / "spectral_reference.npz")
    print_times()


if __name__ == "__main__":
    main()
