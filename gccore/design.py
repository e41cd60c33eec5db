"""The lagged design on the device, shared by every member."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from gccore.errors import InputError
from gccore.lagged import Lagged


@dataclass(frozen=True, eq=False)
class Design:
    values: Tensor  # (sample, channel)
    lags: Tensor  # 1 to max_lag
    ranks: Tensor  # see Lagged.ranks

    @classmethod
    def on(cls, device: torch.device, lagged: Lagged) -> "Design":
        return cls(
            torch.as_tensor(lagged.values, dtype=torch.float32, device=device),
            torch.arange(1, lagged.max_lag + 1, device=device),
            torch.as_tensor(lagged.ranks()),
        )

    def batches(self, rows: Tensor, size: int) -> Iterator[tuple[Tensor, Tensor]]:
        """Inputs (row, lag, source) and the present (channel, row), in near-equal batches.

        A small last batch would make each epoch end on a noisy step.
        """
        for batch in rows.tensor_split(-(-len(rows) // size)):
            past = self.values.index_select(0, (batch[:, None] - self.lags).flatten())
            yield past.view(len(batch), len(self.lags), -1), self.values[batch].T.contiguous()


def find_device(name: str | None = None) -> torch.device:
    """The device of that name; with none, a GPU where there is one."""
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if name not in ["cpu", *gpus] and not (name == "cuda" and gpus):
        raise InputError(f"There is no device {name!r} here. Use {' or '.join(['cpu', *gpus])}.")
    return torch.device(name)
