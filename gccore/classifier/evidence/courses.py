"""Short time courses, as of genes, in which the first few samples say the most.

Elsewhere a row needs a whole past, which loses those. Here a course's first sample stands in for
the time before it. This evidence is 0 for longer runs, which lose little.
"""

import numpy as np

from gccore.classifier.evidence import autoregression
from gccore.classifier.evidence.autoregression import Products
from gccore.classifier.evidence.excerpt import as_columns, unit_columns
from gccore.classifier.evidence.runs import Runs
from gccore.classifier.evidence.scales import Named, under

LONGEST_COURSE = 50
# Each view's order, its first row, and whether each course has its own mean. These were chosen
# with DREAM3 and DREAM4 in view.
VIEWS = {"order 3": (3, 1, False), "order 5": (5, 2, False), "own means": (1, 1, True)}


def features(runs: Runs) -> Named:
    """The runs are on the host."""
    found: Named = {}
    for name, view in VIEWS.items():
        each = dict.fromkeys(
            autoregression.WITH_HUBS, np.zeros((*runs.values.shape[1:], runs.channels))
        )
        if runs.usual_length <= LONGEST_COURSE:
            each = autoregression.with_hubs(_products(runs, *view))
        found |= under(name, each)
    return found


def _products(runs: Runs, order: int, first: int, own_means: bool) -> Products:
    rows = runs.rows(first)
    lags = np.minimum(np.arange(order + 1)[:, None], runs.history[rows])
    lagged = as_columns(runs.values[rows - lags]).reshape(runs.values.shape[1], -1, len(rows))
    if own_means:
        starts = np.flatnonzero(runs.history[rows] == first)
        lengths = np.diff(starts, append=len(rows))
        lagged -= (np.add.reduceat(lagged, starts, axis=2) / lengths).repeat(lengths, axis=2)
    gram = unit_columns(lagged) @ lagged.mT
    return Products(gram.reshape(-1, *2 * (order + 1, runs.channels)), len(rows))
