"""A simulated system, with the graph that made it."""

from dataclasses import dataclass, replace

from gccore.base.arrays import Array


@dataclass(frozen=True, eq=False)
class System:
    values: Array  # (sample, node), with trials of equal length laid end to end
    edges: Array  # (target, source)
    trials: int = 1
    conditions: frozenset[str] = frozenset()  # the names of those that it was recorded under

    @property
    def length(self) -> int:
        """Of one trial."""
        return len(self.values) // self.trials

    def recorded_as(self, values: Array) -> "System":
        return replace(self, values=values)


class UnstableError(Exception):
    """The system that was drawn runs away or stands still, so another must be drawn."""
