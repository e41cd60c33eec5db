"""How a training loop stops at the end of a slice, and goes on in the next."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor

from gccore.runtime import slices


class Checkpoint:
    def __init__(self, tensors: Iterable[Tensor]) -> None:
        """tensors are all that the loop changes, and it must change them in place.

        If an earlier slice saved them they are restored, and `first` is the step to go on from.
        """
        self._tensors, self._place, self.first = [*tensors], slices.current(), 0
        if self._place and "step" in self._place.saved:
            self.first = self._place.saved["step"]
            for tensor, value in zip(self._tensors, self._place.saved.pop("tensors"), strict=True):
                tensor.detach().copy_(torch.from_numpy(value))

    def before(self, step: int) -> None:
        """Pauses if the slice is over. At least one step is taken in each, so the loop ends."""
        if self._place and self._place.clock.is_over() and step > self.first:
            values = [tensor.detach().cpu().numpy() for tensor in self._tensors]
            self._place.pause(step=step, tensors=values)


class Shuffled:
    """Batches of near-equal sizes: a small last one would make each epoch end on a noisy step.

    The order is drawn on the CPU, so that every device sees the same batches.
    """

    def __init__(
        self, rows: Tensor, epochs: int, per_epoch: int, generator: torch.Generator
    ) -> None:
        self._rows, self._epochs, self._per_epoch = rows, epochs, per_epoch
        self._generator = generator
        self.state = generator.get_state()  # as the present epoch began, for a Checkpoint

    def starting_at(self, step: int) -> Iterator[Tensor]:
        rows, generator = self._rows, self._generator.set_state(self.state)
        epoch, taken = divmod(step, self._per_epoch)
        for _ in range(epoch, self._epochs):
            self.state.copy_(generator.get_state())
            order = torch.randperm(len(rows), generator=generator, pin_memory=rows.is_cuda)
            shuffled = rows[order.to(rows.device, non_blocking=True)]
            yield from shuffled.tensor_split(self._per_epoch)[taken:]
            taken = 0
