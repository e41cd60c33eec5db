"""A batch as the first layer meets it, and that layer for members that see only some sources."""

import numpy as np

from gccore.base.arrays import Array
from gccore.base.jit import kernel
from gccore.networks.fused.lanes import NARROW, WIDTH, add_product, as_lanes, gather_sums, splat

LINE = 16  # floats in a cache line


@kernel
def gather(
    values: Array, covariates: Array, rows: Array, lags: int, inputs: Array, present: Array
) -> None:
    """Fill in inputs (step, column, row) and present (channel, row).

    A step's columns are its lags of every source, a column of ones, and the covariates. An LSTM has
    a step for each lag, and other networks one for all.
    """
    steps, channels, known = len(inputs), values.shape[1], covariates.shape[1]
    ones = lags // steps * channels
    for first in range(0, len(rows), LINE):
        some = rows[first : first + LINE]
        for lag in range(lags + 1):
            step, column = divmod((lag - 1) * channels, ones)
            for channel in range(channels):
                line = inputs[step, column + channel, first:] if lag else present[channel, first:]
                for at in range(len(some)):
                    line[at] = values[np.uintp(some[at] - lag), channel]
            for covariate in range(known):
                column = ones + 1 + lag * known + covariate
                for step in range(steps):
                    for at in range(len(some)):
                        inputs[step, column, first + at] = covariates[some[at] - lag, covariate]


@kernel
def screened_drive(weight: Array, inputs: Array, picks: Array, drives: Array) -> None:
    """drives (member, unit, row) = weight (member, unit, column) @ inputs[picks[member]]."""
    every, drive = as_lanes(inputs), as_lanes(drives)
    members, units, columns = weight.shape
    seen = as_lanes(np.empty(columns * WIDTH, np.float32))
    for member in range(members):
        for tile in range(every.shape[1]):
            for column in range(columns):
                seen[column] = every[picks[member, column], tile]
            for unit in range(0, units, 2):  # two at a time halves the loads
                other = min(unit + 1, units - 1)
                first, second = splat(0.0), splat(0.0)
                for column in range(columns):
                    first += weight[member, unit, column] * seen[column]
                    second += weight[member, other, column] * seen[column]
                drive[member, unit, tile], drive[member, other, tile] = first, second


@kernel
def screened_gradient(by_drives: Array, inputs: Array, picks: Array, by_weight: Array) -> None:
    """The backward pass of `screened_drive`."""
    every, by_drive = as_lanes(inputs), as_lanes(by_drives)
    members, units, columns = by_weight.shape
    sums = np.empty((2 * units, NARROW), np.float32)
    for member in range(members):
        for column in range(0, columns, 2):
            other = min(column + 1, columns - 1)
            sums.fill(0)
            for tile in range(every.shape[1]):
                first = every[picks[member, column], tile]
                second = every[picks[member, other], tile]
                for unit in range(units):
                    by_unit = by_drive[member, unit, tile]
                    add_product(sums, unit, by_unit, first)
                    add_product(sums, units + unit, by_unit, second)
            gather_sums(sums[:units], by_weight[member, :, column])
            gather_sums(sums[units:], by_weight[member, :, other])
