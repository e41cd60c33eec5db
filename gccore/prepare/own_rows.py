"""Which rows bear on each target, in a series whose holes were filled.

A target keeps only the rows where it was seen. A filled input is harmless unless the target depends
on it: other channels then give away some of what was not seen, and seem to act on the target. The
false effect is small, but with enough rows it shows. So those rows are left out once it could.
"""

import numpy as np

from gccore.base.arrays import Array
from gccore.data.lagged import FEWEST_ROWS, Standardised

CLEAR_Z = 4.0  # that the target depends on an input at all
HARMFUL_Z = 1.5  # the most that a hole may add to the z of a pair that has no edge
ROWS_PER_INPUT, LEAST_SHARE = 3, 0.2  # what is always left: for each channel and lag, and of all
MOST_VALUES = 20_000_000  # rows × channels × lags that are looked at


def own_rows(data: Standardised, max_lag: int) -> Array:
    """(node, sample): true where that sample may be forecast in a test of that target."""
    assert data.unseen is not None
    lagged, unseen = data.lagged(max_lag + 1), data.unseen[:, data.is_node]
    rows, kept = lagged.rows, np.ascontiguousarray(~unseen.T)
    if len(rows) < FEWEST_ROWS:
        return kept
    sizes = _dependence(lagged.values, rows, max_lag + 1)
    shares = unseen[rows].mean(axis=0)
    for target, ours in enumerate(kept):
        count = np.count_nonzero(ours[rows])
        harm = sizes[target] * shares[:, None] * np.sqrt(count)
        least = max(ROWS_PER_INPUT * len(kept) * max_lag, LEAST_SHARE * count, 2 * FEWEST_ROWS)
        harmful = np.argwhere(harm > HARMFUL_Z).tolist()
        for source, lag in sorted(harmful, key=lambda at: -harm[*at]):
            tainted = rows[unseen[rows - lag - 1, source]]
            if (left := count - np.count_nonzero(ours[tainted])) >= least:
                ours[tainted], count = False, left
    return kept


def _dependence(values: Array, rows: Array, lags: int) -> Array:
    """(target, source, lag - 1): roughly the size of each input's effect, or 0 if it is not clear.

    For a channel's own past that is its weight, and otherwise the correlation of their innovations.
    """
    channels = values.shape[1]
    rows = rows[: max(MOST_VALUES // (channels * lags), 2000)]
    own = values.T.take(rows - np.arange(lags + 1)[:, None], axis=1)
    own -= own.mean(axis=2, keepdims=True)
    gram = own @ own.mT + 1e-9 * len(rows) * np.eye(lags + 1)
    weights = np.linalg.solve(gram[:, 1:, 1:], gram[:, 1:, :1])[..., 0]
    surprises = np.zeros((rows[-1] + 1, channels))
    surprises[rows] = (own[:, 0] - np.einsum("cl,clr->cr", weights, own[:, 1:])).T
    surprises /= np.sqrt(np.square(surprises).sum(axis=0)).clip(1e-12)
    sizes = np.dstack([surprises[lag:].T @ surprises[:-lag] for lag in range(1, lags + 1)])
    sizes[np.diag_indices(channels)] = weights
    return np.where(np.abs(sizes) * np.sqrt(len(rows)) > CLEAR_Z, np.abs(sizes), 0)
