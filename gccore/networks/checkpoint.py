"""How a training loop stops at the end of a slice, and goes on in the next."""

from collections.abc import Iterable

import numpy as np

from gccore.base.placement import Placed, beside, to_host
from gccore.runtime import slices


class Checkpoint:
    def __init__(self, tensors: Iterable[Placed]) -> None:
        """tensors are all that the loop changes, and it must change them in place.

        If an earlier slice saved them they are restored, and `first` is the step to go on from.
        """
        self._tensors, self._place, self.first = [*tensors], slices.current(), 0
        if self._place and "step" in self._place.saved:
            self.first = self._place.saved.pop("step")  # so a loop that fails starts afresh
            for tensor, value in zip(self._tensors, self._place.saved.pop("tensors"), strict=True):
                place = tensor if isinstance(tensor, np.ndarray) else tensor.detach()
                place[...] = beside(tensor, value)

    def before(self, step: int) -> None:
        """Pauses if the slice is over. At least one step is taken in each, so the loop ends."""
        if self._place and self._place.clock.is_over() and step > self.first:
            values = [*map(to_host, self._tensors)]
            self._place.pause(step=step, tensors=values)
