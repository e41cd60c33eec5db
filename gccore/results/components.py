"""The components that a fit's sensors were unmixed into."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gccore.data.series import Series

SOURCE = "source"
REPEATS = 0.8  # the agreement from which a source is said to come out the same twice


@dataclass(frozen=True)
class Component:
    name: str
    kind: str  # SOURCE, or the artefact that it is
    share: float  # of the sensors' variance
    agreement: float | None  # of a source: the correlation between its versions from other data
    pattern: list[float]  # how it shows at each sensor, in their units
    filter: list[float]  # the weights that make it from the sensors


def unsure_sources(components: Iterable[Mapping[str, Any]]) -> list[str]:
    """The names of those that do not come out the same twice. They are as a result lists them."""
    sources = (it for it in components if it["kind"] == SOURCE)
    return [it["name"] for it in sources if (it["agreement"] or 0) < REPEATS]


@dataclass(frozen=True)
class Unmixing:
    sensors: list[str]
    components: list[Component]  # the sources, strongest first, and then the artefacts

    @property
    def artefacts(self) -> list[str]:
        return [it.name for it in self.components if it.kind != SOURCE]

    def channels_of(self, channels: list[str]) -> tuple[str, ...]:
        """What those become: the components, and then any that are no sensors."""
        others = (name for name in channels if name not in self.sensors)
        return (*(it.name for it in self.components), *others)

    def applied(self, series: Series) -> Series:
        """A component is missing wherever a sensor is."""
        names = self.channels_of([*series.channels])
        sensors, others = (
            series.values[:, [*map(series.channels.index, some)]]
            for some in (self.sensors, names[len(self.components) :])
        )
        values = sensors @ np.array([it.filter for it in self.components]).T
        values = np.hstack([values, others])
        return replace(series, values=values, channels=names, differenced={}, original=None)
