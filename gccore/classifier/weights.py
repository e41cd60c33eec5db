"""The trained weights, as plain arrays: nothing in their file is unpickled."""

from functools import cache
from pathlib import Path

import numpy as np

from gccore.base.placement import to_device, to_host
from gccore.classifier.network import Weights

SHIPPED = Path(__file__).with_name("weights.npz")


def save(weights: Weights, path: Path) -> None:
    arrays = {name: to_host(values).astype(np.float16) for name, values in weights.items()}
    np.savez_compressed(path, allow_pickle=False, **arrays)


@cache
def load(path: Path = SHIPPED, device: str = "cpu") -> Weights:
    with np.load(path) as saved:
        return {name: to_device(it.astype(np.float32), device) for name, it in saved.items()}
