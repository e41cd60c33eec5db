"""The model behind a what-if: each column from its own past and its direct sources alone.

It keeps the products of each mechanism's terms, and not their weights. So the weights can be found
again for any graph that is drawn from the edges' probabilities.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.mechanisms.system.columns import Columns
from gccore.mechanisms.system.stored import Floats, Places
from gccore.mechanisms.system.terms import NO_PARTNER, Terms


@dataclass(frozen=True, eq=False)
class Direct:
    terms: Terms  # in the order of their targets
    chances: Floats  # (term,): that it acts, if its sources do
    # For each column in turn, the upper triangle of the products of its terms and then itself.
    products: Floats
    spare_rows: Floats  # (column,): its rows, less the terms that were regressed out beforehand
    # Each is (edge,), for those between channels that may be direct.
    targets: Places
    sources: Places
    probabilities: Floats

    def graph(self, channels: int) -> Array:
        """(target, source): the probabilities, with 1 for a channel's own past."""
        found = np.eye(channels)
        found[self.targets, self.sources] = self.probabilities
        return found

    def likeliest(self, columns: Columns) -> Array:
        """(term, 1): the least-squares weights in the graph of all that is likelier than not."""
        draws = np.full((len(self.targets), 1), 0.5), np.full((len(self.terms), 1), 0.5)
        return self._weights(self._acting(columns, *draws), None)

    def drawn(self, columns: Columns, count: int, rng: Generator) -> Array:
        """(term, draw): graphs from the probabilities, and then weights from their errors.

        An edge and its reverse share one draw, from its two ends. So where a pair is linked in a
        direction that is open, it is drawn one way or the other.
        """
        pairs = np.sort([self.targets, self.sources], axis=0)
        _, pair = np.unique(pairs[0] * len(columns.channels) + pairs[1], return_inverse=True)
        evenly = np.tile((np.arange(count) + 0.5) / count, (len(pair), 1))
        of_edges = rng.permuted(evenly, axis=1)[pair]
        of_edges = np.where((self.targets < self.sources)[:, None], of_edges, 1 - of_edges)
        acting = self._acting(columns, of_edges, rng.random((len(self.terms), count)))
        return self._weights(acting, rng)

    def _acting(self, columns: Columns, of_edges: Array, of_terms: Array) -> Array:
        """(term, draw), given a number from 0 to 1 for each edge and each term in each draw."""
        terms, owners, count = self.terms, columns.owners, len(columns.channels)
        edge = np.full((count, count), -1)  # the last row of `present` is for a channel's own past
        edge[self.targets, self.sources] = np.arange(len(self.targets))
        present = np.vstack([of_edges < self.probabilities[:, None], of_terms[:1] >= 0])
        partners = np.where(terms.partners == NO_PARTNER, terms.columns, terms.partners)
        acting = of_terms < self.chances[:, None]
        for read in (terms.columns, partners):
            acting &= present[edge[owners[terms.targets], owners[read]]]
        # Within one sample, two channels cannot each come first. The likelier way stays.
        at_once = {
            (terms.targets[at], terms.columns[at]): at for at in np.flatnonzero(terms.lags == 0)
        }
        graph = self.graph(count)[np.ix_(owners, owners)] if at_once else edge
        for (target, source), at in at_once.items():
            if (back := at_once.get((source, target))) is not None and graph[
                target, source
            ] <= graph[source, target]:
                acting[at] &= ~acting[back]
        return acting

    def _weights(self, acting: Array, rng: Generator | None) -> Array:
        weights, first, start = np.zeros(acting.shape), 0, 0
        counts = np.bincount(self.terms.targets, minlength=len(self.spare_rows)).tolist()
        for count, rows in zip(counts, self.spare_rows.tolist(), strict=True):
            upper, whole = np.triu_indices(count + 1), np.empty((count + 1, count + 1))
            whole[upper] = whole.T[upper] = self.products[start : start + len(upper[0])]
            if count:
                ours = slice(first, first + count)
                weights[ours] = _solved(whole, acting[ours].T, rows, rng).T
            first, start = first + count, start + len(upper[0])
        return weights


def _solved(products: Array, acting: Array, rows: float, rng: Generator | None) -> Array:
    """(draw, term): a regression on the terms that act, or a draw from its flat-prior posterior."""
    both = acting[:, :, None] & acting[:, None]
    theirs, scores = (
        np.where(both, products[:-1, :-1], np.eye(acting.shape[1])),
        products[-1, :-1] * acting,
    )
    sides = [scores]
    if rng:  # solving for this gives an error with the weights' covariance
        sides.append(
            rng.standard_normal(scores.shape) @ np.linalg.cholesky(products[:-1, :-1]).T * acting
        )
    weights, *errors = np.linalg.solve(theirs, np.stack(sides, axis=2)).transpose(2, 0, 1)
    noise = (products[-1, -1] - np.vecdot(weights, scores)).clip(0) / (rows - acting.sum(1)).clip(1)
    return np.asarray(weights + np.sqrt(noise)[:, None] * sum(errors))
