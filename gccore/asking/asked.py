"""What every question works from: one graph's system, and the data that it starts from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.data.series import Series
from gccore.mechanisms.questions.placing import ticks_of
from gccore.mechanisms.system.system import Recent, System
from gccore.results.graph import Graph
from gccore.results.result import Result


@dataclass(frozen=True, eq=False)
class Asked:
    result: Result
    graph: Graph
    system: System
    new: tuple[Series, Array] | None  # as `as_fitted` gives it

    @cached_property
    def rng(self) -> Generator:
        """It has the fit's seed, so that the same question always gets the same reply."""
        return np.random.default_rng(self.result.settings["seed"])

    @cached_property
    def recent(self) -> Recent:
        """The end of the new data, or else of the fit's."""
        if not self.new:
            return self.system.recent
        (series, original), columns = self.new, self.system.columns
        values = columns.as_fitted(original, series.breaks())
        ticks = ticks_of(self.system, series, values)
        return Recent.of(series, original, ticks, self.system.depth)

    @property
    def readings(self) -> list[str]:
        return [it.name for it in self.system.columns.readings]


def by_step(
    of_steps: Mapping[str, Array], channels: Sequence[str], of_channels: Mapping[str, Array]
) -> pd.DataFrame:
    """A row for each step and channel, from arrays (step,) and (channel, step)."""
    steps = len(next(iter(of_steps.values())))
    columns = {key: it.repeat(len(channels)) for key, it in of_steps.items()}
    values = {key: it.T.ravel() for key, it in of_channels.items()}
    return pd.DataFrame({**columns, "channel": [*channels] * steps, **values})
