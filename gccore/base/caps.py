"""The bounds on a step's work that the estimate of its cost must know too.

The steps' own modules take too long to load for a check at submit, so both read them here.
"""

MOST_LAGGED_VALUES = 50_000_000  # rows × channels × lags of the F test; more rows are thinned
MOST_SLOPES = 6_000  # states × channels × lags, past which states are not compared
PILOTS = 3  # of the windows or labels
# Of the mechanisms that a result keeps: their rows, and the inputs that all their forecasts share.
MOST_KEPT_ROWS, MOST_SHARED_INPUTS = 20_000, 400
# As `bulk_of` counts. A CPU judges so much at once, which its cache still holds; and a part has so
# much of short graphs, which takes a few seconds.
CACHED_BULK, PART_BULK = 80_000, 400_000


def bulk_of(rows: float, channels: int) -> float:
    """The size of a graph to the classifier, for which a pair takes as much as 30 values."""
    return channels * (rows + 30 * channels)


def most_scored_rows(inputs: int) -> int:
    """The score test thins its rows to these. inputs is channels × lags."""
    return max(3_000_000 // inputs, 500)
