"""All that a graph keeps of its mechanisms, and its form in a result."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from gccore.base.arrays import Array
from gccore.data.series import Series
from gccore.mechanisms.system.clock import Clock
from gccore.mechanisms.system.columns import Columns
from gccore.mechanisms.system.direct import Direct
from gccore.mechanisms.system.forecaster import Forecaster
from gccore.mechanisms.system.normal import Normal
from gccore.mechanisms.system.stored import Floats
from gccore.runtime.records import rebuild

RECENT_SAMPLES = 30  # are kept beyond those that a forecast reads, to fill holes and to be drawn


@dataclass(frozen=True, eq=False)
class Recent:
    """The last unbroken samples of a series, which a forecast starts from."""

    original: Floats  # (column, sample), before any difference, and NaN where one is missing
    tick: float  # of the last
    time: float  # likewise, on the series' own clock
    dated: bool
    row_step: float
    counts_rows: bool  # the series has no clock

    @classmethod
    def of(cls, series: Series, original: Array, ticks: Array, depth: int) -> Self:
        """original (column, sample) and ticks (sample,) are of the whole series."""
        stop, breaks = (
            1 + int(np.flatnonzero(np.isfinite(series.values).any(axis=1))[-1]),
            series.breaks(),
        )
        start = max(stop - depth - RECENT_SAMPLES, breaks[breaks < stop].max())
        times = series.clock()[:stop]
        known = int(np.flatnonzero(np.isfinite(times))[-1])
        time = float(times[known] + (stop - 1 - known) * series.row_step)
        clock = time, series.dated, series.row_step, not series.has_clock
        return cls(original[:, start:stop], float(ticks[stop - 1]), *clock)


@dataclass(frozen=True, eq=False)
class System:
    columns: Columns
    clock: Clock
    forecaster: Forecaster
    direct: Direct
    normal: Normal
    recent: Recent
    samples: int  # that it was fitted to

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        found: Self = rebuild(cls, stored)
        return found

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def depth(self) -> int:
        """How many samples it looks back."""
        return max(self.forecaster.depth, self.direct.terms.depth, 2)

    def of_the_clock(self, ticks: Array) -> Array:
        """(column, ...): what the time alone adds to each forecast."""
        return np.tensordot(self.forecaster.of_clock, self.clock.terms(ticks), 1)
