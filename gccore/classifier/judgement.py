"""What the classifier makes of a recording."""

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
    recording: Recording, horizon: int, max_lag: int, rarity: Array, device: str = "cpu"
) -> Judgement:
    """horizon and max_lag are the longest delays to look for, as in `gather`.

    rarity is (target, source), and comes off the log odds of channels that were screened.
    """
    keep_torch_on_one_core()
    recording = recording.at_most(MOST_VALUES // recording.channels)
    features = gather(recording, horizon, max_lag, device)
    inputs = features.pairs, features.channels, np.array(recording.known)
    placed = (to_device(it[None].astype(np.float32), device) for it in inputs)
    path = weights.FOR_SOURCES if recording.unmixed else weights.SHIPPED
    logits = mean_logits(weights.load(features.names, path, device), *placed)
    ways = to_host(logits.ways[0]) - np.dstack([0 * rarity, rarity, rarity.T, rarity + rarity.T])
    edges, links = (it * ~np.eye(len(ways), dtype=bool) for it in probabilities(ways))
    conditions = dict(zip(CONDITIONS, expit(to_host(logits.conditions[0])).tolist(), strict=True))
    return Judgement(edges, links, features.timing, conditions, features.removed)
