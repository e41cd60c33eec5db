"""The corpus: the evidence and the true graph of many simulated recordings, in files.

A shard holds recordings with one number of channels, and depends only on the seed and its own
number. So shards can be made on any number of cores, and a run that stops loses only those in hand.
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from gccore.base.arrays import Array
from gccore.classifier.evidence.gathering import gather
from gccore.classifier.network import CONDITIONS
from gccore.classifier.prior.catalog import draw_plain_system, draw_system
from gccore.classifier.prior.system import System
from gccore.classifier.recording import USUAL_HORIZON, Recording

# How often a shard has each number of channels.
SIZES = {2: 2, 3: 3, 4: 4, 5: 7, 6: 7, 8: 11, 10: 20, 12: 11, 15: 10, 20: 13, 26: 4, 32: 5, 48: 2}
WIDE, WIDE_SHARE = (64, 100), 0.025  # a network this large comes in short recordings, as genes do
CHANNELS_PER_SHARD = 640  # over all its recordings
# Shards from this number on hold plain systems, with one of these numbers of channels.
FIRST_PLAIN, PLAIN_SIZES = 900_000, (2, 3, 3, 3, 4, 4, 5, 6)
HORIZONS = (USUAL_HORIZON,) * 8 + (64, 110)


@dataclass(frozen=True, eq=False)
class Shard:
    """The first axis of each array is the recording."""

    pairs: Array  # (recording, target, source, feature)
    channels: Array  # (recording, channel, feature)
    edges: Array  # (recording, target, source)
    conditions: Array  # (recording, condition), in the order of CONDITIONS

    @classmethod
    def load(cls, path: Path) -> "Shard":
        with np.load(path) as saved:
            return cls(**saved)


def shard_path(folder: Path, number: int) -> Path:
    return folder / f"shard{number:06}.npz"


def write_shard(folder: Path, seed: int, number: int) -> None:
    if not (path := shard_path(folder, number)).exists():
        draft = path.with_name(f"draft{number:06}.npz")
        with threadpool_limits(1):  # each core has a shard, and more threads would only fight
            np.savez(draft, **vars(make_shard(seed, number)))
        draft.replace(path)


def make_shard(seed: int, number: int) -> Shard:
    rng, shares = np.random.default_rng([seed, number]), np.array([*SIZES.values()])
    channels, family = int(rng.choice([*SIZES], p=shares / shares.sum())), None
    if rng.random() < WIDE_SHARE:
        channels, family = int(rng.choice(WIDE)), "genes"
    if plain := number >= FIRST_PLAIN:
        channels = int(rng.choice(PLAIN_SIZES))
    examples: list[tuple[Array, ...]] = []
    while len(examples) < min(CHANNELS_PER_SHARD // channels, 128):
        system = draw_plain_system(rng, channels) if plain else draw_system(rng, channels, family)
        with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
            features = gather(as_recording(system), int(rng.choice(HORIZONS)))
            conditions = np.array([name in system.conditions for name in CONDITIONS])
            examples.append((features.pairs, features.channels, system.edges, conditions))
    return Shard(*map(np.stack, zip(*examples, strict=True)))


def feature_names() -> tuple[str, ...]:
    return gather(as_recording(draw_plain_system(np.random.default_rng(0), 3))).names


def as_recording(system: System) -> Recording:
    trials, time = np.divmod(np.arange(len(system.values)), system.length)
    return Recording(system.values, time, time, trials, time if system.trials > 1 else None)
