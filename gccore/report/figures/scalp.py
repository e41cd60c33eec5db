"""Where a result's sensors and sources lie on a head that is seen from above."""

import numpy as np

from gccore.base.arrays import Array
from gccore.data.electrodes import LEAST_ELECTRODE_SHARE
from gccore.data.head import positions_of
from gccore.results.result import Result

DENSE, RIM, MOST_STRETCH = 0.25, 0.88, 2.5  # the first two are in radii of the head
SOURCE_ROOM, PUSHES = 0.3, 60  # in radii, between two sources; and the steps taken to make it
FURTHEST = 1.1  # in radii, of a cap or a helmet that reaches below the ears


def positions(result: Result) -> Array | None:
    """(channel, 2), with the ears at ±1. Other channels stand in a row below. None if no head."""
    if result.patterns is not None:
        return _of_sources(result)
    placed, channels = flat(result.channels, result), result.channels
    if len(placed) < LEAST_ELECTRODE_SHARE * len(channels):
        return None
    places = np.array([*placed.values()])
    if result.positions:  # a helmet has up to three sensors in one place
        places = _apart(places, min(0.2, 1.5 / len(places) ** 0.5))
    spare = iter(np.linspace(-1, 1, len(channels) - len(placed) + 2)[1:-1])
    spread = dict(zip(placed, _spread(places), strict=True))
    return np.array([spread[it] if it in spread else (next(spare), -1.25) for it in channels])


def flat(names: list[str], result: Result) -> dict[str, Array]:
    """Those that have a position, each with its distance from the crown kept."""
    known = positions_of(names, result.positions or {})
    x, y, z = np.reshape([*known.values()], (-1, 3)).T
    radii, angles = np.arctan2(np.hypot(x, y), z) / (np.pi / 2), np.arctan2(y, x)
    radii /= max(radii.max(initial=0) / FURTHEST, 1) if result.positions else 1
    return dict(zip(known, (radii * [np.cos(angles), np.sin(angles)]).T, strict=True))


def sensors_of(result: Result) -> tuple[Array, Array] | None:
    """The places (sensor, 2) of those that have one, and the patterns (component, sensor) there."""
    names = result.sensors or []
    if len(placed := flat(names, result)) < 4:
        return None
    patterns = np.array([it["pattern"] for it in result.components or ()])
    return np.array([*placed.values()]), patterns[:, [*map(names.index, placed)]]


def _of_sources(result: Result) -> Array | None:
    """Each lies among the sensors where it is strongest, and not between two distant peaks."""
    if not (found := sensors_of(result)):
        return None
    places, sizes = found[0], np.abs(found[1][: len(result.channels)])
    apart = np.linalg.norm(places - places[sizes.argmax(axis=1), None], axis=2)
    weights = (sizes / sizes.max(axis=1, keepdims=True)) ** 4 * (apart < 0.7)
    centres = weights @ places / weights.sum(axis=1, keepdims=True)
    return _apart(centres, min(SOURCE_ROOM, 1.5 / len(centres) ** 0.5))


def _apart(places: Array, room: float) -> Array:
    """Those that are closer than that push each other away, within the head."""
    turns = np.arange(len(places))
    places = places + 1e-3 * np.column_stack([np.cos(turns), np.sin(turns)])
    rim = max(1.0, np.linalg.norm(places, axis=1).max())
    for _ in range(PUSHES):
        offsets = places[:, None] - places
        lengths = np.linalg.norm(offsets, axis=2, keepdims=True) + 1e-9
        places = places + (offsets / lengths * (room - lengths).clip(0)).sum(axis=1) / 4
        places /= (np.linalg.norm(places, axis=1, keepdims=True) / rim).clip(1)
    return np.asarray(places)


def _spread(places: Array) -> Array:
    """A dense patch, such as the motor strip, is stretched to leave room for arrows."""
    apart = np.linalg.norm(places[:, None] - places, axis=2) + np.eye(len(places))
    if apart.min() >= DENSE:
        return places
    stretched = places * (RIM / abs(places).max(axis=0).clip(1e-9)).clip(1, MOST_STRETCH)
    rim = max(RIM, np.linalg.norm(places, axis=1).max())
    return np.asarray(stretched * min(rim / np.linalg.norm(stretched, axis=1).max(), 1))
