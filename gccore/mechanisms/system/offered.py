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
PLAIN = Term(0, 0)[2:]  # the rest of a term that is a line
ALWAYS = -1e30  # a jump at this knot is a constant


@dataclass(frozen=True, eq=False)
class Chosen:
    """What the fit found of one channel."""

    terms: Sequence[Term]  # of its mechanism
    sources: Mapping[int, float]  # that may be direct, with their probabilities
    lags: Mapping[
        int, Sequence[int]
    ]  # at which each, and the channel itself, may act. 0 is at once
    strongest: Mapping[int, int]  # the lag of each source that is likely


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

    @property
    def depth(self) -> int:
        return max((max(it.lag, it.partner_lag) for it in self.every), default=0)

    def own_past(self, columns: Columns, channel: int) -> "Offered":
        ours = [it for it in self.every if it.is_line and columns.owners[it.column] == channel]
        return Offered([], ours, [])


def offered(channels: Channels, columns: Columns, target: int, chosen: Chosen) -> Offered:
    ours = dict.fromkeys(
        it for term in chosen.terms for it in _converted(channels, columns, target, term)
    )
    lines = [it for source, some in chosen.lags.items() for it in _lines(columns, source, some)]
    passed_over = [it for it in lines if it.lag and it not in ours]
    # A curve that was chosen, or a line, is only near the true one. These say how near.
    curved = [it[:2] for it in ours if it.is_curve]
    curved += [(columns.of_channel(at)[0], lag) for at, lag in chosen.strongest.items()]
    curved = [it for it in dict.fromkeys(curved) if columns.is_amount(columns.owners[it[0]])]
    hinges = (ColumnTerm(*it, knot) for it in curved for knot in KNOTS)
    passed_over += [it for it in hinges if it not in ours]
    return Offered([*ours], passed_over, [it for it in lines if not it.lag])


def _lines(columns: Columns, channel: int, lags: Iterable[int]) -> list[ColumnTerm]:
    return [ColumnTerm(column, lag) for lag in lags for column in columns.of_channel(channel)]


def _converted(
    channels: Channels, columns: Columns, target: int, term: Term
) -> Iterator[ColumnTerm]:
    """An angle or a category acts through its several columns' lines, whatever the term was."""
    ramp = (term.ramp_start, term.ramp_stop) if term.has_ramp else None
    if term.channel == CONSTANT:
        yield ColumnTerm(columns.of_channel(target)[0], 1, ALWAYS, True, ramp=ramp)
        return
    if term.channel >= columns.nodes:  # a covariate, which is among the components
        return
    lines = _lines(columns, term.channel, [term.lag])
    if term.partner != NO_PARTNER:  # its inputs had other means, which their lines make up for
        lines += _lines(columns, term.partner, [term.partner_lag])
    yield from lines
    if term[2:] == PLAIN or len(lines) > 1 + (term.partner != NO_PARTNER):
        return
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
