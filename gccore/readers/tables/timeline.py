"""Where trials begin and where time jumps, from a table's clock and its blank lines."""

from dataclasses import dataclass, field

import numpy as np

from gccore.base.arrays import Array
from gccore.base.errors import InputError
from gccore.base.text import counted
from gccore.data.notes import SeriesNote, doubt
from gccore.readers.options import ReadOptions
from gccore.readers.tables.clock import Clock
from gccore.readers.tables.dates import DAY
from gccore.readers.tables.table import Table

GAP = 1.5  # steps; also lets months be evenly spaced
LONGEST_MARKET_BREAK = 5 * DAY  # a weekend with a holiday on each side
SHORT_COURSE = 30  # samples
JITTER_SHARE = 0.02
UNEVEN_SHARE = 0.2  # past this share of steps, a fault is how the file is made, not an accident


@dataclass
class Timeline:
    order: Array  # the table's rows, in time order
    starts: Array  # (row,) in that order: true where a trial begins
    gaps: Array
    sampling_rate: float | None = None
    uneven: bool = False
    notes: list[str] = field(default_factory=list)


def lay_out(
    table: Table, clock: Clock | None, trials: Array | None, options: ReadOptions
) -> Timeline:
    """trials numbers each row's trial, where a column names them."""
    count = len(table.lines)
    order = np.arange(count) if trials is None else np.argsort(trials, kind="stable")
    line = Timeline(order, np.arange(count) == 0, np.zeros(count, dtype=bool))
    if trials is not None:
        line.starts[1:] = np.diff(trials[order]) != 0
    if clock is not None:
        _follow_clock(line, clock, table, options)
    blank = np.zeros(count, dtype=bool)
    blank[[row for row in table.after_blank if 0 < row < count]] = True
    if blank.any() and trials is None and options.blank_lines != "ignore":
        # A blank line lies between two neighbouring rows, whichever of them comes first.
        between = blank[np.maximum(line.order[1:], line.order[:-1])]
        between &= np.abs(np.diff(line.order)) == 1
        _follow_blanks(line, np.r_[False, between], clock, options)
    line.gaps &= ~line.starts
    if line.gaps.any():
        first = table.lines[line.order][line.gaps][0]
        line.notes.append(SeriesNote("gaps", count=line.gaps.sum(), line=first))
    return line


