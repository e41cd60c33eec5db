"""A span of time that values are gathered over, such as 1h or 1M."""

import re
from dataclasses import dataclass
from typing import Literal, Self

from gccore.base.errors import InputError

DAY = 86_400
WEEK, MONTH = 7 * DAY, 365.25 / 12 * DAY
# By how each unit may be spelled, with pandas' aliases. Only M, MS and ms go by their case.
MONTHS = {"M|MS|(?i:me|mo|months?)": 1, "(?i:q[se]?|quarters?)": 3, "(?i:y[se]?|yrs?|years?)": 12}
SECONDS = {
    "(?i:[uµ]s)": 1e-6,
    "ms|(?i:msec|milliseconds?)": 1e-3,
    "(?i:s|secs?|seconds?)": 1,
    "(?i:t|mins?|minutes?)": 60,
    "(?i:h|hrs?|hours?)": 3600,
    "(?i:d|days?)": DAY,
    "(?i:w|wks?|weeks?)": WEEK,
}
SPELLED = {"week": WEEK, "day": DAY, "hour": 3600, "minute": 60}
LONGEST = 1e12


@dataclass(frozen=True)
class Bin:
    size: float
    unit: Literal["second", "month", "own"]  # the last is the unit of the data's own clock

    @classmethod
    def parse(cls, text: str) -> Self:
        found = re.fullmatch(r"([0-9]*\.?[0-9]+(?:e[-+]?[0-9]{1,2})?)? ?(\D*)", text[:40])
        size, unit = (float(found[1] or 1), found[2]) if found and text else (0, "")
        if 0 < size < LONGEST:
            for spelling, months in MONTHS.items():
                if re.fullmatch(spelling, unit) and not size * months % 1:
                    return cls(size * months, "month")
            for spelling, seconds in SECONDS.items():
                if re.fullmatch(spelling, unit):
                    return cls(size * seconds, "second")
            if not unit:
                return cls(size, "own")
        raise InputError(
            f"{text[:40]!r} is no step. Write it as 0.1s, 15min, 1h, 1D or 1W, or in whole months "
            "as 1M, 1Q or 1Y.",
            "resample",
        )

    @property
    def length(self) -> float:
        """In seconds, or in the clock's own unit. A month is of the mean length."""
        return self.size * (MONTH if self.unit == "month" else 1)

    def __str__(self) -> str:
        size, noun = self.size, "step"
        if self.unit == "month":
            nouns = {12: "year", 3: "quarter", 1: "month"}
            size, noun = next((size / it, nouns[it]) for it in nouns if not size % it)
        elif self.unit == "second":
            whole = (
                it for it in SPELLED if size >= SPELLED[it] and not round(size, 3) % SPELLED[it]
            )
            if not (noun := next(whole, "")):
                return f"{size:.6g} s" if size >= 1 else f"{1000 * size:.6g} ms"
            size /= SPELLED[noun]
        else:
            return f"{size:.6g}"
        return f"{size:.6g} {noun}{'s' * (round(size) != 1)}"

    def typed(self) -> str:
        """As the setting resample takes it."""
        return str(self).replace(" ", "")

    def rate(self, dated: bool) -> float | None:
        """In Hz. Dated series have one only if they are quicker than daily."""
        is_timed = self.unit == "second" and not (dated and self.size >= DAY)
        return float(f"{1 / self.size:.12g}") if is_timed else None
