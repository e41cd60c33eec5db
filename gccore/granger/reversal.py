"""The check in reversed time (Haufe et al. 2013).

Sources that are mixed within a sample look the same forwards and backwards. A delayed effect does
not, so an edge passes if it is clearly weaker with time running backwards.
"""

from dataclasses import replace

import numpy as np

from gccore.base.arrays import Array
from gccore.base.sharing import shared_property
from gccore.data import slicing
from gccore.granger.edge_test import EdgeTest, Evidence, Hypothesis
from gccore.runtime.parts import Progress

REVERSAL_MARGIN = 2.5  # in z; tuned on independent sources mixed within a sample


class ReversibleTest(EdgeTest):
    """A test of edges that can be repeated on the reversed series."""

    def check_in_reverse(
        self, hypothesis: Hypothesis, forwards: Evidence, fdr: float, progress: Progress
    ) -> Array:
        """(target, source): 1 where a pair passes, 0 where it fails, and NaN if not checked."""
        pairs = hypothesis.pairs & self._worth_checking(forwards, fdr)
        if not pairs.any():
            return np.full(pairs.shape, np.nan)
        backwards = self._backwards.run(replace(hypothesis, pairs=pairs), progress)
        return np.where(np.isnan(backwards.z), np.nan, forwards.z - backwards.z > REVERSAL_MARGIN)

    def _worth_checking(self, forwards: Evidence, fdr: float) -> Array:
        """The pairs that could be called. To check the others would only take time."""
        return np.asarray((forwards.p_values <= fdr) & np.isfinite(forwards.z))

    @shared_property
    def _backwards(self) -> EdgeTest:
        series = slicing.reversed_in_time(self.data.series)
        return self.on(replace(self.data, series=series, unseen=None))
