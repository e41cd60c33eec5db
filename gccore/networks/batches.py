"""The lagged rows on the device, which every member shares, and batches of them."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from gccore.data.lagged import Lagged


@dataclass(frozen=True, eq=False)
class Batch:
    inputs: Tensor  # (row, lag, source)
    present: Tensor  # (channel, row)
    covariates: Tensor  # (row, lag from 0 × covariate)


@dataclass(frozen=True, eq=False)
class DeviceRows:
    values: Tensor  # (sample, channel)
    covariates: Tensor  # (sample, covariate)
    lags: Tensor  # 0 to max_lag
    ranks: Tensor  # see Lagged.ranks

    @classmethod
    def on(cls, device: str, lagged: Lagged) -> "DeviceRows":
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


class Shuffled:
    """Batches of near-equal sizes: a small last one would make each epoch end on a noisy step.

    The order is drawn on the CPU, so that every device sees the same batches.
    """

    def __init__(
        self, rows: Tensor, epochs: int, per_epoch: int, generator: torch.Generator
    ) -> None:
        self._rows, self._epochs, self._per_epoch = rows, epochs, per_epoch
        self._generator = generator
        self.state = generator.get_state()  # as the present epoch began, for a Checkpoint

    def starting_at(self, step: int) -> Iterator[Tensor]:
        rows, generator = self._rows, self._generator.set_state(self.state)
        epoch, taken = divmod(step, self._per_epoch)
        for _ in range(epoch, self._epochs):
            self.state.copy_(generator.get_state())
            order = torch.randperm(len(rows), generator=generator, pin_memory=rows.is_cuda)
            shuffled = rows[order.to(rows.device, non_blocking=True)]
            yield from shuffled.tensor_split(self._per_epoch)[taken:]
            taken = 0
