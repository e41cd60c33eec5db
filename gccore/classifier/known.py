"""What is known of a recording beside its values: what the file says, and what the user assumes."""

from collections.abc import Collection
from typing import NamedTuple

from gccore.data.electrodes import cover_a_scalp, electrode_names
from gccore.data.series import Series
from gccore.data.step import SECONDS, step_of

FAST_SECONDS = 0.05  # a step up to this is that of electrodes, microphones or accelerometers


class Known(NamedTuple):
    """Each is false unless it is known to hold. With no clock, the first three all are."""

    fast: bool = False
    middling: bool = False  # as of a scanner, a camera or a plant's logger
    slow: bool = False  # a minute or more
    electrodes: bool = False  # the channels are named as on a scalp
    separate_sensors: bool = False
    complete: bool = False

    @classmethod
    def of(cls, series: Series, assumed: Collection[str]) -> "Known":
        step = step_of(series)
        fast = step is not None and step.size * SECONDS[step.unit] <= FAST_SECONDS
        slow = step is not None and step.is_slow
        return cls(
            fast,
            step is not None and not fast and not slow,
            slow,
            cover_a_scalp(electrode_names(series.channels)),
            "separate_sensors" in assumed,
            "complete" in assumed,
        )
