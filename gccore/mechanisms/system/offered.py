"""The terms that each column's regressions can take, from those that its mechanism chose."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from gccore.mechanisms.channels import Channels
from gccore.mechanisms.system import terms
from gccore.mechanisms.system.columns import Columns
from gccore.mechanisms.system.terms import ColumnTerm
from gccore.mechanisms.terms import CONSTANT, JUMP, LEVEL, LINE, NO_PARTNER, Term

KNOTS = -1.0, 0.0, 1.0  # in standard deviations
ALWAYS = -1e30  # a jump at this knot is a constant


@dataclass(frozen=True, eq=False)
class Offered:
    """For one column. No term is in two of the lists."""

    chosen: list[ColumnTerm]  # by its mechanism
    passed_over: list[
        ColumnTerm
    ]  # lines of its own past and its sources, and hinges, that were not
    at_once: list[ColumnTerm]  # its sources in the same sample

    @property
    def every(self) -> list[ColumnTerm]:
        return [*self.chosen, *self.passed_over, *self.at_once]

    def own_past(self, columns: Columns, channel: int) -> "Offered":
        ours = [it for it in self.every if it.is_line and columns.owners[it.column] == channel]
        return Offered([], ours, [])


def offered(
    channels: Channels,
    columns: Columns,
    target: int,
    chosen: Sequence[Term],
    lags: Mapping[int, Sequence[int]],
    strongest: Mapping[int, int],
) -> Offered:
    """`lags` has those at which each source, and the target itself, may act. 0 is at once.

    `strongest` has the lag of each likely source.
    """
    ours = dict.fromkeys(
        it for term in chosen for it in _converted(channels, columns, target, term)
    )
    lines = [it for source, some in lags.items() for it in _lines(columns, source, some)]
    passed_over = [it for it in lines if it.lag and it not in ours]
    # A curve that was chosen, or a line, is only near the true one. These say how near.
    curved = [it[:2] for it in ours if it.is_curve] + [
        (int(columns.of_channel(at)[0]), lag) for at, lag in strongest.items()
    ]
    curved = [it for it in dict.fromkeys(curved) if columns.is_amount(columns.owners[it[0]])]
    hinges = (ColumnTerm(*it, knot) for it in curved for knot in KNOTS)
    passed_over += [it for it in hinges if it not in ours]
    return Offered([*ours], passed_over, [it for it in lines if not it.lag])


def _lines(columns: Columns, channel: int, lags: Iterable[int]) -> list[ColumnTerm]:
    theirs = columns.of_channel(channel).tolist()
    return [ColumnTerm(column, lag) for lag in lags for column in theirs]


def _converted(
    channels: Channels, columns: Columns, target: int, term: Term
) -> Iterator[ColumnTerm]:
    """An angle or a category acts through its columns' lines, whatever the term made of it."""
    ramp = (term.ramp_start, term.ramp_stop) if term.has_ramp else None
    if term.channel == CONSTANT:
        yield ColumnTerm(int(columns.of_channel(target)[0]), 1, ALWAYS, True, ramp=ramp)
        return
    if term.channel >= columns.nodes:  # a covariate, which is among the components
        return
    inputs = [term[:2], *[(term.partner, term.partner_lag)] * (term.partner != NO_PARTNER)]
    if not all(columns.is_amount(channel) for channel, _ in inputs):
        yield from (it for channel, lag in inputs for it in _lines(columns, channel, [lag]))
        return
    # The mechanism's inputs had another mean, which a product's own lines make up for.
    lines = [it for channel, lag in inputs for it in _lines(columns, channel, [lag])]
    yield from lines
    column, mean, unit = lines[0].column, channels.means[term.channel], channels.units[term.channel]
    partner = lines[1][:2] if lines[1:] else (terms.NO_PARTNER, 0)

    def standard(value: float) -> float:
        return float((value - columns.means[column]) / columns.units[column])

    if term.shape == LEVEL and (levels := channels.levels(term.channel)):
        for pair in pairwise(levels.values):
            yield ColumnTerm(column, term.lag, standard(sum(pair) / 2), True, *partner, ramp)
    elif term.shape in (LINE, JUMP):
        knot = standard(term.knot * unit + mean) if term.knot > ALWAYS else None
        yield ColumnTerm(column, term.lag, knot, term.shape == JUMP, *partner, ramp)
