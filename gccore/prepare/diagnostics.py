"""Channels on which a test cannot be trusted, or can see little."""

from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy import linalg

from gccore.base.algebra import autoregress
from gccore.base.arrays import Array
from gccore.base.rounding import resolution
from gccore.data.lagged import FEWEST_ROWS, Lagged, Standardised, ranks_by_value
from gccore.results.notes import Note

MOST_OWN_LAGS = 20
MOST_COMPARED_ROWS = 20_000  # that channels are compared on, to find those that depend on others
WANDERING_STEPS = 0.2  # the variance of second differences against first: a correlation of 0.9
RANDOM_WALK_REACH = 40  # for a random walk, that ratio is rarely above this over the rows
DEPENDENT = 1e-6  # of a channel's variance; above the rounding of a text file
ZERO_SUM = 1e-4  # likewise, with room for a file that keeps few digits
ROUNDED_SUM = 0.1  # and for one whose digits are seen to explain the rest
STOP_BAND = 1e-3  # the weakest fifth of a spectrum, against the strongest
STILL_LEARNING = 0.8  # the error at MOST_OWN_LAGS own lags, against that at half as many
# The partial correlation that n channels summing to zero can fake is this over n - 1. Tuned on
# average-referenced autoregressions with 5 to 19 channels, seeds 0 to 3.
LEAK = 0.8


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """What any test of these rows must allow for. Each array is (node,)."""

    own_lags: int  # how many of a target's own lags leave its errors white
    filtered: Array  # true for a channel that is narrowly filtered
    untestable: Array  # true for those, and for each other channel whose edges cannot be tested
    leaks: Array  # the partial correlation into a channel that a common reference can make
    notes: list[Note]


def diagnose(data: Standardised, max_lag: int, steady: Standardised | None = None) -> Diagnosis:
    """`steady` is the same series without what the clock explains, if that is known."""
    if not data.clean:  # the user wants the textbook's test, whatever it is worth here
        none = np.zeros(len(data.nodes), dtype=bool)
        return Diagnosis(max_lag + 1, none, _constant_channels(data), none * 0.0, [])
    own_lags, filtered, errors = _own_memory(data, max_lag + 1)
    if filtered.any() and steady:
        # A strong season makes a channel look as smooth. But taking off one that was never there
        # only roughens a filtered channel.
        _, still, steady_errors = _own_memory(steady, max_lag + 1)
        filtered &= still | (steady_errors > errors)
    wandering = _twice_integrated(data) & ~filtered
    constant, parts = _constant_channels(data), data.without_totals()
    zero_sum = zero_sum_channels(parts)
    troubles = {
        "filtered": filtered,
        "wandering": wandering,
        "constant": constant,
        "dependent": _dependent_channels(parts) & ~zero_sum,
        "zero sum": zero_sum,
    }
    names = np.array(data.nodes)
    notes = [Note.of(kind, channels=names[it]) for kind, it in troubles.items() if it.any()]
    leaks = LEAK * zero_sum / max(zero_sum.sum() - 1, 1)
    return Diagnosis(own_lags, filtered, filtered | wandering | constant, leaks, notes)


def _twice_integrated(data: Standardised) -> Array:
    """(channel,): true where the steps themselves cannot be told from a random walk."""
    lagged = data.lagged(2)
    if len(lagged.rows) < FEWEST_ROWS:
        return np.zeros(len(data.nodes), dtype=bool)
    rows = lagged.rows[:: ceil(len(lagged.rows) / 5000)]
    now, last, before = (lagged.values[rows - lag] for lag in range(3))
    reach = min(WANDERING_STEPS, RANDOM_WALK_REACH / len(lagged.rows))
    return np.asarray((now - 2 * last + before).var(axis=0) < reach * (now - last).var(axis=0))


def _constant_channels(data: Standardised) -> Array:
    """(channel,). Those of a whole series are left out; these are a window's or a state's."""
    values, complete = data.series.values, data.series.history() >= 0
    return np.asarray((values == values[complete.argmax()])[complete].all(axis=0))[data.is_node]


def _dependent_channels(data: Standardised, left: float = DEPENDENT) -> Array:
    """(channel,): true for those that are a linear function of the others."""
    lagged = data.lagged(0)
    channels = lagged.values.shape[1]
    values = lagged.values[lagged.rows[:: ceil(len(lagged.rows) / (5000 + channels))]]
    spread, axes = np.linalg.eigh(np.cov(values.T))
    flat = (spread < left) & (len(values) > channels + 1)
    involved = np.square(axes[:, flat]).sum(axis=1) > 1e-4
    return np.asarray(involved & ~_constant_channels(data))


