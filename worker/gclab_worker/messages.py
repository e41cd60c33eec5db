"""What a fit process says to its worker. It is told `Work`, or None to stop that work."""

from dataclasses import dataclass
from typing import Any

from gclab_store.tables import Spec


@dataclass(frozen=True)
class Ready:
    device: str
    description: str
    cores: int


@dataclass(frozen=True)
class Unable:
    """It could not start. That is the worker's fault, and no job's."""

    error: str


@dataclass(frozen=True)
class Progress:
    done: float


@dataclass(frozen=True)
class Ran:
    output_blob: str


@dataclass(frozen=True)
class Sliced:
    saved_blob: str
    done: float


@dataclass(frozen=True)
class Planned:
    parts: list[Spec]
    has_more: bool


@dataclass(frozen=True)
class Combined:
    summary: dict[str, Any]
    pieces: list[tuple[str, bytes]]


@dataclass(frozen=True)
class Failed:
    error: str
    fatal: bool = False  # to the process, as a CUDA error is
    on_gpu: bool = False  # so the card may be to blame, and the part is worth another try


@dataclass(frozen=True)
class Stopped:
    pass


@dataclass(frozen=True)
class Died:
    """Said for a process that can no longer speak."""

    how: str


Message = Ready | Unable | Progress | Ran | Sliced | Planned | Combined | Failed | Stopped | Died
