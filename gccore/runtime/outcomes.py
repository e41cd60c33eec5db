"""What a worker hands back from a part: its outcome, or its state at the end of a slice."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Generic, TypeVar

from gccore.runtime import records
from gccore.runtime.parts import AnyPart

Found = TypeVar("Found")


@dataclass(frozen=True)
class Outcome(Generic[Found]):
    """What a part found, and where and in how long."""

    found: Found
    device: str
    seconds: float

    def save(self, file: IO[bytes]) -> None:
        records.save(self, file)

    @classmethod
    def load(cls, part: AnyPart, path: Path) -> "Outcome[Any]":
        """What `save` wrote for that part."""
        generic: Any = cls  # mypy cannot follow a type that is known only when this runs
        outcome: Outcome[Any] = records.load(generic[part.found_type()], path)
        return outcome


@dataclass(frozen=True)
class Unfinished:
    """A part at the end of a slice: all that the next one needs."""

    saved: dict[str, Any]
    seconds: float  # of all its slices so far

    def save(self, file: IO[bytes]) -> None:
        records.save(self, file)

    @classmethod
    def load(cls, path: Path) -> "Unfinished":
        unfinished: Unfinished = records.load(cls, path)
        return unfinished


Outcomes = Sequence[tuple[AnyPart, Outcome[Any]]]
