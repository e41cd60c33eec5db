"""A forecast: the mean of many simulated futures, and the range that holds 95% of them."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.mechanisms.questions.running import futures
from gccore.mechanisms.questions.widening import Widening
from gccore.mechanisms.system.system import Recent, System

FEWEST_PATHS, MOST_PATHS = 200, 2000
MOST_VALUES = 8_000_000  # in all the paths, unless that leaves too few


class Forecast(NamedTuple):
    """Each is (reading, step), in the file's units."""

    mean: Array
    low: Array
    high: Array


def forecast(system: System, recent: Recent, steps: int, rng: Generator) -> Forecast:
    columns, size = system.columns, len(system.columns.owners) * (steps + 2 * system.depth)
    count = 2 * int(np.clip(MOST_VALUES / size, FEWEST_PATHS, MOST_PATHS) / 2)
    paths = futures(
        system, recent, steps, count, rng, Widening.of(system, recent, steps, count, rng)
    )
    values = columns.summed(paths.values[:, -steps:], paths.before)
    read, of_means = columns.read(values), columns.read(values.mean(axis=2))
    mean = read.mean(axis=2)
    for at, (_, _, turn) in enumerate(columns.readings):
        if turn:  # an angle's range is around its mean direction, and so may pass 0 or a turn
            mean[at] = of_means[at]
            read[at] = (read[at] - (opposite := mean[at, :, None] - turn / 2)) % turn + opposite
    read.sort(axis=2)
    ends = np.array([0.025, 0.975]) * (read.shape[2] + 1) - 1
    found = np.array([mean, *read[..., ends.round().astype(int)].transpose(2, 0, 1)])
    # What has stopped at 0, as a count does, goes no lower. One that is 0 or 1 goes no higher.
    places = [it.column for it in columns.readings]
    stops = (columns.least[places] == 0)[:, None]
    is_share = stops & (columns.greatest[places] == 1)[:, None]
    return Forecast(*found.clip(np.where(stops, 0, -np.inf), np.where(is_share, 1, np.inf)))
