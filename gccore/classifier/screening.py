"""For a recording with too many channels to judge at once: which to judge beside each target."""

import numpy as np

from gccore.base.arrays import Array
from gccore.base.placement import beside, library, single, to_device, to_host
from gccore.classifier.evidence.runs import Runs
from gccore.classifier.recording import Recording

MOST_CHANNELS, MOST_INPUTS = 128, 8000  # at once; the second is channels × lags, for the memory
CANDIDATES = 5  # for each target, at the least
MOST_SAMPLES = 20_000
BY_CHANCE = 0.01  # that any pair of all would pass for clear


def channels_at_once(horizon: int) -> int:
    return min(MOST_CHANNELS, MOST_INPUTS // horizon)


def targets_at_once(channels: int, horizon: int) -> int:
    most = channels_at_once(horizon)
    return channels if channels <= most else most // (1 + CANDIDATES)


def neighbours(
    recording: Recording, targets: Array, horizon: int, device: str = "cpu"
) -> tuple[Array, Array]:
    """The targets, and then in turn each one's likeliest sources, until no more can be judged.

    A source is ranked by its largest correlation, at any lag, with what the target's own past
    leaves unexplained. So an effect that is purely non-linear may be missed.

    The second value is (target, source) among those: how far each pair's log odds are to fall. The
    network takes a pair for one of few, so unless its correlation is beyond chance among all the
    channels, it was that much less likely to be an edge beforehand.
    """
    recording = recording.at_most(MOST_SAMPLES)
    runs = Runs.standardised(to_device(recording.values.copy(), device), recording.history)
    rows, einsum = runs.rows(1), library(runs.values).einsum
    memory = to_host(einsum("sc,sc->c", runs.values[rows], runs.values[rows - 1])) / len(rows)
    surprise = runs.filtered(np.array([np.ones(runs.channels), -memory]))
    values, history = single(surprise.values), beside(runs.values, surprise.history[:, None])
    best, theirs = np.zeros((len(targets), runs.channels)), values[:, targets]
    for lag in range(min(horizon, surprise.usual_length // 3) + 1):
        ours = (theirs * (history >= lag))[lag:]
        z_squared = np.square(to_host(ours.T @ values[: len(ours)])) / surprise.count
        best = np.maximum(best, z_squared - 2 * np.log(max(lag, 1)))  # one lag of more
    in_turn = np.argsort(-best, axis=1, kind="stable").T.ravel()
    chosen = dict.fromkeys([*targets.tolist(), *in_turn.tolist()])
    channels = np.array([*chosen][: channels_at_once(horizon)])
    rarity = np.full((len(channels), len(channels)), np.log(runs.channels / len(channels)))
    rarity[: len(targets)] *= best[:, channels] < 2 * np.log(runs.channels**2 / BY_CHANCE)
    return channels, rarity
