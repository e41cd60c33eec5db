"""How much each channel sends and receives, and whether it leads: whether it sends the more."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special

from gccore.base.algebra import Z
from gccore.base.arrays import Array, as_lists, mean_where_known
from gccore.results.measures import step_up

Leader = dict[str, Any]
LEADER_KEYS = ("channel", "outflow", "inflow", "net", "low", "high", "q_value")


@dataclass(frozen=True, eq=False)
class Flows:
    """Each array is (channel,), in nats, with NaN for a channel that has no strength."""

    outflow: Array
    inflow: Array
    low: Array  # the 95% interval of the net flow
    high: Array
    q_values: Array  # that the net flow is above 0
    # A fit needs the rest to sum, pool or correct flows again. They are not stored.
    p_values: Array | None = None
    inflation: Array | None = None  # of the net flow's variance, since its pairs err together
    reversal: Array | None = None  # the z of the net flow against reversed time, if sensors mix

    @classmethod
    def of(
        cls, measures: Mapping[str, Array], inflation: Array | None, reversal: Array | None
    ) -> Self:
        """From a graph's or a band's strengths. Each loses its bias, or noise would add up."""
        strengths = measures["strengths"] - measures["strength_biases"]
        known = np.isfinite(strengths) & ~np.eye(len(strengths), dtype=bool)
        absent = np.where((known | known.T).any(axis=0), 0, np.nan)
        outflow, inflow = (strengths.sum(axis, where=known).clip(0) + absent for axis in (0, 1))
        variances = np.where(known, np.square(np.nan_to_num(measures["strength_errors"])), 0)
        variance = (variances + variances.T).sum(axis=0) * (1 if inflation is None else inflation)
        return replace(cls._tested(outflow, inflow, variance, reversal), inflation=inflation)

    @classmethod
    def mean_of(cls, several: Sequence[Self], overlap: float = 1) -> Self:
        """Over windows or conditions. overlap is how many of them a sample lies in.

        The error is at least that which their scatter shows, so a few wild ones make no leader.
        """
        outflow, inflow, variance = (
            mean_where_known(each)
            for each in zip(*((it.outflow, it.inflow, it.errors**2) for it in several), strict=True)
        )
        count = np.isfinite([it.net for it in several]).sum(axis=0).clip(1)
        scatter = mean_where_known([(it.net - (outflow - inflow)) ** 2 for it in several])
        variance = np.fmax(variance, scatter * count / np.maximum(count - 1, 1))
        checked, reversal = [it.reversal for it in several if it.reversal is not None], None
        if 2 * len(checked) >= len(several):  # by Stouffer's rule
            reversal = mean_where_known(checked) * np.sqrt(max(len(checked) / overlap, 1))
        return cls._tested(outflow, inflow, variance / np.maximum(count / overlap, 1), reversal)

    @classmethod
    def from_leaders(cls, channels: Sequence[str], leaders: Sequence[Leader]) -> Self:
        by_name = {it["channel"]: it for it in leaders}
        keys = "outflow", "inflow", "low", "high", "q_value"
        return cls(*(np.array([by_name[it][key] for it in channels], float) for key in keys))

    @property
    def net(self) -> Array:
        return np.asarray(self.outflow - self.inflow)

    @property
    def errors(self) -> Array:
        """The net flow's standard error."""
        return np.asarray((self.high - self.low) / (2 * Z))

    def leading(self, fdr: float) -> Array:
        """True for each channel that is called a leader at that rate."""
        return np.asarray((self.net > 0) & (self.q_values <= fdr))

    def large(self, fdr: float) -> Array:
        """True for each channel that would lead by its net flow alone, with no time reversal."""
        return np.asarray(step_up(special.ndtr(-self.net / (self.errors + 1e-30))) <= fdr)

    def again(self, measures: Mapping[str, Array]) -> Self:
        """For the same rows, once some of their strengths have been replaced."""
        return self.of(measures, self.inflation, self.reversal)

    def leaders(self, channels: Sequence[str]) -> list[Leader]:
        """Every channel, by falling net flow."""
        table = np.array([self.outflow, self.inflow, self.net, self.low, self.high, self.q_values])
        rows, order = as_lists(table.T), np.argsort(-self.net, kind="stable")
        return [dict(zip(LEADER_KEYS, [channels[at], *rows[at]], strict=True)) for at in order]

    @classmethod
    def _tested(
        cls, outflow: Array, inflow: Array, variance: Array, reversal: Array | None
    ) -> Self:
        """Mixing alone gives net flows, so there a leader must lead against reversed time too.

        That test would not do by itself, since channels with correlated noise pass it.
        """
        net, errors = outflow - inflow, np.sqrt(variance)
        z = net / (errors + 1e-30)
        p_values = special.ndtr(-(z if reversal is None else np.minimum(z, reversal)))
        ends = net - Z * errors, net + Z * errors
        return cls(outflow, inflow, *ends, step_up(p_values), p_values, reversal=reversal)
