"""The lagged rows on the device, which every member shares, and batches of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import torch
from torch import Tensor

from gccore.data.lagged import Lagged

GRAM_ROWS = 4096


@dataclass(frozen=True, eq=False)
class Batch:
    inputs: Tensor  # (row, lag, source)
    present: Tensor  # (channel, row)
    covariates: Tensor  # (row, lag from 0 × covariate)


@dataclass(frozen=True, eq=False)
class Moments:
    """Means over rows, of products of the columns (inputs, a one, covariates) and the channels."""

    gram: Tensor  # (column, column)
    cross: Tensor  # (channel, column)
    power: Tensor  # (channel,)


@dataclass(frozen=True, eq=False)
class DeviceRows:
    values: Tensor  # (sample, channel)
    covariates: Tensor  # (sample, covariate)
    lags: Tensor  # 0 to max_lag
    ranks: Tensor  # see Lagged.ranks

    @classmethod
    def on(cls, device: torch.device, lagged: Lagged) -> "DeviceRows":
        return cls(
            torch.as_tensor(lagged.values, dtype=torch.float32, device=device),
            torch.as_tensor(lagged.covariates, dtype=torch.float32, device=device),
            torch.arange(lagged.max_lag + 1, device=device),
            torch.as_tensor(lagged.ranks()),
        )

    def batch(self, rows: Tensor) -> Batch:
        samples = rows[:, None] - self.lags
        past = self.values.index_select(0, samples[:, 1:].flatten())
        return Batch(
            past.view(len(rows), len(self.lags) - 1, -1),
            self.values.index_select(0, rows).T.contiguous(),
            self.covariates[samples].flatten(1),
        )

    def batches(self, rows: Tensor, size: int) -> Iterator[Batch]:
        """Of near-equal sizes: a small last one would make each epoch end on a noisy step."""
        return map(self.batch, rows.tensor_split(-(-len(rows) // size)))

    def moments(self, rows: Tensor) -> Moments:
        def gram(batch: Batch) -> Tensor:
            ones = torch.ones_like(batch.present[:1].T)
            columns = torch.cat(
                [batch.inputs.flatten(1), ones, batch.covariates, batch.present.T], 1
            )
            return (columns.T @ columns).double()

        whole = (reduce(torch.add, map(gram, self.batches(rows, GRAM_ROWS))) / len(rows)).float()
        split = len(whole) - self.values.shape[1]
        return Moments(whole[:split, :split], whole[split:, :split], whole.diagonal()[split:])
