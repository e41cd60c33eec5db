"""Which of the facts about a simulated recording the network is told."""

import numpy as np

from gccore.base.arrays import Array
from gccore.classifier.known import Known

ASSUMPTIONS = ("separate_sensors", "complete")
# The chance that the file has a clock; that it has the channels' names; and of each assumption.
CLOCK, NAMES, ASSUMED = 0.45, 0.5, 0.25


def reveal(rng: np.random.Generator, facts: Array) -> tuple[Array, Array]:
    """What is told of the facts (recording, fact), and each recording's weight in the loss.

    Only a true assumption is ever told, so silence would hint that it is false. A user's silence
    says nothing, so the recordings that keep a true one back count for those that told it too.
    """
    clock, names, *assumed = rng.random((4, len(facts))) < [[CLOCK], [NAMES], [ASSUMED], [ASSUMED]]
    shown = dict.fromkeys(Known._fields, clock) | {"electrodes": names}
    shown |= dict(zip(ASSUMPTIONS, assumed, strict=True))
    told = facts & np.column_stack([*shown.values()])
    kept_back = (facts & ~told)[:, np.isin(Known._fields, ASSUMPTIONS)].sum(axis=1)
    return told, (1 - ASSUMED) ** -kept_back
