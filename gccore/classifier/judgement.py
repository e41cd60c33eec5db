"""What the classifier makes of a recording, after it has checked itself on that recording."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit

from gccore.base.arrays import Array
from gccore.base.placement import to_device, to_host
from gccore.classifier import familiarity, weights
from gccore.classifier.evidence.gathering import Features, gather
from gccore.classifier.evidence.timing import Timing
from gccore.classifier.network import CONDITIONS, forward
from gccore.classifier.recording import Recording
from gccore.runtime.parallel import keep_torch_on_one_core

MOST_VALUES = 8_000_000  # samples × channels that are read at once
HARMLESS = logit(0.8)  # a pair with these odds is seldom called, even beside many that are sure
PER_DOUBLING = 4.0  # off the log odds, for each doubling of the distance past the familiar
FLUKES = 0.025  # of the likely edges; so many may turn up between shifted channels by chance
# Screened channels are checked in full only if shifting the first few, the targets and their
# likeliest sources, leaves a pair with such log odds. Tuned on VAR(3), sinusoids and saw teeth.
FIRST_CHECKED, SUSPECT = 42, 0.0


@dataclass(frozen=True, eq=False)
class Judgement:
    """Each array is (target, source)."""

    probabilities: Array
    link_probabilities: Array  # that either acts directly on the other
    timing: Timing
    conditions: dict[str, float]  # the probability of each of CONDITIONS
    doubt: float  # by which the check on shifted channels lowered every log odds
    strangeness: float  # by which they were lowered for a recording unlike any in the prior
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
    edges, links, conditions, summary = _log_odds(features, device)

    def when_shifted(channels: int) -> Array:
        """The log odds among the first channels, shifted apart; -inf where that tells nothing.

        A channel that is a fixed schedule forecasts its effects however it is shifted.
        """
        shifted, parted = recording.of_channels(np.arange(channels)).shifted()
        parted &= ~features.schedules[:channels] & ~features.schedules[:channels, None]
        if not parted.any() or (shifted.history >= 4).sum() < (recording.history >= 4).sum() / 3:
            return np.full(parted.shape, -np.inf)
        found = _log_odds(gather(shifted, horizon, max_lag, device), device)[0]
        return np.where(parted, found, -np.inf)

    doubt, few = 0.0, min(FIRST_CHECKED, recording.channels)
    matters = max(edges.max(), links.max()) > HARMLESS
    if matters and (not rarity.any() or when_shifted(few).max() > SUSPECT):
        doubt = _doubt(edges, when_shifted(recording.channels))
    strangeness = PER_DOUBLING * max(float(np.log2(familiarity.load().distance(summary))), 0.0)
    rarity = rarity + strangeness
    return Judgement(
        expit(edges - doubt - rarity),
        expit(np.maximum(links, np.maximum(edges, edges.T)) - doubt - np.minimum(rarity, rarity.T)),
        features.timing,
        dict(zip(CONDITIONS, expit(conditions).tolist(), strict=True)),
        doubt,
        strangeness,
        features.removed,
    )


def _log_odds(features: Features, device: str) -> list[Array]:
    inputs = [it[None].astype(np.float32) for it in (features.pairs, features.channels)]
    trained = weights.load(features.names, device=device)
    logits = forward(trained, *(to_device(it, device) for it in inputs))
    edges, links, *rest = (to_host(each[0]).astype(float) for each in logits)
    for odds in (edges, links):
        np.fill_diagonal(odds, -np.inf)
    return [edges, links, *rest]


def _doubt(edges: Array, shifted: Array) -> float:
    """How far the log odds must fall for no edge to be found between channels that were shifted."""
    flukes = int(FLUKES * (edges[np.isfinite(shifted)] > HARMLESS).sum())
    return max(float(np.sort(shifted, axis=None)[-1 - flukes] - HARMLESS), 0.0)
