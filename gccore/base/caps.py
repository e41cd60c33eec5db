"""The bounds on a step's work that the estimate of its cost must know too.

The steps' own modules take too long to load for a check at submit, so both read them here.
"""

MOST_LAGGED_VALUES = 50_000_000  # rows × channels × lags of the F test; more rows are thinned
MOST_SLOPES = 6_000  # states × channels × lags, past which states are not compared
PILOTS = 3  # of the windows or labels
# Of the mechanisms that a result keeps: their rows, and the inputs that all their forecasts share.
MOST_KEPT_ROWS, MOST_SHARED_INPUTS = 20_000, 400


def most_scored_rows(inputs: int) -> int:
    """The score test thins its rows to these. inputs is channels × lags."""
    return max(3_000_000 // inputs, 500)
