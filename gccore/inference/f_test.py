"""The classical conditional Granger test: an F test of one source's lags in one equation."""

import numpy as np
from scipy import linalg, stats

from gccore.data.series import Array
from gccore.inference.algebra import as_normal, f_tail, residuals
from gccore.inference.sample import Sample

RANK_TOLERANCE = 1e-6  # above the rounding of single-precision files
NEAR_UNIT_ROOT = 8  # a root within this many 1/rows of 1 cannot be told from it
MOST_ROOTS = 1500  # past this the roots take too long to find, and the lag is added anyway
CLUSTERING_Z = 5.0
HEAVY_KURTOSIS = 6.0  # twice a normal's


def has_unit_root(sample: Sample, max_lag: int) -> bool:
    channels = len(sample.values)
    if channels * max_lag > MOST_ROOTS:
        return True
    rows = sample.nuisance.remove(sample.at(sample.values, range(max_lag + 1))).swapaxes(0, 1)
    past = rows[1:].reshape(channels * max_lag, -1)
    companion = np.eye(len(past), k=-channels)
    companion[:channels] = np.linalg.lstsq(past.T, rows[0].T, rcond=RANK_TOLERANCE)[0].T
    reach = NEAR_UNIT_ROOT / min(len(sample.rows) * sample.stride, 2000)
    return bool(np.abs(np.linalg.eigvals(companion)).max() > 1 - reach)


def errors_are_uneven(sample: Sample, max_lag: int) -> bool:
    """Whether two channels have heavy tails, or large errors follow large errors."""
    own = sample.nuisance.remove(sample.at(sample.values, range(max_lag + 1)))
    surprise = np.square(residuals(own[:, 0], own[:, 1:]))
    surprise /= surprise.mean(axis=1, keepdims=True).clip(1e-30)
    if (np.square(surprise).mean(axis=1) > HEAVY_KURTOSIS).sum() > 1:
        return True
    ranks = stats.rankdata(surprise.sum(axis=0))
    ranks = (ranks - ranks.mean()) / max(ranks.std(), 1)
    echoes = [ranks[lag:] @ ranks[:-lag] for lag in range(1, 6)]
    return bool(sum(echoes) / np.sqrt(len(echoes) * len(ranks)) > CLUSTERING_Z)


def test(sample: Sample, lags: tuple[int, ...], longest: int, robust: bool) -> tuple[Array, Array]:
    """The p-values and their z's, (target, source).

    `lags` are tested, given all those up to `longest`. `robust` allows for changing variance (HC3),
    where that is the more cautious. NaN where the other inputs fix a source, or the past a target.
    """
    channels, rows, count = len(sample.values), len(sample.rows), len(lags)
    order = np.array([0, *lags, *(lag for lag in range(1, longest + 1) if lag not in lags)])
    both = sample.nuisance.remove(sample.at(sample.values, order))
    present, past = both[:, 0], both[:, 1:].reshape(-1, rows)
    left, singular, right = linalg.svd(past.T, full_matrices=False)
    kept = singular > RANK_TOLERANCE * np.sqrt(rows)
    left, rotated = left[:, kept], present @ left[:, kept]
    residual = present - rotated @ left.T
    error, freedom = np.square(residual).sum(axis=1), rows - sample.nuisance.size - int(kept.sum())

    # Row c of `loading` turns the rotated targets into coefficient c. Dropping a source's lags
    # adds to the error exactly the part of a target that lies in the span of their rows.
    loading = (right[kept].T / singular[kept]).reshape(channels, longest, -1)[:, :count]
    spans = np.linalg.qr(loading.swapaxes(1, 2)).Q  # (source, direction, lag)
    score = (rotated @ spans).swapaxes(0, 1)  # (target, source, lag)
    explained = np.square(score).sum(axis=2)
    if robust:
        leverage = (np.square(left).sum(axis=1) + sample.nuisance.leverage).clip(max=0.9)
        variance = np.square(residual / (1 - leverage)) + 1e-20
        for source, span in enumerate(spans):
            own = left @ span
            covariance = np.stack([(variance * column) @ own for column in own.T], axis=1)
            solved = np.linalg.solve(covariance, score[:, source, :, None])[..., 0]
            wald = (solved * score[:, source]).sum(axis=1)
            explained[:, source] = np.minimum(explained[:, source], wald * error / freedom)

    explained /= sample.nuisance.inflation
    error = np.where(error > RANK_TOLERANCE**2 * rows, error, np.nan)[:, None]
    in_null_space = np.square(right[~kept]).sum(axis=0).reshape(channels, -1)[:, :count].sum(axis=1)
    explained[:, in_null_space > RANK_TOLERANCE] = np.nan
    strengths = as_normal(freedom * np.log1p(explained / error), count)
    return f_tail(explained, count, error, freedom), strengths
