"""The vector autoregression (equation 2)."""

import torch
from torch import Generator, Tensor

from gccore.networks.families.network import Network, Params


class Linear(Network):
    def start(self, generator: Generator, lags: int, sources: int) -> Params:
        return {"input": torch.zeros(1, lags, sources), "bias": torch.zeros(1)}

    def head(self, params: Params, drive: Tensor) -> Tensor:
        return drive.squeeze(1)

    def read_out(self, params: Params, weight: Tensor, inputs: Tensor) -> dict[str, Tensor]:
        strongest = weight[:, 0].gather(1, weight[:, 0].abs().argmax(dim=1, keepdim=True))
        return {"signs": strongest.squeeze(1).sign().to(torch.int8)}
