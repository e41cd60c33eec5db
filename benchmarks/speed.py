"""The engine against a plain loop, on the paper's grid and one thread."""

import argparse
import time

import numpy as np
import torch

import gccore
from benchmarks import plain
from benchmarks.search import search
from gccore import simulate
from gccore.catalog import MODELS
from gccore.resolution import resolve


def at_defaults() -> None:
    """What each model costs at default settings, and finds, where y follows |x|."""
    series, truth = simulate.rectified(1000, seed=1000)
    gccore.fit(series, model="var", epochs=1)  # imports are not what is measured
    for model in MODELS:
        began = time.process_time()
        aupr = gccore.fit(series, model=model, truth=truth).metrics["aupr"]
        print(f"{model}: {time.process_time() - began:.1f} CPU s, AUPR {aupr:.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["cmlp_s"])
    parser.add_argument("--defaults", action="store_true", help=at_defaults.__doc__)
    if parser.parse_args().defaults:
        return at_defaults()
    series, _ = simulate.lorenz96(1500, channels=20)
    torch.set_num_threads(1)
    gccore.fit(series, model="var", epochs=1)  # imports are not what is measured
    print("| Model | Plain loop (CPU s) | gclab (CPU s) | Ratio | Held-out error: plain, gclab |")
    print("| --- | --- | --- | --- | --- |")
    for model in parser.parse_args().models:
        recipe = resolve(gccore.Settings(model=model, preset="paper"), series.outline())
        began = time.process_time()
        found = search(series, model=model)
        ours = time.process_time() - began
        errors = plain.train_grid(series, recipe)
        theirs = time.process_time() - began - ours
        print(
            f"| `{model}` | {theirs:.1f} | {ours:.1f} | {theirs / ours:.1f} "
            f"| {np.nanmin(errors):.3f}, {found['error'].mean():.3f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
