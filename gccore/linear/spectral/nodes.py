"""The nodes of a graph as sets of channels, where channels may be linear functions of each other.

After an average reference, or the removal of a component, the other channels give away any one that
is hidden, and no source would have any strength. So what is hidden is the source's own direction
within the space that the data span, and the targets lose their share of it. For an average
reference, that is to reference the other channels to their own mean.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gccore.base.arrays import Array, of_each_size
from gccore.base.sharing import shared_property

# Of a channel's direction, or of any in a block: with less within the span, it is no source.
LEAST_OWN, LEAST_OF_BLOCK = 0.7, 0.02


@dataclass(frozen=True, eq=False)
class Nodes:
    groups: Sequence[Array]  # the channels of each
    # (channel, modelled): every channel from those that are modelled, of which none is a function
    # of the rest.
    readout: Array

    @property
    def dependent(self) -> bool:
        """Whether a channel that varies is a function of the others."""
        return bool(self.readout.any(axis=1).sum() > self.readout.shape[1])

    @shared_property
    def inverse(self) -> Array:
        """(modelled, channel): how each channel's own direction moves those that are modelled."""
        return np.linalg.pinv(self.readout) if self.dependent else self.readout.T

    @shared_property
    def projector(self) -> Array:
        """(channel, channel): onto the space that the data span."""
        return np.asarray(self.readout @ self.inverse)

    @shared_property
    def targets(self) -> list[tuple[Array, Array]]:
        """For each size of node: the places of those nodes, and their channels (node, member)."""
        return [*of_each_size([group[self.readout[group].any(axis=1)] for group in self.groups])]

    @shared_property
    def sources(self) -> list[tuple[Array, Array]]:
        """The same, of those that can be told from the other channels."""
        found = []
        for places, members in self.targets:
            own = self.projector[members[:, :, None], members[:, None]]
            apart = np.einsum("nmm->nm", own).mean(axis=1) > LEAST_OWN
            if (apart := apart & (np.linalg.eigvalsh(own)[:, 0] > LEAST_OF_BLOCK)).any():
                found.append((places[apart], members[apart]))
        return found

    @shared_property
    def means(self) -> Array:
        """(channel, node): what takes the mean over each node's channels."""
        means = np.zeros((len(self.readout), len(self.groups)))
        for places, members in self.targets:
            means[members, places[:, None]] = 1 / members.shape[1]
        return means

    def mean_of(self, values: Array) -> Array:
        """(row, node), of values (row, channel). Most often each node is one channel."""
        is_plain = np.array_equal(self.means, np.eye(len(self.means)))
        return values if is_plain else np.asarray(values @ self.means)

    def directions(self, sources: Array) -> Array:
        """(source, modelled, member): how each member moves the channels that are modelled."""
        return np.asarray(self.inverse.T[sources].mT)

    def shares(self, targets: Array, sources: Array) -> Array:
        """(source, target, the target's member, the source's): what is taken off each target."""
        between = self.projector[targets[None, :, :, None], sources[:, None, None]]
        own = self.projector[sources[:, :, None], sources[:, None]]
        return np.asarray(between @ np.linalg.inv(own)[:, None])
