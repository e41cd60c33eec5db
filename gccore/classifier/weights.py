"""The trained weights, as plain arrays: nothing in their file is unpickled."""

from functools import cache
from pathlib import Path

import numpy as np

from gccore.base.placement import to_device, to_host
from gccore.classifier.network import Weights

SHIPPED = Path(__file__).with_name("weights.npz")


def save(weights: Weights, features: tuple[str, ...], path: Path) -> None:
    """With the names of the features that they were trained on, as `Features` has them."""
    arrays = {name: to_host(values).astype(np.float16) for name, values in weights.items()}
    np.savez_compressed(path, allow_pickle=False, features=features, **arrays)


@cache
def load(features: tuple[str, ...], path: Path = SHIPPED, device: str = "cpu") -> Weights:
    """They are refused unless they were trained on the features of those names, in that order."""
    with np.load(path) as saved:
        arrays = dict(saved)
    if tuple(arrays.pop("features")) != features:
        raise RuntimeError(f"{path} was trained on other features. Train the classifier again.")
    return {name: to_device(it.astype(np.float32), device) for name, it in arrays.items()}
