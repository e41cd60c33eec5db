"""Arrays that may lie on a GPU: NumPy's on the CPU, and torch's anywhere else.

Work on long series is written once, in what the two libraries have in common. Only `to_host` waits
for a device, and only a device other than "cpu" loads torch.
"""

from typing import Any

import numpy as np

from gccore.base.arrays import Array

Placed = Any  # an array of either library


def library(array: Placed) -> Any:
    if isinstance(array, np.ndarray):
        return np
    import torch

    return torch


def to_device(array: Placed, device: str) -> Placed:
    if device == "cpu" or not isinstance(array, np.ndarray):
        return array
    import torch

    return torch.tensor(np.ascontiguousarray(array), device=device)


def beside(other: Placed, array: Array) -> Placed:
    """The array, on the other's device."""
    if isinstance(other, np.ndarray):
        return array
    return library(other).tensor(np.array(array, order="C"), device=other.device)


def to_host(array: Placed) -> Array:
    return array if isinstance(array, np.ndarray) else np.asarray(array.detach().cpu())


def single(array: Placed) -> Placed:
    """In single precision."""
    return library(array).asarray(array, dtype=library(array).float32)


def double(array: Placed) -> Placed:
    """In double precision."""
    return library(array).asarray(array, dtype=library(array).float64)


def contiguous(array: Placed) -> Placed:
    return np.ascontiguousarray(array) if isinstance(array, np.ndarray) else array.contiguous()


def zeros(like: Placed, *shape: int) -> Placed:
    return library(like).zeros(shape, dtype=like.dtype, device=like.device)


def identity(like: Placed) -> Placed:
    """Of the size of those matrices, (..., row, column)."""
    return library(like).eye(like.shape[-1], dtype=like.dtype, device=like.device)


def diagonal(matrices: Placed) -> Placed:
    return matrices.diagonal(0, -2, -1)


def products(left: Placed, right: Placed) -> Placed:
    """(graph, channel, channel): sums over the samples of two arrays (sample, graph, channel).

    The axis of graphs may be absent.
    """
    return left.swapaxes(0, -2).mT @ right.swapaxes(0, -2)
