"""How well a mechanism forecasts, and which of its lags that rests on.

Each function takes one fit for each of the target's outputs.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from gccore.base.arrays import Array
from gccore.mechanisms.effects import places_by_lag
from gccore.mechanisms.regression import Regression


def held_out_share(fits: Sequence[Regression], held: Array) -> float:
    """The squared error in the rows that are true in `held`, over the target's variance."""
    return sum(fit.held_out_error(held) for fit in fits) / _variance(fits)


def lag_scores(fits: Sequence[Regression], channels: Iterable[int], max_lag: int) -> Array:
    """(lag - 1,): the root of the share of the variance that those channels explain at each."""
    scores = np.zeros(max_lag)
    for channel in channels:
        for lag, theirs in places_by_lag(fits[0], channel).items():
            if lag <= max_lag:
                scores[lag - 1] += sum(fit.without(theirs)[1] for fit in fits)
    return np.asarray(np.sqrt(scores / len(fits[0].rows) / _variance(fits)))


def _variance(fits: Sequence[Regression]) -> float:
    """Of the outputs together. A value is in standard units already."""
    return 1.0 if len(fits) == 1 else sum(it.products[-1, -1] for it in fits) / len(fits[0].rows)
