"""The samples that an autoregression is fitted to, and the order that they call for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gccore.base.arrays import Array
from gccore.base.placement import Placed, to_device, to_host
from gccore.base.sharing import shared_property
from gccore.data.lagged import FEWEST_ROWS, Standardised
from gccore.linear.moments import Moments, lagged_gram
from gccore.linear.order import best_lag, past_first
from gccore.linear.spectral.nodes import Nodes
from gccore.prepare.diagnostics import independent_channels, zero_sum_channels

MARGIN = 1  # lags past the criterion's choice
MOST_INPUTS, MOST_STATES = 2000, 300  # channels × order, and the largest group × order
KEPT_ROWS = 0.6  # the share that the longest order tried must leave
SPARE_ROWS = 10


@dataclass(frozen=True, eq=False)
class Signals:
    moments: Moments  # of the channels that are modelled, standardised
    samples: Array  # (sample,): the place of each in the series
    nodes: Nodes
    stride: int = 1  # the samples are one in so many of the series'
    floor: float = 0.0  # the variance of white noise that is taken to be added to each channel
    device: str = "cpu"  # where the products of their rows are formed

    @classmethod
    def of(
        cls,
        data: Standardised,
        groups: Sequence[Array],
        device: str = "cpu",
        moments: Moments | None = None,
    ) -> "Signals":
        """Of channels of which none is a function of the rest.

        groups are places among the data's nodes. The covariates become channels, one sample early,
        so that they count from lag 0. `moments` are the nodes', and serve if all are modelled.
        """
        whole = replace(data, covariates=()) if data.covariates else data
        values, history = whole.lagged(0).values, data.series.history()
        if data.covariates:
            values = values.copy()
            values[:-1, ~data.is_node] = values[1:, ~data.is_node]
            history = np.where(np.r_[history[1:] <= 0, True], -1, history)
        samples = np.flatnonzero(history >= 0)
        kept, every = independent_channels(values, history), np.arange(len(history))
        if moments and len(kept) == len(data.nodes) == values.shape[1]:
            return cls(moments, every, Nodes(groups, np.eye(len(kept))), device=device)
        values, history = values[samples] - values[samples].mean(axis=0), history[samples]
        spread = np.sqrt(np.square(values).mean(axis=0))
        values /= np.where(spread > 1e-9, spread, np.inf)
        readout, rest = np.eye(len(spread))[:, kept], np.setdiff1d(np.arange(len(spread)), kept)
        if len(rest):
            steps = np.diff(values, axis=0)[history[1:] > 0]
            readout[rest] = np.linalg.lstsq(steps[:, kept], steps[:, rest])[0].T
            if (summed := zero_sum_channels(whole)).any():  # these share a unit, which then matters
                units = (whole.units[1] * spread)[summed]
                readout[summed] *= (units / units.mean())[:, None]
        channels = np.flatnonzero(data.is_node)
        nodes = Nodes([channels[group] for group in groups], readout)
        moments = Moments(np.ascontiguousarray(values[:, kept]), history)
        return cls(moments, samples, nodes, device=device)

    @property
    def channels(self) -> int:
        return int(self.moments.values.shape[1])

    @shared_property
    def placed(self) -> Placed:
        return to_device(self.moments.values, self.device)

    def thinned(self, stride: int, floor: float) -> "Signals":
        """For a series with nothing above some frequency. floor is as in Passband.

        An empty band would let a fit forecast the rest almost exactly, so noise is to fill it.
        """
        moments, samples = self.moments, self.samples
        if stride > 1:
            kept = moments.history % stride == 0
            moments = Moments(moments.values[kept], moments.history[kept] // stride)
            samples = samples[kept]
        return Signals(moments, samples, self.nodes, stride, floor / stride, self.device)

    def rows(self, order: int) -> Array:
        return self.moments.rows(order)

    def gram(self, order: int, rows: Array | None = None) -> Array:
        """As `lagged_gram`, with the floor."""
        if rows is None:
            gram, rows = self.moments.gram(order, self.placed), self.rows(order)
        else:
            gram = to_host(lagged_gram(self.placed, rows, order))
        np.einsum("acac->ac", gram)[:] += self.floor * len(rows)
        return gram

    def affords(self, order: int) -> bool:
        """Whether the rows leave the innovations a covariance of full rank."""
        needed = max(self.channels * (order + 1) + SPARE_ROWS, FEWEST_ROWS)
        return self.channels > 1 and bool(self.nodes.sources) and len(self.rows(order)) >= needed

    def longest_order(self, delay: int) -> int:
        """The longest worth trying, for effects up to `delay` samples late. It is at least 1."""
        channels, largest_group = max(self.channels, 1), max(map(len, self.nodes.groups))
        longest = min(delay, MOST_INPUTS // channels, MOST_STATES // largest_group)
        orders = np.arange(longest + 2)
        rows = len(self.samples) - np.searchsorted(np.sort(self.moments.history), orders)
        enough = (rows >= 3 * channels * (orders + 1)) & (rows >= KEPT_ROWS * rows[1])
        return max(int(enough[: longest + 1].sum()) - 1, 1)

    def ends_at(self, order: int) -> bool:
        """Whether the rows, and no limit on the cost, forbid a longer order."""
        affordable = self.channels * (order + 1) <= MOST_INPUTS
        return affordable and self.longest_order(order + 1) <= order

    def best_order(self, longest: int) -> int:
        """By the AIC, corrected for few rows (Hurvich and Tsai 1993), and then a little more.

        An order too low biases a spectrum, and one too high only widens its interval.
        """
        channels = self.channels

        def charge(rows: int, used: int) -> float:
            return 2 * rows / max(rows - used - channels - 1, 1)

        gram, rows = past_first(self.gram(longest)), len(self.rows(longest))
        return min(best_lag(gram, channels, rows, charge) + MARGIN, longest)
