"""Whether a series' holes are filled. `filling.py` does it."""

from dataclasses import replace

import numpy as np

from gccore.data.lagged import Standardised


def with_holes_filled(data: Standardised) -> Standardised:
    """Fill the holes, unless they cost few rows, which are then better left out."""
    series = data.series
    if not data.clean or series.outline().filled_stretches is None:
        return data
    from gccore.prepare.filling import filled  # numba takes long to load

    whole = filled(series)
    return replace(data, series=whole, unseen=np.isnan(series.values) & np.isfinite(whole.values))
