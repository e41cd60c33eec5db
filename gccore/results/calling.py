"""Control of the false discovery rate over a graph's edges."""

import numpy as np
from scipy import stats

from gccore.data.series import Array


def q_values(p_values: Array) -> Array:
    """Benjamini-Hochberg over the tested edges of (target, source). Self-edges get none."""
    tested = np.isfinite(p_values) & ~np.eye(len(p_values), dtype=bool)
    adjusted = np.full(p_values.shape, np.nan)
    if tested.any():
        adjusted[tested] = stats.false_discovery_control(p_values[tested], method="bh")
    return adjusted
