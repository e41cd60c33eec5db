"""The vector autoregression (equation 2)."""

import torch
from torch import Generator, Tensor

from gccore.models.network import Params, first_layer


class Linear:
    def start(self, generator: Generator, lags: int, sources: int) -> Params:
        return {"input": torch.zeros(1, lags, sources), "bias": torch.zeros(1)}

    def forecast(self, params: Params, weight: Tensor, inputs: Tensor) -> Tensor:
        return first_layer(weight, params["bias"], inputs).squeeze(1)
