"""What the classifier makes of a recording."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from gccore.base.arrays import Array
from gccore.base.placement import to_device, to_host
from gccore.classifier import weights
from gccore.classifier.evidence.gathering import gather
from gccore.classifier.evidence.timing import Timing
from gccore.classifier.network import CONDITIONS, mean_logits, probabilities
from gccore.classifier.recording import Recording
from gccore.runtime.parallel import keep_torch_on_one_core

MOST_VALUES = 8_000_000  # samples × channels that are read at once


@dataclass(frozen=True, eq=False)
class Judgement:
    """Each array is (target, source)."""

    probabilities: Array
    link_probabilities: Array  # that either acts directly on the other
    timing: Timing
    conditions: dict[str, float]  # the probability of each of CONDITIONS
    removed: list[dict[str, Any]]  # what it took out first, as a result's `removed` has them


def judge(
    recordings: Sequence[Recording],
    horizon: int,
    max_lag: int,
    rarity: Array | float = 0.0,
    device: str = "cpu",
) -> list[Judgement]:
    """Of recordings that have one layout. horizon and max_lag are as in `gather`.

    rarity is (graph, target, source), and comes off the log odds of channels that were screened.
    """
    keep_torch_on_one_core()
    recordings = [it.at_most(MOST_VALUES // it.channels) for it in recordings]
    features = gather(recordings, horizon, max_lag, device)
    inputs = features.pairs, features.channels, np.array([it.known for it in recordings])
    placed = (to_device(it.astype(np.float32), device) for it in inputs)
    path = weights.FOR_SOURCES if recordings[0].unmixed else weights.SHIPPED
    logits = mean_logits(weights.load(features.names, path, device), *placed)
    rarity = np.broadcast_to(rarity, features.pairs.shape[:3])
    ways = to_host(logits.ways) - np.stack([0 * rarity, rarity, rarity.mT, rarity + rarity.mT], -1)
    edges, links = (it * ~np.eye(ways.shape[1], dtype=bool) for it in probabilities(ways))
    chances = expit(to_host(logits.conditions)).tolist()
    conditions = [dict(zip(CONDITIONS, it, strict=True)) for it in chances]
    return [*map(Judgement, edges, links, features.timings, conditions, features.removed)]
