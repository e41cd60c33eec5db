"""Protocols: the ways of training that a preset chooses between. They need no torch."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from gccore.networks.pace import Pace


def cosine(done: float) -> float:
    """Ending at zero stills the weights that the penalty would leave jittering around zero."""
    return (1 + math.cos(math.pi * done)) / 2


def tenfold_drops(done: float) -> float:
    return 0.1 ** ((done >= 0.5) + (done >= 0.75))


@dataclass(frozen=True)
class Protocol:
    """The defaults are gclab's own way."""

    decay: Callable[[float], float] = cosine  # the learning rate's factor, by the share done
    warm_up: float = 0.3  # share of the steps; tuned on |x| edges and Lorenz-96 at T=250
    holds_out_at_random: bool = False  # single rows, in place of trials or blocks of time
    refits: bool = True  # the scores come from a second fit, on all the rows
    pools_scores: bool = False  # over the grid, which is too coarse for one point to be right
    sums_penalties: bool = False  # over the targets, while their errors are averaged
    penalises_whole_lags: bool = False  # the group penalty has a group for each lag too
    opens_gates_fully: bool = False  # at the start
    normalises_recurrent_layers: bool = True

    def pace(self, step: int, total: int) -> Pace:
        """step counts from 0."""
        return Pace.at(step + 1, self.decay(step / total), self.warmth(step / total))

    def warmth(self, done: float) -> float:
        """The penalty's factor once a share of the training is done.

        At full strength from the start, the penalty would close a source before the network had
        found a use for it that is not linear.
        """
        return min(1.0, done / self.warm_up) ** 2 if self.warm_up else 1.0


# Horváth, Sultan and Ombao (2022), as their code has it.
HORVATH = Protocol(
    decay=tenfold_drops,
    warm_up=0.0,
    holds_out_at_random=True,
    refits=False,
    pools_scores=True,  # they read the chosen point alone
    sums_penalties=True,
    penalises_whole_lags=True,
    opens_gates_fully=True,
    normalises_recurrent_layers=False,
)
