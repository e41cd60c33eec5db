"""Johansen's test, the long-run relations and each channel's adjustment, by statsmodels."""

from typing import Any

import numpy as np

from gccore.base.arrays import Array, as_lists

# For each trend, what Johansen's test and the error-correction model call it.
DETERMINISTIC = {"none": (-1, "n"), "constant": (0, "co"), "linear": (1, "colo")}
AT_FIVE_PERCENT = 1  # the place of those critical values


def cointegration(values: Array, max_lag: int, trend: str, rank: int | str) -> dict[str, Any]:
    """The listing, for unbroken values (sample, channel). `rank` may be auto, for the test's own.

    It takes at least one lagged difference. With none, statsmodels' test sets each step against the
    level that follows it, and not the one before.
    """
    from statsmodels.tsa.vector_ar import vecm  # it takes a second to load

    (order, terms), lags, count = DETERMINISTIC[trend], max(max_lag - 1, 1), values.shape[1]
    units = np.diff(values, axis=0).std(axis=0)  # or channels of unlike sizes would lose digits
    test = vecm.coint_johansen(values / units, order, lags)
    columns = {
        "eigenvalue": test.eig,
        "trace": test.lr1,
        "trace_critical": test.cvt[:, AT_FIVE_PERCENT],
        "max_eigenvalue": test.lr2,
        "max_eigenvalue_critical": test.cvm[:, AT_FIVE_PERCENT],
    }
    tested = int(np.r_[columns["trace"] < columns["trace_critical"], True].argmax())
    rank = tested if isinstance(rank, str) else rank
    listing: dict[str, Any] = {
        "rank": rank,
        "tested_rank": tested,
        "lagged_differences": lags,
        "samples": len(values),
        "tests": [
            {"rank": at} | {key: float(it[at].real) for key, it in columns.items()}
            for at in range(count)
        ],
    }
    names = "relations", "relation_errors", "adjustments", "adjustment_errors"
    if not 0 < rank < count:
        return listing | {name: [] for name in names}
    fit = vecm.VECM(values / units, k_ar_diff=lags, coint_rank=rank, deterministic=terms).fit()
    scales = units[:rank, None] / units  # each relation is in the unit of its own first channel
    found = (
        fit.beta.T * scales,
        _errors_of_relations(values / units, lags, order, fit).T * scales,
        fit.alpha.T / scales,
        fit.stderr_alpha.T / scales,
    )
    return listing | {name: as_lists(it.real) for name, it in zip(names, found, strict=True)}


def _errors_of_relations(values: Array, lags: int, order: int, fit: Any) -> Array:
    """(channel, relation). order is that of the trend.

    The formula is that of statsmodels' `stderr_beta`, which with several relations puts the numbers
    in the wrong cells.
    """
    steps, rank = np.diff(values, axis=0), fit.coint_rank
    levels = values[lags:-1, rank:]
    earlier = [steps[lags - lag : -lag] for lag in range(1, lags + 1)]
    given = np.hstack([*earlier, np.vander(np.linspace(0, 1, len(levels)), order + 1)])
    left = levels - given @ np.linalg.lstsq(given, levels)[0]
    of_channels = np.linalg.inv(left.T @ left).diagonal()
    of_relations = np.linalg.inv(fit.alpha.T @ np.linalg.solve(fit.sigma_u, fit.alpha)).diagonal()
    return np.vstack([np.zeros((rank, rank)), np.sqrt(np.outer(of_channels, of_relations))])
