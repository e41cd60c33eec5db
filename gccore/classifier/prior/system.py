"""A simulated system, with the graph that made it."""

from dataclasses import dataclass, replace

from gccore.base.arrays import Array

SHARED_INPUT = "shared input"  # a condition: something that is no node reaches several channels


@dataclass(frozen=True, eq=False)
class System:
    values: Array  # (sample, node), with trials of equal length laid end to end
    edges: Array  # (target, source)
    trials: int = 1
    conditions: frozenset[str] = frozenset()  # the names of those that it was recorded under
    angles: frozenset[int] = frozenset()  # the nodes that are known to be angles, in radians
    categories: frozenset[int] = frozenset()  # those whose values are known to have no order

    @property
    def length(self) -> int:
        """Of one trial."""
        return len(self.values) // self.trials

    def recorded_as(self, values: Array) -> "System":
        return replace(self, values=values)

    def under(self, condition: str, applies: bool = True) -> "System":
        return replace(self, conditions=self.conditions | {condition}) if applies else self


class UnstableError(Exception):
    """The system that was drawn runs away or stands still, so another must be drawn."""
