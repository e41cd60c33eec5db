"""Parts: the short, independent pieces of a fit, which workers share out.

A fit runs in stages. Each stage is a list of parts that need nothing from each other, and is
planned from what the parts of the earlier stages found.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from importlib import import_module
from itertools import pairwise
from math import ceil
from typing import Any, Generic, TypeVar, get_type_hints

import numpy as np

from gccore.runtime.records import rebuild

Whole = TypeVar("Whole")
Found = TypeVar("Found")
Progress = Callable[[float], None]  # told how much is done, from 0 to 1

_kinds: dict[str, type["Part[Any, Any]"]] = {}


@dataclass(frozen=True, kw_only=True)
class Part(ABC, Generic[Whole, Found]):
    """A kind of part is a subclass, whose fields say which piece of the whole fit it is.

    Parts wait in a database and what they find in files, so the fields hold only what JSON can, and
    `run` declares a type that `records` can store.
    """

    share: float  # of the whole fit, for progress
    chosen: dict[str, Any] = field(default_factory=dict)  # settings that earlier stages chose
    unmixing: dict[str, Any] | None = None  # of the sensors, if the fit is of their sources

    @property
    def can_use_gpu(self) -> bool:
        """Whether `run` has any use for its device. If not, it is given "cpu"."""
        return False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if _kinds.setdefault(cls.__name__, cls) is not cls:
            raise TypeError(f"A part is stored by name, and another is named {cls.__name__}.")

    @abstractmethod
    def run(self, fit: Whole, device: str, progress: Progress) -> Found:
        """Compute this part. `fit` holds what it shares with the others."""

    @classmethod
    @cache
    def found_type(cls) -> Any:
        return get_type_hints(cls.run)["return"]

    def to_json(self) -> dict[str, Any]:
        return {"kind": type(self).__name__, "module": type(self).__module__, **asdict(self)}

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "Part[Any, Any]":
        """It loads the module of that kind alone, since those of others may load torch."""
        import_module(stored["module"])
        part: Part[Any, Any] = rebuild(_kinds[stored["kind"]], stored)
        return part


AnyPart = Part[Any, Any]
Finished = Sequence[tuple[AnyPart, Any]]  # each part with what it found, in the order planned


def found_by(kind: type[Part[Any, Found]], finished: Finished) -> list[Found]:
    """What the finished parts of one kind found, in the order in which they were planned."""
    return [found for part, found in finished if isinstance(part, kind)]


def cut(start: int, stop: int, most: int, grain: int = 1) -> list[tuple[int, int]]:
    """Near-equal ranges of at most `most`, each a multiple of `grain`."""
    edges = np.linspace(start / grain, stop / grain, ceil((stop - start) / most) + 1)
    return list(pairwise((grain * edges.round().astype(int)).tolist()))