def _follow_clock(line: Timeline, clock: Clock, table: Table, options: ReadOptions) -> None:
    name = clock.column.name
    if clock.dated and line.starts.sum() == 1 and _jumbled(clock.times):
        line.order = np.argsort(clock.times)
        line.notes.append("The rows were not in order of date, and were sorted.")
    steps = np.diff(clock.times[line.order])
    known = np.isfinite(steps) & ~line.starts[1:]
    if not clock.counter and (steps[known] < 0).sum() > 2 * (steps[known] > 0).sum():
        line.order, line.starts = line.order[::-1], np.roll(line.starts[::-1], 1)
        steps, known = -steps[::-1], known[::-1]
        line.notes.append("The rows run from newest to oldest, and were reversed.")
    if not known.any() or (clock.counter and np.median(steps[known]) < 0):
        return
    lines = table.lines[line.order][1:]
    repeats, back = known & (steps == 0), known & (steps < 0)
    if repeats.sum() > UNEVEN_SHARE * known.sum() and not clock.counter:
        if options.sampling_rate is not None:
            return
        raise InputError(
            f"Many rows share their {name!r}, first at line {lines[repeats][0]}. If they belong "
            "to different trials, name that column with the read option trial. If they are "
            "evenly spaced samples, give sampling_rate."
        )
    # Trials of one dataset overlap in time; rows out of order land just short of where they left.
    times = clock.times[line.order]
    forward = steps[known & (steps > 0)]
    step = float(np.median(forward)) if len(forward) else 0.0
    lengths = np.diff(np.flatnonzero(np.r_[True, back | line.starts[1:], True]))
    restarts_alike = len(np.unique(times[1:][back])) == 1 and times[1:][back][0] == times[0]
    if back.any() and not restarts_alike and np.median(lengths) < 4:
        raise InputError(
            f"The rows are not in order: {name!r} goes back at line {lines[back][0]}, and in "
            f"{back.sum() - 1} more places. Sort them by trial and time."
        )
    line.starts[1:] |= back
    if back.any():
        line.notes.append(f"A new trial begins wherever {name or 'time'!r} starts again.")
    longest = GAP * step
    if clock.dated and step == DAY:
        weekday = (times[np.isfinite(times)] // DAY + 3) % 7
        if np.bincount(weekday.astype(int), minlength=7).min() == 0:
            longest = LONGEST_MARKET_BREAK
    is_quick = options.sampling_rate or step * (clock.seconds_per_unit or np.inf) < 1
    if is_quick and np.mean(steps[known] < step / 2) > JITTER_SHARE:
        # A computer's timestamps come early as often as late. The samples themselves are even.
        longest, repeats = max(longest, 3 * np.quantile(forward, 0.99)), repeats & False
        forward = steps[known & ~back]
    jumps = known & (steps > longest)
    if _is_uneven(steps[known & ~back & ~repeats], step, longest, np.median(lengths), options):
        line.uneven, line.gaps[1:] = not clock.counter, repeats
        line.notes.append(f"Column {name!r} is unevenly spaced.")
        return
    line.gaps[1:] = jumps | repeats
    if clock.seconds_per_unit and step and not (clock.dated and step >= DAY):
        even = forward[forward <= longest].mean()  # rounded times give uneven single steps
        line.sampling_rate = float(f"{1 / (even * clock.seconds_per_unit):.6g}")


def _is_uneven(
    steps: Array, step: float, longest: float, rows: float, options: ReadOptions
) -> bool:
    """Whether the steps differ by design, and not because an even series lost some samples.

    rows are those of a usual trial. In a short course, to take a wide step as a gap would waste it.
    """
    if options.sampling_rate or not len(steps):
        return False
    odd = np.mean((steps > longest) | (steps < step / GAP**1.5))
    if rows <= SHORT_COURSE and len(steps) > rows:
        return bool(odd * rows >= 1)
    least = np.quantile(steps, 0.1)
    on_a_grid = np.mean(steps < 1.15 * least) >= 0.5
    wide = steps > GAP * least
    has_slow_phase = (wide[1:] & wide[:-1]).sum() > 0.8 * wide.sum()
    return bool(odd > UNEVEN_SHARE and (not on_a_grid or has_slow_phase or rows <= SHORT_COURSE))


def _jumbled(dates: Array) -> bool:
    """Each date comes once, but in neither order, as when they were sorted as text."""
    steps = np.diff(dates)
    return bool((steps > 0).any() and (steps < 0).any() and (np.diff(np.sort(dates)) > 0).all())


def _follow_blanks(line: Timeline, blank: Array, clock: Clock | None, options: ReadOptions) -> None:
    blocks = np.diff(np.flatnonzero(np.r_[True, blank[1:], True]))
    equal = len(set(blocks.tolist())) == 1
    if options.blank_lines == "trials":
        line.starts |= blank
    elif np.median(blocks) <= 2:  # a double-spaced file
        return
    elif clock is not None:
        line.starts |= blank if equal and len(blocks) > 2 else blank & line.gaps
    elif equal or (len(blocks) > 2 and blocks.min() >= blocks.max() / 5):
        line.starts |= blank
        line.notes.append(
            doubt(
                f"Blank lines or repeated headers split the rows into {len(blocks)} trials. If "
                "they are one running series, use the read option blank_lines=ignore."
            )
        )
    else:
        line.notes.append(
            doubt(
                f"Passed over {counted(blank.sum(), 'blank line')}. If blank lines separate "
                "trials, use the read option blank_lines=trials."
            )
        )
