"""Simulated studies: subjects who share a graph, each with couplings of their own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.data.series import Series

BURN_IN, MEMORY = 50, 0.4
REGIONS = ("V1", "V5", "Parietal", "Frontal", "Motor", "Insula")


class Coupling(NamedTuple):
    source: int  # it comes before its target, so that there is no loop and nothing runs away
    target: int
    lag: int
    weight: float
    bent: bool = False  # the source acts by its absolute value


@dataclass(frozen=True)
class Population:
    channels: int
    couplings: Sequence[Coupling]

    @classmethod
    def random(cls, rng: Generator, channels: int, weight: float = 0.3) -> "Population":
        """With as many edges as channels, where there are so many pairs, at lags 1 and 2."""
        pairs = rng.permutation(np.argwhere(np.triu(np.ones((channels, channels)), 1)))
        couplings = [
            Coupling(source, target, int(rng.integers(1, 3)), weight * rng.choice([-1, 1]))
            for source, target in pairs[:channels].tolist()
        ]
        return cls(channels, couplings)

    def truth(self) -> Array:
        truth = np.eye(self.channels, dtype=bool)
        for coupling in self.couplings:
            truth[coupling.target, coupling.source] = True
        return truth

    def shifted(self, shifts: Array | Sequence[float]) -> "Population":
        """With those added to the first few of its weights."""
        moved = [
            it._replace(weight=it.weight + by)
            for it, by in zip(self.couplings, shifts, strict=False)
        ]
        return replace(self, couplings=[*moved, *self.couplings[len(moved) :]])

    def varied(self, rng: Generator, spread: float) -> "Population":
        """One subject's, or one condition's, with that standard deviation."""
        return self.shifted(spread * rng.standard_normal(len(self.couplings)))

    def record(self, rng: Generator, samples: int, noise: Array | float = 1.0) -> Array:
        """(sample, channel). noise is the standard deviation of each channel's innovations."""
        from scipy import signal  # it takes long to load, and the API imports this package

        values = rng.standard_normal((samples + BURN_IN, self.channels)) * noise
        for target in range(self.channels):
            for it in (it for it in self.couplings if it.target == target):
                past = values[: -it.lag, it.source]
                values[it.lag :, target] += it.weight * (np.abs(past) if it.bent else past)
            values[:, target] = signal.lfilter([1], [1, -MEMORY], values[:, target])
        return values[BURN_IN:]


# The task strengthens the first edge. The second is weaker in patients, and the third with age.
EXAMPLE = Population(
    len(REGIONS),
    [
        Coupling(2, 3, 2, 0.15),
        Coupling(3, 4, 1, 0.4),
        Coupling(1, 2, 1, 0.35),
        Coupling(0, 1, 1, 0.4),
        Coupling(3, 5, 2, -0.3),
    ],
)


def example_study(
    samples: int = 1000, subjects: int = 16, seed: int = 0
) -> Iterator[tuple[str, dict[str, str], Series]]:
    """Each recording's name as BIDS has it, its subject's row of a table, and its series."""
    rng = np.random.default_rng(seed)
    for number in range(subjects):
        name, patient, age = f"sub-{number + 1:02}", number % 2, int(rng.integers(20, 80))
        row = {"participant_id": name, "group": ("control", "patient")[patient], "age": str(age)}
        own = EXAMPLE.shifted([0, -0.25 * patient, (50 - age) / 150]).varied(rng, 0.05)
        for task, shift in (("rest", 0.0), ("task", 0.2)):
            values = own.shifted([shift]).varied(rng, 0.03).record(rng, samples)
            series = Series(values.round(3), REGIONS, times=np.arange(samples) / 100)
            yield f"{name}_task-{task}", row, series
