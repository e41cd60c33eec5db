"""Making the probabilities true, and seeing whether they are, on shards not trained on."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from gccore.base.arrays import Array
from gccore.classifier.network import USUAL_ODDS, Logits, Weights, forward
from gccore.classifier.training.corpus import Shard

RANGES = (*pairwise(np.linspace(0, 1, 11)), (0.99, 1))


def calibrate(network: Weights, shards: Sequence[Path]) -> None:
    """Rescale the outputs by Platt's method, since a network is too sure of data that are new."""
    for output, (odds, true) in enumerate(_odds_and_truths(network, shards)):
        line = LogisticRegression(C=1e6).fit(odds[:, None], true)
        slope, shift = line.coef_.item(), line.intercept_.item()
        network["odds.weight"][output] *= slope
        network["odds.bias"][output] *= slope
        # A link's odds are the sum of two outputs, one for each direction.
        network["odds.bias"][output] += (shift + (slope - 1) * USUAL_ODDS) / (1 + output)


def calibration(network: Weights, shards: Sequence[Path]) -> Iterator[str]:
    """The rows of a table: for each range of probability, how many of its pairs are edges."""
    odds, edges = _odds_and_truths(network, shards)[0]
    chances = expit(odds)
    yield "| Range | Pairs | Mean probability | Share that are edges |\n" + "| --- " * 4 + "|"
    for low, high in RANGES:
        if (within := (low < chances) & (chances <= high)).any():
            figures = f"{chances[within].mean(dtype=float):.4f} | {edges[within].mean():.4f}"
            yield f"| {low:.2g} to {high:.2g} | {within.sum():,} | {figures} |"


def summaries(network: Weights, shards: Sequence[Path]) -> Array:
    """(recording, unit)"""
    return np.vstack([_logits(network, Shard.load(it)).summaries for it in shards], dtype=float)


def _logits(network: Weights, shard: Shard) -> Logits:
    return forward(network, shard.pairs.astype(np.float32), shard.channels.astype(np.float32))


def _odds_and_truths(network: Weights, shards: Sequence[Path]) -> list[tuple[Array, Array]]:
    """Of every pair: as an edge, and then as a link."""
    found = []
    for shard in map(Shard.load, shards):
        odds = _logits(network, shard)
        others, edges = ~np.eye(shard.edges.shape[1], dtype=bool), shard.edges
        arrays = odds.edges, edges, odds.links, edges | edges.swapaxes(1, 2)
        found.append([array[:, others].ravel() for array in arrays])
    columns = np.hstack(found).astype(float)
    return [(columns[0], columns[1]), (columns[2], columns[3])]
