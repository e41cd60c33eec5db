"""How many sources a recording's sensors and length allow."""

from math import isqrt

from gccore.base.errors import InputError

AUTO = "auto"
# The settings that name a graph's nodes, which sources cannot be until they are found.
NAMING_NODES = ("forbid", "unpenalised", "edge_weights", "blocks", "shock_order")

# An unmixing of n sources has n² weights. EEGLAB's rule of thumb asks 20 samples or more for each.
SAMPLES_PER_WEIGHT = 30
MOST_UNMIXED_SAMPLES = 200_000  # a longer recording is unmixed on pieces of it
MOST_SOURCES, USUAL_SOURCES = 64, 20
# It looks among more than it keeps, since the leading principal axes alone would blend a weak
# source with the background.
USUAL_WIDTH = 32


def afforded(samples: float) -> int:
    return isqrt(int(samples) // SAMPLES_PER_WEIGHT)


def count_sources(asked: int | str, sensors: int, samples: int) -> int:
    """The most that a fit will have, or a refusal. The data's rank may yet lower it."""
    if (most := min(sensors, afforded(samples))) < (count := 2 if asked == AUTO else int(asked)):
        why = f"that many sensors, and there are {sensors}"
        if count <= sensors:
            why = f"{SAMPLES_PER_WEIGHT * count**2:,} usable samples, and there are {samples:,}"
        elif most < sensors:
            why += f", while the samples allow {most}"
        way_out = f"Set components to {most} or fewer." if most >= 2 else "Leave components unset."
        raise InputError(f"To unmix {count} sources takes {why}. {way_out}", "components")
    return min(most, USUAL_SOURCES) if asked == AUTO else count
