"""The trained weights, as plain arrays with a first axis for the network. Nothing is unpickled."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from gccore.base.placement import to_device
from gccore.classifier.network import Weights

SHIPPED = Path(__file__).with_name("weights.npz")
FOR_SOURCES = SHIPPED.with_name("weights_for_sources.npz")  # those, trained on from there


def save(networks: Sequence[Weights], features: tuple[str, ...], path: Path) -> None:
    """With the names of the features that they were trained on, as `Features` has them."""
    arrays = {name: np.array([it[name] for it in networks], np.float16) for name in networks[0]}
    np.savez_compressed(path, allow_pickle=False, features=features, **arrays)


@cache
def load(features: tuple[str, ...], path: Path = SHIPPED, device: str = "cpu") -> list[Weights]:
    """They are refused unless they were trained on the features of those names, in that order."""
    with np.load(path) as saved:
        arrays = dict(saved)
    if tuple(arrays.pop("features")) != features:
        raise RuntimeError(f"{path} was trained on other features. Train the classifier again.")
    stacks = (to_device(it.astype(np.float32), device) for it in arrays.values())
    return [dict(zip(arrays, network, strict=True)) for network in zip(*stacks, strict=True)]
