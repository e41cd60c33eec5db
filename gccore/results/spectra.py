"""A graph by frequency: the spectrum of each pair, and a graph for each band."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gccore.base.arrays import Array, mean_where_known
from gccore.results.flows import Flows
from gccore.results.measures import step_up

SPECTRUM_ARRAYS = ("values", "low", "high", "pdc", "dtf")
# A band's measures, each (target, source), with their keys in one of its edges.
BAND_MEASURES = {
    "strengths": "strength",
    "strengths_low": "strength_low",
    "strengths_high": "strength_high",
    "strength_biases": None,
    "strength_errors": None,
    "net_strengths": "net_strength",  # less that of reversed time; only where the sensors mix
    "p_values": "p_value",
    "q_values": "q_value",
}


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The arrays are (target, source, frequency), in nats, with NaN where the data hold nothing."""

    frequencies: Array
    unit: str  # of the frequencies
    values: Array
    low: Array | None = None  # the 95% interval, at each frequency by itself
    high: Array | None = None
    # Partial directed coherence and the directed transfer function, from 0 to 1 and not in nats.
    pdc: Array | None = None
    dtf: Array | None = None

    def arrays(self) -> dict[str, Array]:
        """Those of SPECTRUM_ARRAYS that it has."""
        return {name: it for name in SPECTRUM_ARRAYS if (it := getattr(self, name)) is not None}

    @classmethod
    def mean_of(cls, spectra: Sequence[Self]) -> Self:
        """It has no interval."""
        means = {
            name: mean_where_known(known)
            for name in ("values", "pdc", "dtf")
            if (known := [it.arrays()[name] for it in spectra if name in it.arrays()])
        }
        return cls(spectra[0].frequencies, spectra[0].unit, **means)


@dataclass(frozen=True, eq=False)
class Band:
    """Its edges are predictors: they help a forecast in the band, and need not be direct."""

    name: str
    low: float
    high: float
    measures: dict[str, Array]  # named in BAND_MEASURES
    called: Array | None = None  # (target, source): true for each edge
    flows: Flows | None = None

    @classmethod
    def mean_of(cls, bands: Sequence[Self], overlap: float = 1) -> Self:
        """The mean strengths and flows, and the edges that most of them call."""
        strengths = mean_where_known([band.measures["strengths"] for band in bands])
        known = [band.flows for band in bands if band.flows]
        flows = Flows.mean_of(known, overlap) if known else None
        return replace(bands[0], measures={"strengths": strengths}, flows=flows).as_most_of(bands)

    def as_most_of(self, bands: Sequence["Band"]) -> Self:
        """With the edges that most of those call."""
        calls = sum(band.called.astype(int) for band in bands if band.called is not None)
        shape = self.measures["strengths"].shape
        return replace(self, called=np.broadcast_to(2 * calls > len(bands), shape))

    @property
    def measured(self) -> bool:
        """False if it lies outside what the data hold."""
        return bool(np.isfinite(self.measures["strengths"]).any())

    def at_rate(self, fdr: float) -> Self:
        q_values = self.measures.get("q_values")
        return self if q_values is None else replace(self, called=q_values <= fdr)

    def edges(self, channels: Sequence[str]) -> list[dict[str, Any]]:
        """Strongest first."""
        edges = []
        for target, source in [] if self.called is None else np.argwhere(self.called):
            edge: dict[str, Any] = {"source": channels[source], "target": channels[target]}
            for name, key in BAND_MEASURES.items():
                value = self.measures[name][target, source] if name in self.measures else np.nan
                edge |= {key: float(value) if np.isfinite(value) else None} if key else {}
            edges.append(edge)
        return sorted(edges, key=lambda edge: -(edge["strength"] or 0))

    def to_dict(self, channels: Sequence[str]) -> dict[str, Any]:
        measures = {name: self.measures.get(name) for name in BAND_MEASURES}
        about = {"name": self.name, "low": self.low, "high": self.high}
        leaders = self.flows.leaders(channels) if self.flows else []
        return about | measures | {"edges": self.edges(channels), "leaders": leaders}


def as_one_family(bands: list[Band]) -> list[Band]:
    """A leader's q-value becomes the larger of that within its band, and that over all of them."""
    tested = {it: it.flows for it in bands if it.flows and it.flows.p_values is not None}
    overall = step_up(np.array([flows.p_values for flows in tested.values()]))
    corrected = {
        band: replace(band, flows=replace(flows, q_values=np.maximum(flows.q_values, q_values)))
        for (band, flows), q_values in zip(tested.items(), overall, strict=True)
    }
    return [corrected.get(band, band) for band in bands]
