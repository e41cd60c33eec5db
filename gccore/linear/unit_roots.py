"""Each channel's order of integration, by augmented Dickey-Fuller tests of all channels at once.

statsmodels' `adfuller` gives the same statistics, but to load it takes longer than a default fit.
"""

import numpy as np

from gccore.base.arrays import Array
from gccore.data.lagged import FEWEST_ROWS, Standardised

MOST_ROWS, MOST_LAGS = 3000, 12
# MacKinnon's (2010) critical values, as polynomials in one over the rows: with a constant and with
# a trend, each at 1%, and with a constant at 10%.
LEVEL = -3.43035, -6.5393, -16.786, -79.433
AROUND_A_TREND = -3.95877, -9.0531, -28.428, -134.155
OF_THE_STEPS = -2.56677, -1.5384, -2.809


def integration_orders(data: Standardised) -> Array:
    """(node,): 0, 1 or 2, or NaN for a category, a constant, or with too few rows.

    A channel is of order 0 if it clearly returns to a level or to a trend. Otherwise it is of order
    1 if its steps at all seem to return to theirs, and of order 2 if even they do not.
    """
    orders, enough = np.full(len(data.nodes), np.nan), max(2 * FEWEST_ROWS, data.count_rows(1) / 2)
    usual = min(
        int(np.cbrt(max(min(data.count_rows(1), MOST_ROWS), 1)) / 2) + 1, MOST_LAGS
    )  # after Said and Dickey
    lags = next((it for it in range(usual, -1, -1) if data.count_rows(it + 2) >= enough), None)
    if lags is None or data.series.uneven:
        return orders
    values, rows = data.lagged(0).values.T, data.lagged(lags + 2).rows[-MOST_ROWS:]
    values, rows = values[:, rows[0] - lags - 2 : rows[-1] + 1], rows - rows[0] + lags + 2
    level, trend = dickey_fuller(values, rows, lags)
    orders = 1.0 * ((level > _critical(LEVEL, rows)) & (trend > _critical(AROUND_A_TREND, rows)))
    if (wander := orders > 0).any():
        steps = np.diff(values[wander], prepend=0)
        orders[wander] += dickey_fuller(steps, rows, lags)[0] > _critical(OF_THE_STEPS, rows)
    is_amount = ~np.isin(data.nodes, [*data.series.categories]) & (
        np.ptp(values[:, rows], axis=1) > 0
    )
    return np.where(is_amount, orders, np.nan)


def dickey_fuller(values: Array, rows: Array, lags: int) -> Array:
    """(2, channel): t with a constant, and with a trend too. values is (channel, sample)."""
    steps = np.diff(values, prepend=0)[:, rows - np.arange(lags, -1, -1)[:, None]]
    time = np.broadcast_to((rows - rows.mean()) / rows.std(), steps[:, :1].shape)
    # The lagged steps come first, and then the time, the last level and the step that follows it.
    both = np.concatenate([steps[:, :-1], time, values[:, None, rows - 1], steps[:, -1:]], axis=1)
    both -= both.mean(axis=2, keepdims=True)
    products = both @ both.mT
    products += np.eye(lags + 3) * (1e-12 * products.diagonal(0, 1, 2)[:, None] + 1e-30)
    found = []
    for kept in (np.delete(np.arange(lags + 3), lags), np.arange(lags + 3)):
        last = np.linalg.cholesky(products[:, kept][..., kept])[:, -1]
        found.append(last[:, -2] / last[:, -1] * np.sqrt(len(rows) - len(kept)))
    return np.array(found)


def _critical(coefficients: tuple[float, ...], rows: Array) -> float:
    return float(np.polynomial.polynomial.polyval(1 / len(rows), coefficients))
