"""Rebuild the classifier's weights from its prior. Run it again to resume."""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from math import ceil
from multiprocessing import get_context
from pathlib import Path

from gccore.classifier import weights
from gccore.classifier.training.calibration import calibrate, calibration
from gccore.classifier.training.corpus import feature_names, shard_path, write_shard
from gccore.classifier.training.descent import train_network

SHARDS, EPOCHS, NETWORKS = 4000, 6, 2
HELD_OUT_EVERY = 40  # these shards rescale the probabilities
CHECK_SHARE = 0.04  # so many more are simulated, only to check the probabilities on


def main() -> None:
    parser = argparse.ArgumentParser("python -m gccore.classifier.training", description=__doc__)
    parser.add_argument("folder", type=Path, help="for the corpus (4 MB a shard) and the weights")
    parser.add_argument("--shards", type=int, default=SHARDS)
    parser.add_argument("--epochs", type=int, default=EPOCHS)
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    if asked.shards < 2 or asked.epochs < 1:
        parser.error("Give 2 shards or more, and 1 epoch or more.")
    corpus = asked.folder / f"corpus-{asked.seed}"
    corpus.mkdir(parents=True, exist_ok=True)
    numbers, total = range(asked.shards), asked.shards + ceil(CHECK_SHARE * asked.shards)
    held_out = [shard_path(corpus, number) for number in numbers[::HELD_OUT_EVERY]]
    shards = [shard_path(corpus, number) for number in numbers if number % HELD_OUT_EVERY]
    with ProcessPoolExecutor(os.cpu_count(), get_context("spawn")) as pool:
        written = pool.map(partial(write_shard, corpus, asked.seed), range(total))
        for done, _ in enumerate(written, 1):
            if done % 100 == 0:
                print(f"{done} of {total} shards are simulated.", flush=True)
        networks = [*pool.map(partial(train_network, shards, asked.epochs), range(NETWORKS))]
    calibrate(networks, held_out)
    made, names = asked.folder / weights.SHIPPED.name, feature_names()
    weights.save(networks, names, made)
    unseen = [shard_path(corpus, number) for number in range(asked.shards, total)]
    print(*calibration(weights.load(names, made), unseen), sep="\n")
    print(f"To use the weights, copy {made} into {weights.SHIPPED.parent}.")


if __name__ == "__main__":
    main()
