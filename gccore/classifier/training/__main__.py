"""Rebuild the classifier's weights from its prior. Run it again to resume."""

import argparse
import os
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from math import ceil
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from gccore.classifier import weights
from gccore.classifier.network import Weights
from gccore.classifier.training.calibration import calibrate, calibration
from gccore.classifier.training.corpus import (
    Shard,
    feature_names,
    make_shard,
    make_shard_of_sources,
    shard_path,
    write_shard,
)
from gccore.classifier.training.descent import train_network

SHARDS, EPOCHS, NETWORKS = 4000, 6, 2
SOURCE_SHARE = 0.1  # the shards of sources, against those
HELD_OUT_EVERY, SOURCES_HELD_OUT_EVERY = 40, 10
CHECK_SHARE = 0.04  # so many more are simulated


class Corpus(NamedTuple):
    shards: list[Path]  # to train on
    held_out: list[Path]  # to rescale the probabilities
    unseen: list[Path]  # to check them


def main() -> None:
    parser = argparse.ArgumentParser("python -m gccore.classifier.training", description=__doc__)
    parser.add_argument("folder", type=Path, help="for the corpus (4 MB a shard) and the weights")
    parser.add_argument("--shards", type=int, default=SHARDS)
    parser.add_argument("--epochs", type=int, default=EPOCHS)
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    if asked.shards < 2 or asked.epochs < 1:
        parser.error("Give 2 shards or more, and 1 epoch or more.")
    names, count = feature_names(), max(round(SOURCE_SHARE * asked.shards), 2)
    general, for_sources = (asked.folder / it.name for it in (weights.SHIPPED, weights.FOR_SOURCES))
    with ProcessPoolExecutor(os.cpu_count(), get_context("spawn")) as pool:
        folder = asked.folder / f"corpus-{asked.seed}"
        first = _simulate(pool, make_shard, folder, asked.seed, asked.shards, HELD_OUT_EVERY)
        networks = [*pool.map(partial(train_network, first.shards, asked.epochs), range(NETWORKS))]
        _finish(networks, first, names, general)
        folder, make = asked.folder / f"sources-{asked.seed}", make_shard_of_sources
        second = _simulate(pool, make, folder, asked.seed, count, SOURCES_HELD_OUT_EVERY)
        # Some of the first corpus stays in, so that the networks forget no other kind of data.
        shards = [*second.shards, *first.shards[: len(second.shards) // 3]]
        further = partial(train_network, shards, asked.epochs)
        networks = [*pool.map(further, range(NETWORKS), weights.load(names, general))]
        _finish(networks, second, names, for_sources)
    print(f"To use them, copy {general} and {for_sources} into {weights.SHIPPED.parent}.")


def _simulate(
    pool: Executor,
    make: Callable[[int, int], Shard],
    folder: Path,
    seed: int,
    count: int,
    every: int,
) -> Corpus:
    """One shard in `every` is held out."""
    folder.mkdir(parents=True, exist_ok=True)
    total = count + ceil(CHECK_SHARE * count)
    for done, _ in enumerate(pool.map(partial(write_shard, make, folder, seed), range(total)), 1):
        if done % 100 == 0:
            print(f"{done} of {total} shards are simulated.", flush=True)
    paths = [shard_path(folder, number) for number in range(total)]
    trained_on = [path for number, path in enumerate(paths[:count]) if number % every]
    return Corpus(trained_on, paths[:count:every], paths[count:])


def _finish(networks: list[Weights], corpus: Corpus, names: tuple[str, ...], path: Path) -> None:
    calibrate(networks, corpus.held_out)
    weights.save(networks, names, path)
    print(*calibration(weights.load(names, path), corpus.unseen), sep="\n")


if __name__ == "__main__":
    main()
