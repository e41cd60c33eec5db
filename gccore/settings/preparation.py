"""The settings that say how a series is prepared."""

import re
from datetime import UTC, date, datetime
from math import inf
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from gccore.base.errors import InputError
from gccore.base.options import Listed, Options, as_range
from gccore.data.bins import Bin
from gccore.settings.components import AUTO, MOST_SOURCES

MOST_DIFFERENCES = 2
NO_ANGLES = ["none"]
AVERAGE, LAPLACIAN = "average", "laplacian"


def _as_time(value: Any) -> Any:
    """A number, or a date in ISO form."""
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, str):
        try:
            return float(value)
        except ValueError:
            _seconds(value)
    return value


def _seconds(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text + {4: "-01-01", 7: "-01"}.get(len(text), ""))
    except ValueError:
        raise InputError(
            f"{text[:40]!r} is no date. Write it as 2020-12-31, or 2020-12-31T18:00."
        ) from None
    return moment.replace(tzinfo=UTC).timestamp()  # the data's times are those of their own clock


Hertz = Annotated[float, Field(ge=0)]
Time = Annotated[float | str, BeforeValidator(_as_time)]


class Preparation(Options):
    """What is done to the series before the fit, in this order."""

    reference: Listed[str] | None = Field(
        default=None,
        min_length=1,
        description="Reference the electrodes anew: average, laplacian, or to these channels",
    )
    channels: Listed[str] | None = Field(
        default=None, min_length=1, description="Fit only these channels, in this order"
    )
    start_time: Time | None = Field(
        default=None, description="From this time on: a date, seconds, or with no clock, a sample"
    )
    stop_time: Time | None = Field(default=None, description="Up to, but without, this time")
    categories: Listed[str] | None = Field(
        default=None,
        description="Channels, or columns of text, whose values have no order: up to 12 levels",
    )
    angles: Listed[str] | None = Field(
        default=None,
        description="Channels that wrap, as wind,hour:24; or none. Unset, plain ones are found",
    )
    resample: str | None = Field(
        default=None,
        description="Take means over this step, and sums of counts: 0.1s, 15min, 1h, 1D, 1M, 1Q",
    )
    log: Annotated[bool | Listed[str], Field(union_mode="left_to_right")] = Field(
        default=False,
        description="Take the log, of 1 + x for counts with zeros: true, or of these channels",
    )
    notch: Listed[Annotated[float, Field(gt=0)]] | None = Field(
        default=None, min_length=1, max_length=20, description="Filter out these frequencies, in Hz"
    )
    band_pass: Annotated[tuple[Hertz, Hertz], BeforeValidator(as_range)] | None = Field(
        default=None, description="Keep these frequencies, in Hz: 1-40, or 1- or -40 for one side"
    )
    downsample: int | None = Field(
        default=None, ge=2, le=10_000, description="Filter, and keep one sample in this many"
    )
    difference: Annotated[int | Listed[str], Field(union_mode="left_to_right")] = Field(
        default=0, description="Take differences: 1 or 2 times, or of these channels, as a,b:2"
    )
    events: Listed[str] | None = Field(
        default=None, min_length=1, description="Cut labelled trials around these events; * is all"
    )
    tmin: float | None = Field(
        default=None, ge=-1e9, le=1e9, description="Seconds from an event to its trial's start"
    )
    tmax: float | None = Field(
        default=None,
        ge=-1e9,
        le=1e9,
        description="Seconds from an event to its trial's end; by default, the event's duration",
    )
    detrend: bool = Field(default=False, description="Remove a straight line from each trial")
    components: int | Literal["auto"] | None = Field(
        default=None, description="Unmix the sensors into this many sources, or auto, and fit those"
    )
    clean: bool = Field(
        default=True,
        description="false fills no hole, removes no wild value, season or trend, and adds no lag",
    )

    @field_validator("reference")
    @classmethod
    def _one_kind(cls, names: list[str] | None) -> list[str] | None:
        word = names[0].lower() if names and len(names) == 1 else None
        return [word] if word in (AVERAGE, LAPLACIAN) else names

    @field_validator("resample", mode="before")
    @classmethod
    def _a_step(cls, step: Any) -> Any:
        if step is not None and not isinstance(step, bool):
            Bin.parse(step := str(step).strip())
        return step

    @field_validator("components", mode="before")
    @classmethod
    def _a_count_or_auto(cls, count: Any) -> Any:
        if count is None or (text := str(count).strip().lower()) == AUTO:
            return count and AUTO
        if not re.fullmatch(r"[0-9]{1,3}", text) or not 2 <= int(text) <= MOST_SOURCES:
            raise ValueError(f"Give auto, or a number of sources from 2 to {MOST_SOURCES}.")
        return int(text)

    @field_validator("difference", mode="before")
    @classmethod
    def _once_if_true(cls, times: Any) -> Any:
        return {"true": 1, "false": 0}.get(str(times).lower(), times)

    @field_validator("difference")
    @classmethod
    def _at_most_twice(cls, times: int | list[str]) -> int | list[str]:
        if isinstance(times, int) and not 0 <= times <= MOST_DIFFERENCES:
            raise ValueError("Take differences 0, 1 or 2 times, or name the channels.")
        return times

    @field_validator("angles")
    @classmethod
    def _none_in_one_way(cls, names: list[str] | None) -> list[str] | None:
        """An empty list would come back from a form as unset."""
        is_none = names is not None and [it.lower() for it in names] in ([], NO_ANGLES)
        return NO_ANGLES if is_none else names

    @field_validator("band_pass")
    @classmethod
    def _upwards(cls, band: tuple[float, float] | None) -> tuple[float, float] | None:
        if band and (not any(band) or 0 < band[1] <= band[0]):
            raise ValueError("Give the lower frequency and then the higher, as 1-40.")
        return band

    @field_validator("events", mode="before")
    @classmethod
    def _codes_as_names(cls, names: Any) -> Any:
        names = [names] if isinstance(names, int) else names
        if not isinstance(names, list):
            return names
        return [str(name) if isinstance(name, int) else name for name in names]

    @property
    def bin(self) -> Bin | None:
        return Bin.parse(self.resample) if self.resample else None

    def asked(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    def time_range(self, dated: bool) -> tuple[float, float]:
        """In the unit of the series' times. Among dates, a whole number is a year."""

        def place(time: float | str | None, unset: float) -> float:
            if isinstance(time, str) and not dated:
                raise InputError(
                    "The data have no dates. Give start_time and stop_time as numbers."
                )
            if time is None or not dated:
                return unset if time is None else float(time)
            return _seconds(time if isinstance(time, str) else f"{time:.15g}")

        return place(self.start_time, -inf), place(self.stop_time, inf)
