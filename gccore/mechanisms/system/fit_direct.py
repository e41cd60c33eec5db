"""What a column's direct mechanism keeps: its terms, the chance of each, and their products."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from gccore.base.arrays import Array
from gccore.mechanisms.system.direct import Direct
from gccore.mechanisms.system.offered import Offered
from gccore.mechanisms.system.rows import Rows, Sums, among, products_of
from gccore.mechanisms.system.terms import ColumnTerm, Terms
from gccore.prepare.nuisance import Nuisance

# A term that the mechanism passed over has these odds beforehand, and a weight of about this many
# standard deviations if it acts. A hinge of a source that bends has at least that chance.
LINE_ODDS, HINGE_ODDS, USUAL_WEIGHT, BESIDE_A_CURVE = 0.5, 0.1, 0.2, 0.5
LEAST_CHANCE = 0.02  # that can move a 95% interval
CLEAR_CHI_SQUARE, BY_CHANCE = 12.0, 1e-3
# That a source acts within one sample, if the two are clearly related there. It is likely if that
# leaves its lags nothing to do. Otherwise a shock that they share would look the same.
LIKELY_AT_ONCE, MAYBE_AT_ONCE = 0.9, 0.25


class Kept(NamedTuple):
    chances: dict[ColumnTerm, float]
    products: Array
    spare_rows: int


def keep(
    rows: Rows,
    target: int,
    offered: Offered,
    sums: Sums,
    nuisance: Nuisance | None,
    is_closed: bool,
) -> Kept:
    """`is_closed` says that no shock is shared. With no nuisance, only the clock is removed."""
    terms, owners, clock = offered.every, rows.columns.owners, len(rows.clock)
    if nuisance:
        design = nuisance.remove(rows.design(target, terms)[clock:])
        products = products_of(design.compress(rows.seen[target], axis=1))
    else:
        products = _given(sums.whole, clock)
    spare = max(sums.rows - (nuisance.size if nuisance else clock), 1)
    chosen, lagged = len(offered.chosen), len(terms) - len(offered.at_once)
    gains = _gains(products, chosen, spare)
    chances = np.zeros(len(terms))
    chances[:chosen], chances[chosen:lagged] = 1, _chances(offered, gains[: lagged - chosen], spare)
    for at in lagged + np.flatnonzero(gains[lagged - chosen :] > CLEAR_CHI_SQUARE):
        source = owners[terms[at].column]
        theirs = np.array([owners[it.column] == source for it in offered.chosen], dtype=bool)
        is_all = is_closed or _are_idle(
            products, np.r_[np.flatnonzero(~theirs), at], np.flatnonzero(theirs), spare
        )
        chances[at] = LIKELY_AT_ONCE if is_all else MAYBE_AT_ONCE
    kept = np.flatnonzero(chances > LEAST_CHANCE).tolist()
    upper = among(products, [*kept, -1])[np.tri(len(kept) + 1, dtype=bool).T]
    return Kept({terms[at]: chances[at] for at in kept}, upper, spare)


def direct(kept: Sequence[Kept], edges: Sequence[Mapping[int, float]]) -> Direct:
    """`kept` has one for each column, and `edges` each node's sources with their probabilities."""
    listed = np.array([(at, *it) for at, some in enumerate(edges) for it in some.items()]).reshape(
        -1, 3
    )
    return Direct(
        Terms.of([[*it.chances] for it in kept]),
        np.array([chance for it in kept for chance in it.chances.values()]).round(3),
        np.concatenate([it.products for it in kept]),
        np.array([it.spare_rows for it in kept], dtype=float),
        listed[:, 0].astype(int),
        listed[:, 1].astype(int),
        listed[:, 2],
    )


def _chances(offered: Offered, gains: Array, rows: int) -> Array:
    """Of the terms that were passed over, from their Bayes factors."""
    odds = np.array([LINE_ODDS if it.is_line else HINGE_ODDS for it in offered.passed_over])
    chances = special.expit(gains / 2 + np.log(odds) - np.log1p(rows * USUAL_WEIGHT**2) / 2)
    curves = {it[:2] for it in offered.chosen if it.is_curve}
    beside = [it.is_curve and it[:2] in curves for it in offered.passed_over]
    return np.asarray(np.maximum(chances, BESIDE_A_CURVE * np.array(beside)))


def _given(products: Array, count: int) -> Array:
    """The products of the later variables, once the first so many are regressed out."""
    across = products[:count, count:]
    return np.asarray(
        products[count:, count:] - across.T @ np.linalg.solve(products[:count, :count], across)
    )


def _gains(products: Array, count: int, rows: int) -> Array:
    """The chi-square that each later term would gain by itself, beside the first so many."""
    left = _given(products, count)
    return np.asarray(
        rows * left[-1, :-1] ** 2 / (left.diagonal()[:-1] * left[-1, -1]).clip(1e-300)
    )


def _are_idle(products: Array, given: Array, tested: Array, rows: int) -> bool:
    order = np.r_[given, tested, len(products) - 1]
    left = _given(products[order][:, order], len(given))
    chi_square = rows * (1 - _given(left, len(tested))[0, 0] / left[-1, -1])
    return not len(tested) or bool(special.chdtrc(len(tested), max(chi_square, 0)) > BY_CHANCE)
