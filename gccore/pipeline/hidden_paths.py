"""Judging a pair again where a channel that may lie between the two has long holes.

While that channel is missing it is as good as hidden, and an effect that passes through it looks
direct. So such a pair must also be likely in the stretches where the channel was seen. Its own
pairs are judged there alone, since the rest of the recording says nothing of them.
"""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from gccore.base.arrays import Array
from gccore.classifier.judgement import Judgement
from gccore.classifier.recording import Recording
from gccore.data.lagged import Standardised

LEAST_HIDDEN = 0.05  # of the samples, in holes of three or more
LIKELY = 0.2
MOST_CHECKED, MOST_CHANNELS = 12, 32
PAST, FEWEST_ROWS = 4, 40


def checked(
    found: Judgement,
    data: Standardised,
    channels: Array,
    assumed: Collection[str],
    judge: Callable[[list[Recording]], list[Judgement]],
) -> Judgement:
    """`channels` are the places of those that were judged, among the nodes and then covariates."""
    if data.unseen is None:
        return found
    unseen = data.unseen[:, np.argsort(~data.is_node, kind="stable")[channels]]
    hidden = (unseen[2:] & unseen[1:-1] & unseen[:-2]).mean(axis=0)
    edges, links = found.probabilities.copy(), found.link_probabilities.copy()
    linked = found.link_probabilities > LIKELY
    suspects = [
        at
        for at in np.argsort(-hidden, kind="stable")
        if hidden[at] > LEAST_HIDDEN and linked[np.ix_(linked[at], linked[at])].any()
    ]
    for between in suspects[:MOST_CHECKED]:
        seen = ~unseen[:, between]
        values = np.where(seen[:, None], data.series.values, np.nan)
        rest = replace(data, series=replace(data.series, values=values), unseen=None)
        present = (~unseen[seen]).sum(axis=0) >= FEWEST_ROWS
        ends = np.flatnonzero(linked[between] & present)
        if rest.count_rows(PAST) < FEWEST_ROWS or len(ends) < 2:
            continue
        around = np.flatnonzero(linked[ends].any(axis=0) & present)
        ours = [*dict.fromkeys([between, *ends, *around])][:MOST_CHANNELS]
        (again,) = judge([Recording.of(rest, assumed).of_channels(channels[ours])])
        for whole, where_seen in ((edges, again.probabilities), (links, again.link_probabilities)):
            inner = slice(1, 1 + len(ends))
            pairs = np.ix_(ours[inner], ours[inner])
            whole[pairs] = np.minimum(whole[pairs], where_seen[inner, inner])
            whole[between, ours[inner]] = where_seen[0, inner]
            whole[ours[inner], between] = where_seen[inner, 0]
    return replace(found, probabilities=edges, link_probabilities=links)
