"""How far each piece of a series pulls each pair's strength, and the test against reversed time.

A piece's pull is the first-order change in the strength if its rows weighed more. All pieces share
one fit and one set of Kalman filters, so dozens of them cost little more than the strengths do.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from gccore.base.arrays import Array
from gccore.base.placement import Placed, beside, to_host
from gccore.linear.spectral import geweke
from gccore.linear.spectral.autoregression import Autoregression
from gccore.linear.spectral.signals import Signals

# A test of few pieces has no small p-values, and short pieces lose what happens across their ends.
FEWEST_PIECES, MOST_PIECES, PIECE_ORDERS = 16, 96, 3
# Neighbouring sensors are nearly alike, and a fit that sets them against each other mostly weighs
# their noise. So leans come from a fit with this much white noise added, of each one's variance.
# Any amount keeps the test exact. It was tuned on simulated hubs behind sensors, seeds 0 to 19.
LEAN_FLOOR = 0.05
MOST_CHANGES = 20_000_000  # pieces × coefficients

# From some hidden sources to (source, form, state, state): the measures of a weak effect.
Forms = Callable[[geweke.Hidden], Array]


@dataclass(frozen=True, eq=False)
class Puller:
    """For the autoregression of that order. Each result is (target, source, form, piece)."""

    signals: Signals
    order: int
    forms: Forms

    def pulls(self, pieces: Array, count: int) -> Array:
        """pieces is (sample,), and has each one's place among `count`, or -1."""
        model = Autoregression.of_gram(self.signals.gram(self.order), len(self._rows))
        return self._on_strengths(model, self._changes(model, self.signals.placed, pieces, count))

    def leans(self, pieces: Array, count: int, hum: Array | None = None) -> Array:
        """Each piece's pull on a pair less that on its reverse, less the same in reversed time.

        The model is of both directions of time together, so it cannot tell which is which. hum is
        (channel, direction): those that are left out, since a line's phases differ between channels
        and so would lead each other.
        """
        gram, values = self.signals.gram(self.order), self.signals.placed
        np.einsum("acac->ac", gram)[:] += LEAN_FLOOR * len(self._rows)
        model = Autoregression.of_gram((gram + in_reverse(gram)) / 2, len(self._rows))
        if hum is not None and hum.size:
            values = values @ beside(values, np.eye(len(hum)) - hum @ np.linalg.pinv(hum))
        changes = self._changes(model, values, pieces, count)
        changes -= self._changes(model, values, pieces, count, backwards=True)
        pulls = self._on_strengths(model, changes)
        return np.asarray(pulls - pulls.swapaxes(0, 1))

    def even_pieces(self) -> tuple[Array, int]:
        """The first two arguments of `leans`, for pieces with equally many rows."""
        rows, channels = self._rows, self.signals.channels
        affordable = MOST_CHANGES // (channels**2 * self.order)
        count = min(len(rows) // (PIECE_ORDERS * self.order), affordable, MOST_PIECES)
        count = max(count, FEWEST_PIECES)
        starts = rows[np.arange(1, count) * len(rows) // count] - self.order // 2
        return np.searchsorted(starts, np.arange(len(self.signals.samples)), "right"), count

    @property
    def _rows(self) -> Array:
        return self.signals.rows(self.order)

    def _changes(
        self,
        model: Autoregression,
        values: Placed,
        pieces: Array,
        count: int,
        backwards: bool = False,
    ) -> Array:
        """(target, piece, lag, source): how each piece moves the coefficients.

        A row belongs to the piece of the sample that it forecasts, whichever way time runs.
        """
        rows, lags = self._rows - self.order * backwards, np.arange(1, self.order + 1)
        weights = beside(values, model.coefficients.reshape(len(model.noise), -1))
        changes = np.zeros((len(model.noise), count, weights.shape[1]), np.float32)
        for piece in np.unique(pieces[rows]).clip(0):
            if len(ours := rows[pieces[rows] == piece]):
                lagged = values[ours[:, None] + (lags if backwards else -lags)].reshape(
                    len(ours), -1
                )
                products = (values[ours] - lagged @ weights.T).T @ lagged
                changes[:, piece] = model.moved_by(to_host(products))
        return changes.reshape(len(changes), count, self.order, -1)

    def _on_strengths(self, model: Autoregression, changes: Array) -> Array:
        def measure(hidden: geweke.Hidden) -> Callable[[Array], Array]:
            return partial(hidden.pulls, changes=changes, forms=self.forms(hidden))

        found = geweke.for_all_pairs([model], self.signals.nodes, measure, changes.shape[1])
        return np.asarray(found[0])


def in_reverse(gram: Array) -> Array:
    """The lagged products of the same series with time running backwards."""
    return gram[::-1, :, ::-1]


def signed_rank(leans: Array) -> Array:
    """Wilcoxon's z, over the last axis, that the leans lie above 0.

    Sources that are independent look the same forwards and backwards however they are mixed (Haufe
    et al. 2013), so each piece is then as likely to lean one way as the other. Ranks keep a few
    loud pieces, such as a seizure's artefacts, from drowning the rest.
    """
    ranks = np.arange(1, leans.shape[-1] + 1)

    def of_row(row: Array) -> Array:
        signs = np.take_along_axis(np.sign(row), np.argsort(np.abs(row), axis=-1), axis=-1)
        return np.asarray(signs @ ranks)

    return np.asarray(np.array([*map(of_row, leans)]) / np.sqrt(ranks @ ranks))
