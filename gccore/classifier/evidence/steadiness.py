"""Whether an effect holds throughout: it may change over time, or rest on a few wild samples."""

import numpy as np

from gccore.base.algebra import as_normal
from gccore.base.arrays import Array
from gccore.classifier.evidence import sparse_fits
from gccore.classifier.evidence.autoregression import Products
from gccore.classifier.evidence.excerpt import Excerpt, as_columns
from gccore.classifier.evidence.runs import Runs
from gccore.classifier.evidence.scales import Named, binned, squashed, under
from gccore.classifier.evidence.selection import features_of

BLOCKS, CHANGING_LAGS = 24, 5
EVEN_LAGS, MOST_EVEN_ROWS = 3, 4000


def changes(excerpt: Excerpt) -> Named:
    """How far the errors' product with each source's past differs between blocks of time.

    Each is at the lag where it is largest. The same within one sample tells a changing effect from
    a change in what the two share.
    """
    blocks = int(np.clip(len(excerpt.rows) // 32 * 4, 1, BLOCKS))
    rows = excerpt.rows[: len(excerpt.rows) // blocks * blocks].reshape(blocks, -1)

    def centred(values: Array) -> Array:
        """Within each block. The last axes (row, graph, channel) become (graph, row, channel)."""
        return np.asarray(values - values.mean(axis=-3, keepdims=True)).swapaxes(-2, -3)

    errors = centred(excerpt.errors[rows]).mT
    lags = np.arange(1, CHANGING_LAGS + 1)[:, None, None]
    past = excerpt.values[(rows - lags).clip(0)] * (excerpt.history[rows] >= lags)[..., None, None]
    sources = np.concatenate([errors.mT[None], centred(past)])
    # Each is (lag from 0, block, graph, target, source). The variances are robust to uneven noise.
    sums, variances = errors @ sources, np.square(errors) @ np.square(sources) + 1e-9
    sums -= variances * (sums.sum(axis=1) / variances.sum(axis=1))[:, None]
    share = variances.cumsum(axis=1) / variances.sum(axis=1, keepdims=True)
    bridge = np.square(sums.cumsum(axis=1)) / (share * (1 - share) + 0.02)
    found = {"at one time": np.sqrt(bridge.max(axis=1) / variances.sum(axis=1))}
    for name, count in {"slowly": max(blocks // 4, 1), "quickly": blocks}.items():
        shape = len(sums), count, -1, *sums.shape[2:]
        ratios = np.square(sums.reshape(shape).sum(axis=2)) / variances.reshape(shape).sum(axis=2)
        found[name] = as_normal(ratios.sum(axis=1), max(count - 1, 1))
    lagged = {name: squashed(1.5 * (z[1:].max(axis=0) - 1)) for name, z in found.items()}
    return lagged | {"slowly, within a sample": squashed(found["slowly"][0])}


def self_normalised(excerpt: Excerpt, horizon: int) -> Named:
    """The surprises' products by lag, each over its own spread. One wild sample gives at most 1."""
    history = np.full(len(excerpt.history), -1)
    history[excerpt.rows] = excerpt.history[excerpt.rows] - excerpt.history[excerpt.rows].min()
    products, squares = (
        Runs(values, history).correlations(horizon)
        for values in (excerpt.surprises, np.square(excerpt.surprises))
    )
    # The squares' products are rounded in single precision.
    floor = 0.02 + 1e-5 * squares.max(axis=(0, 2, 3), keepdims=True)
    return binned(products * np.sqrt(len(excerpt.rows) / (squares.clip(0) + floor)))


def evened(excerpt: Excerpt) -> Named:
    """Regressions in which a row counts for less where all the channels are loud."""
    rows = excerpt.some_rows(MOST_EVEN_ROWS)
    places = (rows - np.arange(EVEN_LAGS + 1)[:, None]).clip(0)
    loudness = np.square(excerpt.surprises).mean(axis=2)[places].mean(axis=0).T  # (graph, row)
    weights = 1 / np.maximum(loudness, np.median(loudness, axis=1, keepdims=True) + 0.01)
    lagged = as_columns(excerpt.values[places]).reshape(len(weights), -1, len(rows))
    lagged -= lagged @ (weights / weights.sum(axis=1, keepdims=True))[..., None]
    lagged = (lagged * np.sqrt(weights)[:, None]).astype(float)
    gram = (lagged @ lagged.mT).reshape(-1, *2 * (EVEN_LAGS + 1, excerpt.channels))
    scales = np.sqrt(len(rows) / (np.einsum("gacac->gc", gram) / (EVEN_LAGS + 1) + 1e-12))
    moments = Products(np.einsum("gacbd,gc,gd->gacbd", gram, scales, scales), len(rows))
    fit = moments.regress()
    found = {"Wald": fit.wald, "errors' partial correlation": fit.partial}
    found["spread of loudness"] = np.log(weights).std(axis=1)[:, None].repeat(excerpt.channels, 1)
    return found | under("sparse lines", features_of(sparse_fits.linear(moments)))
