"""A multivariate series: what every reader gives and every model takes."""

import dataclasses
import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from gccore.errors import InputError, listed
from gccore.labels import class_names
from gccore.memo import once_per_series

Array = NDArray[Any]


@dataclass(frozen=True)
class Outline:
    """Enough of a series to tell whether a job can work, without its values."""

    channels: Sequence[str]
    columns: Sequence[str]
    stretches: Sequence[Sequence[int]]  # (length, how many) of the unbroken runs of samples
    n_trials: int = 1
    trial_length: int = 0  # which half of the trials reach
    classes: Sequence[str] = ()  # of the labels
    scored: bool = False  # the labels are a continuous score, and the classes its two ends

    def rows(self, lag: int) -> int:
        """How many samples have `lag` unbroken samples before them."""
        return sum(max(length - lag, 0) * count for length, count in self.stretches)


@dataclass(frozen=True, eq=False)
class Series:
    """Trials laid end to end. `values` is (sample, channel), with NaN where one is missing."""

    values: Array
    channels: tuple[str, ...]
    trial_starts: tuple[int, ...] = (0,)
    gaps: tuple[int, ...] = ()  # the samples that follow a jump in time within a trial
    sampling_rate: float | None = None  # Hz
    labels: Array | None = None  # (sample,) of text, empty where a sample has none
    notes: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()  # the channels before any was left out
    times: Array | None = None  # (sample,): seconds, or the file's own unit if there is no rate
    dated: bool = False  # the times are seconds since 1970

    def __post_init__(self) -> None:
        if self.values.ndim != 2 or self.values.shape[1] != len(self.channels):
            raise InputError(
                f"{len(self.channels)} channel names do not fit values of shape "
                f"{self.values.shape}. Give samples × channels."
            )
        if repeated := [name for name, count in Counter(self.channels).items() if count > 1]:
            raise InputError(f"More than one channel is named {listed(repeated)}. Rename them.")
        object.__setattr__(self, "columns", self.columns or self.channels)

    @once_per_series
    def history(self) -> Array:
        """(sample,): how many complete samples run unbroken before each; -1 if it is incomplete."""
        complete = np.asarray(np.isfinite(self.values).all(axis=1))
        begins = np.r_[True, ~complete[:-1]]
        begins[[*self.trial_starts, *self.gaps]] = True
        index = np.arange(len(complete))
        return np.where(complete, index - np.maximum.accumulate(index * begins), -1)

    @once_per_series
    def outline(self) -> Outline:
        history = self.history()
        last = (history >= 0) & np.r_[history[1:] <= 0, True]
        stretches = sorted(Counter((history[last] + 1).tolist()).items())
        lengths = np.sort(np.diff([*self.trial_starts, len(self.values)]))
        trials = len(lengths), int(lengths[len(lengths) // 2])
        return Outline(self.channels, self.columns, stretches, *trials, *class_names(self.labels))

    def describe(self) -> dict[str, Any]:
        return {
            "channels": list(self.channels),
            "n_trials": len(self.trial_starts),
            "n_samples": len(self.values),
            "sampling_rate": self.sampling_rate,
            "notes": list(self.notes),
        }

    def digest(self) -> str:
        """A hash of all that a fit depends on."""
        digest = hashlib.sha256(np.ascontiguousarray(self.values, dtype=float).data)
        digest.update(json.dumps([self.channels, self.trial_starts, self.gaps]).encode())
        if self.labels is not None:
            digest.update("\n".join(self.labels.tolist()).encode())
        return digest.hexdigest()

    def save(self, file: IO[bytes]) -> None:
        fields = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        arrays = {
            key: a for key in ("values", "labels", "times") if (a := fields.pop(key)) is not None
        }
        np.savez(file, fields=np.frombuffer(json.dumps(fields).encode(), np.uint8), **arrays)

    @classmethod
    def load(cls, path: Path) -> "Series":
        with np.load(path) as saved:
            fields: dict[str, Any] = {
                key: tuple(value) if isinstance(value, list) else value
                for key, value in json.loads(saved["fields"].tobytes()).items()
            }
            return cls(
                values=saved["values"],
                labels=saved.get("labels"),
                times=saved.get("times"),
                **fields,
            )
