"""The values of notes of one kind, merged, and how each is spelled in a sentence."""

from collections.abc import Sequence
from string import Formatter
from typing import Any, NamedTuple

from gccore.base.errors import how_to_shrink, listed
from gccore.data.electrodes import cover_a_scalp, electrode_names
from gccore.data.step import Step
from gccore.report.words.lags import spell_lag
from gccore.results.result import Result

LONGEST_SENSOR_STEP = 0.1  # seconds; a quicker clock is that of an instrument


class Range(NamedTuple):
    low: float
    high: float


class Values(Formatter):
    """Numbers merge into a range and lists into their union. A text is the same in all the notes.

    In a wording, `{rows}` gives "40" or "40 to 60", `{rows:row}` adds that noun, `{lag:time}` is in
    the data's own time, and `{lag:most}` is the highest alone. `{channels}` quotes a list's first
    few, `{channels:12}` so many, and `{channels:first}` is the first, unquoted. `{unit}` is what a
    study calls its subjects, and `{shrink}` is advice for a fit that is too large.
    """

    def __init__(self, result: Result, each: Sequence[dict[str, Any]]) -> None:
        self.result, self._each = result, each

    def __getitem__(self, name: str) -> Any:
        if name == "unit" and self.result.study:
            return self.result.study["unit"]
        if name == "shrink":
            return how_to_shrink(self.result.settings["max_lag"])
        values = [it[name] for it in self._each]
        if isinstance(values[0], list):
            return [*dict.fromkeys(item for some in values for item in some)]
        return values[0] if isinstance(values[0], str) else Range(min(values), max(values))

    @property
    def of_sensors(self) -> bool:
        """Whether the data are known to come from sensors, whose owner knows references and hum."""
        if self.result.positions:
            return True
        step = (stored := self.result.provenance.get("step")) and Step(**stored)
        if step and step.unit == "second" and step.size <= LONGEST_SENSOR_STEP:
            return True
        names = electrode_names(self.result.sensors or self.result.channels)
        return not (step and step.is_slow) and cover_a_scalp(names)

    def get_value(self, key: int | str, args: Any, kwargs: Any) -> Any:
        return self[str(key)]

    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, list):
            return value[0] if format_spec == "first" else listed(value, int(format_spec or 8))
        if not isinstance(value, Range):
            return str(value)
        low, high = value
        if format_spec == "most":
            return f"{high}"
        if format_spec == "time":
            return spell_lag(self.result, high, None if low == high else low)
        is_noun = format_spec[:1].isalpha() and len(format_spec) > 1
        ends = dict.fromkeys(format(it, "," if is_noun else format_spec or ",") for it in value)
        return " to ".join(ends) + f" {format_spec}{'s' * (high != 1)}" * is_noun
