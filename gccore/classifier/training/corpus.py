"""The corpus: the evidence and the true graph of many simulated recordings, in files.

A shard holds recordings with one number of channels, and depends only on the seed and its own
number. So shards can be made on any number of cores, and a run that stops loses only those in hand.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from gccore.base.arrays import Array
from gccore.classifier.evidence.gathering import gather
from gccore.classifier.known import Known
from gccore.classifier.network import CONDITIONS
from gccore.classifier.prior.drawing import draw_system
from gccore.classifier.prior.heads import draw_sources
from gccore.classifier.prior.system import System, UnstableError
from gccore.classifier.recording import USUAL_HORIZON, Recording

# How often a shard has each number of channels.
SIZES = {2: 6, 3: 9, 4: 8, 5: 9, 6: 8, 8: 11, 10: 17, 12: 8, 15: 7, 20: 9, 26: 3, 32: 3, 48: 1}
WIDE, WIDE_SHARE = (64, 100), 0.025  # a network this large comes in short recordings, as genes do
CHANNELS_PER_SHARD, MOST_RECORDINGS = 640, 80  # the first is over all its recordings
SOURCE_SIZES, SOURCE_RECORDINGS = {3: 1, 4: 1, 6: 3, 8: 3, 10: 3, 12: 3, 15: 3, 18: 2, 21: 3}, 24
HORIZONS = (USUAL_HORIZON,) * 8 + (64, 110)


@dataclass(frozen=True, eq=False)
class Shard:
    """The first axis of each array is the recording."""

    pairs: Array  # (recording, target, source, feature)
    channels: Array  # (recording, channel, feature)
    facts: Array  # (recording, fact): all that could be known, in the order of Known
    edges: Array  # (recording, target, source)
    conditions: Array  # (recording, condition), in the order of CONDITIONS

    @classmethod
    def load(cls, path: Path) -> "Shard":
        with np.load(path) as saved:
            return cls(**saved)


def shard_path(folder: Path, number: int) -> Path:
    return folder / f"shard{number:06}.npz"


def write_shard(make: Callable[[int, int], Shard], folder: Path, seed: int, number: int) -> None:
    if not (path := shard_path(folder, number)).exists():
        draft = path.with_name(f"draft{number:06}.npz")
        with threadpool_limits(1):  # each core has a shard, and more threads would only fight
            np.savez(draft, **vars(make(seed, number)))
        draft.replace(path)


def make_shard(seed: int, number: int) -> Shard:
    rng = np.random.default_rng([seed, number])
    channels, family = _draw_size(rng, SIZES), None
    if rng.random() < WIDE_SHARE:
        channels, family = int(rng.choice(WIDE)), "genes"
    count = min(CHANNELS_PER_SHARD // channels, MOST_RECORDINGS)
    return _filled(rng, partial(draw_system, rng, channels, family), count)


def make_shard_of_sources(seed: int, number: int) -> Shard:
    """Each of its recordings has to be unmixed, so it holds fewer."""
    rng = np.random.default_rng([seed, number, 1])
    count = _draw_size(rng, SOURCE_SIZES)
    return _filled(rng, partial(draw_sources, rng, count), SOURCE_RECORDINGS)


def _draw_size(rng: np.random.Generator, sizes: dict[int, int]) -> int:
    shares = np.array([*sizes.values()])
    return int(rng.choice([*sizes], p=shares / shares.sum()))


def _filled(
    rng: np.random.Generator, draw: Callable[[], tuple[System, Known]], count: int
) -> Shard:
    examples: list[tuple[Array, ...]] = []
    while len(examples) < count:
        with suppress(np.linalg.LinAlgError, UnstableError), np.errstate(all="ignore"):
            system, facts = draw()
            found = gather([as_recording(system)], int(rng.choice(HORIZONS)))
            conditions = np.array([name in system.conditions for name in CONDITIONS])
            examples.append(
                (found.pairs[0], found.channels[0], np.array(facts), system.edges, conditions)
            )
    return Shard(*map(np.stack, zip(*examples, strict=True)))


def feature_names() -> tuple[str, ...]:
    return gather([as_recording(draw_system(np.random.default_rng(0), 3, "delays")[0])]).names


def as_recording(system: System) -> Recording:
    trials, time = np.divmod(np.arange(len(system.values)), system.length)
    nodes = np.arange(len(system.edges))
    turns = np.where(np.isin(nodes, [*system.angles]), 2 * np.pi, np.nan)
    phases, is_category = time if system.trials > 1 else None, np.isin(nodes, [*system.categories])
    return Recording(system.values, time, time, trials, phases, turns, is_category, Known())
