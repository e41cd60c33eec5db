"""A lag in the data's own time: "20 ms", "3 months", or with no clock, "2 samples"."""

from collections.abc import Mapping
from typing import Any

from gccore.results.result import Result

# A time is given in the last of these of which it holds at least so many seconds.
CLOCK_UNITS = (
    ("ms", 1e-3, 0),
    ("s", 1, 1),
    ("minute", 60, 60),
    ("hour", 3600, 3600),
    ("day", 86_400, 2 * 86_400),
)


def spell_lag(result: Result, last: float, first: float | None = None) -> str:
    """With `first`, it is the span from that lag to the last."""
    size, unit = _step(result)
    if unit == "second":
        seconds = round(last * size, 9)
        unit, length, _ = [it for it in CLOCK_UNITS if seconds >= it[2]][-1]
        size /= length
    ends = [f"{float(f'{lag * size:.3g}'):,g}" for lag in (first, last) if lag is not None]
    plural = unit not in ("ms", "s") and ends != ["1"]
    return f"{' to '.join(ends)} {unit}{'s' * plural}"


def lag_of(result: Result, edge: Mapping[str, Any]) -> str:
    """An edge's lag, or its span if its effect is spread out. It is empty if neither is known."""
    if edge.get("first_lag") and edge.get("last_lag"):
        return spell_lag(result, edge["last_lag"], edge["first_lag"])
    return spell_lag(result, edge["lag"]) if edge["lag"] else ""


def lag_axis(result: Result) -> str:
    """The label of an axis that counts lags."""
    size, unit = _step(result)
    is_plain = size == 1 and unit != "second"
    return f"lag ({unit}s)" if is_plain else f"lag (steps of {spell_lag(result, 1)})"


def _step(result: Result) -> tuple[float, str]:
    """Formats 1 and 2 stored only the sampling rate."""
    if step := result.provenance.get("step"):
        return step["size"], step["unit"]
    rate = result.provenance.get("sampling_rate")
    return (1 / rate, "second") if rate else (1, "sample")
