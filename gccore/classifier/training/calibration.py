"""Making the probabilities true, and seeing whether they are, on shards not trained on."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy import optimize, special

from gccore.base.arrays import Array
from gccore.classifier.known import Known
from gccore.classifier.network import USUAL_ODDS, Logits, Weights, mean_logits, probabilities
from gccore.classifier.training.corpus import Shard
from gccore.classifier.training.revealing import ASSUMPTIONS, reveal

TENTHS = (*pairwise(np.linspace(0, 1, 11)),)
SURE = 0.99


def calibrate(networks: Sequence[Weights], shards: Sequence[Path]) -> None:
    """Rescale the outputs as Platt did, since a network is too sure of data that are new."""
    rng, found = np.random.default_rng(0), []
    for shard in map(Shard.load, shards):
        told, weights = reveal(rng, shard.facts)
        targets, sources = np.triu_indices(shard.edges.shape[1], 1)
        ways = (shard.edges + 2 * shard.edges.mT)[:, targets, sources]
        odds = _logits(networks, shard, told).ways[:, targets, sources]
        found.append((odds.reshape(-1, 4), ways.ravel(), weights.repeat(len(targets))))
    odds, ways, weights = map(np.concatenate, zip(*found, strict=True))

    def loss(line: Array) -> float:
        slope, link, both = line
        logs = special.log_softmax(slope * odds + [0, link, link, link + both], axis=1)
        return float(-np.average(logs[np.arange(len(ways)), ways], weights=weights))

    slope, link, both = optimize.minimize(loss, [1.0, 0.0, 0.0]).x
    for network in networks:
        network["odds.weight"] *= slope
        network["odds.bias"] *= slope
        # The second and third outputs are each added up over the two directions.
        network["odds.bias"] += [(slope - 1) * USUAL_ODDS, link / 2, both / 2]


def calibration(networks: Sequence[Weights], shards: Sequence[Path]) -> Iterator[str]:
    """The rows of a table. A cell has a mean probability, and the share that are edges."""
    assumptions = [(), *((name,) for name in ASSUMPTIONS), ASSUMPTIONS]
    columns = {"Nothing known": _chances_and_truths(networks, shards, ())}
    for assumed in assumptions:
        told = [name for name in Known._fields if name in assumed or name not in ASSUMPTIONS]
        columns[" and ".join(assumed) or "The file"] = _chances_and_truths(networks, shards, told)
    yield f"| Range | {' | '.join(columns)} |\n" + "| --- " * (1 + len(columns)) + "|"
    for low, high in (*TENTHS, (SURE, 1)):
        cells = []
        for chances, edges in columns.values():
            within = (low < chances) & (chances <= high)
            count = max(within.sum(), 1)
            cells.append(f"{chances[within].sum() / count:.3f} / {edges[within].sum() / count:.3f}")
        yield f"| {low:.2g} to {high:.2g} | {' | '.join(cells)} |"


def _logits(networks: Sequence[Weights], shard: Shard, told: Array) -> Logits:
    inputs = shard.pairs, shard.channels, told
    return mean_logits(networks, *(it.astype(np.float32) for it in inputs))


def _chances_and_truths(
    networks: Sequence[Weights], shards: Sequence[Path], told: Sequence[str]
) -> Array:
    """(2, pair), with those facts told, and in the recordings where what is assumed is true."""
    shown, found = np.isin(Known._fields, told), []
    assumed = shown & np.isin(Known._fields, ASSUMPTIONS)
    for shard in map(Shard.load, shards):
        chances = probabilities(_logits(networks, shard, shard.facts & shown).ways)[0]
        others = ~np.eye(shard.edges.shape[1], dtype=bool)
        ours = shard.facts[:, None, None, assumed].all(axis=3) & others
        found.append([chances[ours], shard.edges[ours]])
    return np.hstack(found, dtype=float)
