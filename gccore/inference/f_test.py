"""The classical conditional Granger test: an F test of one source's lags in one equation."""

import numpy as np
from scipy import stats

from gccore.lagged import Lagged
from gccore.recipe import Recipe
from gccore.series import Array

MOST_COLUMNS = 10_000  # the factorisation's memory grows with their square
RANK_TOLERANCE = 1e-6  # above the rounding of single-precision files
CHUNK_ROWS = 4096


def obstacle(rows: int, recipe: Recipe) -> str | None:
    """Why the test cannot be run, if it cannot."""
    conditions = 1 + len(recipe.covariates) * (recipe.max_lag + 1)
    columns = len(recipe.channels) * len(recipe.lags) + conditions
    if rows <= columns:
        return f"its {columns:,} coefficients per target need more than the {rows:,} usable rows"
    if columns > MOST_COLUMNS:
        return f"it has {columns:,} coefficients per target, and the limit is {MOST_COLUMNS:,}"
    return None


def p_values(lagged: Lagged, tested_lags: tuple[int, ...]) -> Array:
    """(target, source). NaN where the other inputs fix a source, or the past fixes a target."""
    lags, channels = len(tested_lags), lagged.values.shape[1]
    triangle = _triangle(lagged, np.array(tested_lags) - 1)
    columns, past = triangle.shape[1] - channels, slice(lags * channels)
    left, singular, right = np.linalg.svd(triangle[:columns, :columns])
    kept = singular > RANK_TOLERANCE * np.sqrt(len(lagged.rows))
    rotated = left.T @ triangle[:columns, columns:]
    residual = np.square(triangle[columns:, columns:]).sum(0) + np.square(rotated[~kept]).sum(0)
    freedom = len(lagged.rows) - kept.sum()

    # Row c of `loading` turns the rotated targets into coefficient c. Dropping a source's lags
    # adds to the residual exactly the part of a target that lies in the span of their rows.
    loading = (right[kept].T / singular[kept])[past].reshape(lags, channels, -1)
    basis, _ = np.linalg.qr(loading.transpose(1, 2, 0))  # (source, direction, lag)
    explained = np.square(basis.transpose(0, 2, 1) @ rotated[kept]).sum(axis=1).T

    noisy = residual > RANK_TOLERANCE**2 * len(lagged.rows)
    variance = np.where(noisy, residual / freedom, np.nan)
    found: Array = stats.f.sf(explained / lags / variance[:, None], lags, freedom)
    in_null_space = np.square(right[~kept]).sum(axis=0)[past].reshape(lags, channels).sum(axis=0)
    found[:, in_null_space > RANK_TOLERANCE] = np.nan
    return found


def _triangle(lagged: Lagged, lag_places: Array) -> Array:
    """R of the QR factorisation of [past, 1, covariates, present], a chunk of rows at a time."""
    conditions = 1 + lagged.covariates.shape[1] * (lagged.max_lag + 1)
    width = conditions + (len(lag_places) + 1) * lagged.values.shape[1]
    triangle = np.empty((0, width))
    size = max(CHUNK_ROWS, width)
    for start in range(0, len(lagged.rows), size):
        rows = lagged.rows[start : start + size]
        past = lagged.inputs(rows)[:, lag_places].reshape(len(rows), -1)
        chunk = np.column_stack(
            [past, np.ones(len(rows)), lagged.conditions(rows), lagged.values[rows]]
        )
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, chunk]), mode="r"))
    return triangle
