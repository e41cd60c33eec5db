"""The lagged design on the device, shared by every member."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from gccore.errors import InputError
from gccore.lagged import Lagged


@dataclass(frozen=True, eq=False)
class Batch:
    inputs: Tensor  # (row, lag, source)
    present: Tensor  # (channel, row)
    covariates: Tensor  # (row, lag from 0 × covariate)


@dataclass(frozen=True, eq=False)
class Design:
    values: Tensor  # (sample, channel)
    covariates: Tensor  # (sample, covariate)
    lags: Tensor  # 0 to max_lag
    ranks: Tensor  # see Lagged.ranks

    @classmethod
    def on(cls, device: torch.device, lagged: Lagged) -> "Design":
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


def find_device(name: str | None = None) -> torch.device:
    """The device of that name; with none, a GPU where there is one."""
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if name not in ["cpu", *gpus] and not (name == "cuda" and gpus):
        raise InputError(f"There is no device {name!r} here. Use {' or '.join(['cpu', *gpus])}.")
    return torch.device(name)