def zero_sum_channels(data: Standardised) -> Array:
    """(channel,): true for those whose sum is constant, as after average referencing."""
    rows = np.flatnonzero(data.series.history() >= 0)[:: 1 + len(data.series.values) // 5000]
    values = data.series.values[rows][:, data.is_node]
    if len(values) > values.shape[1] + 1:
        among = _dependent_channels(data, ZERO_SUM)
    else:  # too few rows to tell which
        among = ~_constant_channels(data)
    if _sum_varies_by_under(ZERO_SUM, values[:, among]):
        return among
    # Percentages are mostly saved with one decimal or none, and add up only to within that.
    is_near = _sum_varies_by_under(ROUNDED_SUM, values)
    if is_near and np.ptp(values.sum(axis=1)) <= resolution(values).sum():
        return ~_constant_channels(data)
    return np.zeros_like(among)


def _sum_varies_by_under(share: float, values: Array) -> bool:
    """That share of the channels' own variances together."""
    values = values / np.abs(values).max(initial=np.finfo(float).tiny)
    return bool(values.sum(axis=1).var() < share * values.var(axis=0).sum())


def independent_channels(values: Array, history: Array) -> Array:
    """The places of a largest set of channels of which none is a linear function of the rest.

    Steps are compared, since levels that wander can be nearly alike by chance. The choice follows
    from the values, and not from the channels' order.
    """
    rows = np.flatnonzero(history >= 1)
    rows = rows[:: 1 + len(rows) // MOST_COMPARED_ROWS]
    steps = values[rows] - values[rows - 1]
    steps -= steps.sum(axis=0) / max(len(rows), 1)
    sizes = np.sqrt(np.square(steps).sum(axis=0))
    order = np.argsort(ranks_by_value(values, rows))
    order = order[sizes[order] > 1e-9 * len(rows) ** 0.5]
    if not 0 < len(order) < len(rows):
        return np.sort(order)
    scaled = steps[:, order] / sizes[order]
    likeness = scaled.T @ scaled
    np.fill_diagonal(likeness, 1)
    _, pivots, rank, _ = linalg.lapack.dpstrf(likeness, ZERO_SUM)
    return np.sort(order[pivots[:rank] - 1])


def _own_memory(data: Standardised, shortest: int) -> tuple[int, Array, Array]:
    """How many own lags leave the channels' errors white, and which channels no number does.

    Those are the narrowly filtered ones, (channel,). A filter spreads each sample over past and
    future, so their forecasts improve with every lag, and any smooth source seems to help. Last
    come the sizes of the errors that the most own lags leave, in the channels' own units.
    """
    outline = data.series.outline()
    lengths = [
        length
        for length in (MOST_OWN_LAGS, MOST_OWN_LAGS // 2, 6, 4, 2)
        if outline.rows(length) >= max(4 * length, outline.rows(1) / 3)
    ][:2]
    if len(lengths) < 2:
        return shortest, np.zeros(len(data.nodes), dtype=bool), np.zeros(len(data.nodes))
    lagged = data.lagged(lengths[0])
    rows = lagged.rows[:: ceil(len(lagged.rows) * len(data.nodes) / 500_000)]
    places = rows - np.arange(lengths[0] + 1)[:, None]
    gram = np.empty((len(data.nodes), len(places), len(places)))
    for channel, values in enumerate(lagged.values.T):  # one at a time stays within the cache
        own = values.copy()[places]
        own -= own.mean(axis=1, keepdims=True)
        gram[channel] = own @ own.T

    def error(length: int) -> Array:
        squares, _ = autoregress(gram[:, : length + 1, : length + 1], len(rows))
        return squares / (len(rows) - length - 1)

    long, half = map(error, lengths)
    if (filtered := (long < STILL_LEARNING * half) | (long < 1e-7)).any():
        filtered &= _has_stop_band(lagged, rows)
    affordable = [k for k in lengths if k > shortest and outline.rows(k) >= 0.75 * outline.rows(1)]
    by_bic = {
        length: np.log(error(length)).mean() + length * np.log(len(rows)) / len(rows) / 2
        for length in [min(shortest, lengths[0]), *affordable]
    }
    own_lags = max(shortest, min(by_bic, key=lambda length: by_bic[length]))
    return own_lags, filtered, np.sqrt(long) * data.units[1]


def _has_stop_band(lagged: Lagged, rows: Array) -> Array:
    """From the mean spectrum of the rows' pasts, which never cross a trial's edge or a gap."""
    pasts = lagged.inputs(rows[:: ceil(len(rows) / 1000)])
    pasts = pasts * np.kaiser(lagged.max_lag + 2, 8)[1:-1, None]
    power = np.square(np.abs(np.fft.rfft(pasts, 40, axis=1))).mean(axis=0)
    weak, strong = np.quantile(power, [0.1, 0.9], axis=0)
    return np.asarray(weak < STOP_BAND * strong)
