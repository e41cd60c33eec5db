"""What a fit will cost in time, memory and disk, and whether a machine can afford it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from gccore.base.errors import InputError
from gccore.base.text import spell_seconds

TWO_CORES = 1.7  # times as fast as one. Few parts can use more
# An estimate can be off by a factor of 3, so a job that seems a little too long may try.
LEEWAY = 2
WORTH_NAMING = 1.5  # the factor that a setting must cost, against its default
GIB = 2**30


class Machine(NamedTuple):
    memory_bytes: int
    cores: int


@dataclass(frozen=True)
class Cost:
    seconds: float = 0.0  # on one core
    shared_bytes: float = 0.0  # held once, by all cores together
    core_bytes: float = 0.0  # what each core takes at its peak
    disk_bytes: float = 0.0  # of its parts' outputs in a service, and then of its result
    threads_pay: bool = True  # false if they would mostly wait for Python's lock
    # For each setting that the user gave, the cost with that one at its default.
    without: Callable[[], dict[str, "Cost"]] = field(default=dict, compare=False)

    def __add__(self, other: "Cost") -> "Cost":
        """Of both pieces of work, one after the other."""
        return Cost(
            self.seconds + other.seconds,
            self.shared_bytes + other.shared_bytes,
            max(self.core_bytes, other.core_bytes),
            self.disk_bytes + other.disk_bytes,
        )

    def times(self, count: float) -> "Cost":
        """Of doing it so often, each time on a core by itself."""
        return Cost(count * self.seconds, 0.0, self.least_bytes, count * self.disk_bytes)

    @property
    def least_bytes(self) -> int:
        return round(self.shared_bytes + self.core_bytes)

    def cores_on(self, machine: Machine) -> int:
        """As many as its memory allows. No result depends on their number."""
        fitting = (machine.memory_bytes - self.shared_bytes) // max(self.core_bytes, 1)
        return int(min(max(fitting, 1), machine.cores)) if self.threads_pay else 1

    def bytes_on(self, machine: Machine) -> float:
        return self.shared_bytes + self.cores_on(machine) * self.core_bytes

    def seconds_on(self, machine: Machine) -> float:
        return self.seconds / min(self.cores_on(machine), TWO_CORES)

    def require(self, machine: Machine, time_limit: float = float("inf"), pace: float = 1) -> None:
        """Refuse what is too large or too long. pace is how much faster than a CPU it may go."""
        if self.least_bytes > machine.memory_bytes:
            raise InputError(
                f"The fit would take about {self.least_bytes / GIB:,.1f} GiB of memory, and can "
                f"have {machine.memory_bytes / GIB:,.1f} GiB here. "
                + self._advice(lambda it: it.least_bytes)
            )
        if (seconds := self.seconds_on(machine) / pace) > LEEWAY * time_limit:
            raise InputError(
                f"The fit would take about {spell_seconds(seconds)} of workers' time, and its "
                f"time_limit is {time_limit:,g} s. {self._advice(lambda it: it.seconds)}"
            )

    def _advice(self, amount: Callable[["Cost"], float]) -> str:
        factors = {name: amount(self) / amount(it) for name, it in self.without().items()}
        dear = sorted((it for it in factors if factors[it] > WORTH_NAMING), key=factors.__getitem__)
        ways = [_WAYS.get(name, f"lower {name}") for name in reversed(dear)][:4]
        advice = ", ".join([*ways, "or keep" if ways else "keep"])
        return f"{advice[0].upper()}{advice[1:]} fewer channels or samples (downsample, stop_time)."


_WAYS = {
    "penalties": "give fewer penalties",
    "learning_rates": "give fewer learning_rates",
    "step": "raise step",
    "window": "set a step longer than the window",
    "optimiser": "leave optimiser out",
    "preset": "leave preset out",
    "batch_size": "leave batch_size out",
}
