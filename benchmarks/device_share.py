"""How much of a default fit is in code that would run on a GPU, timed in NumPy. It needs no GPU.

Each fit runs twice on one thread: in NumPy, and on "cpu:0", which is torch's CPU by a name that
gclab takes for a device. What the second run spends outside torch stays on the host. The rest of
the first run's time would be the device's.
"""

import time
from collections import Counter
from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

from torch.overrides import TorchFunctionMode

from benchmarks.cells import print_table
from benchmarks.on_a_device import FITS, SEED
from gccore import Series, Settings
from gccore.analysis import Analysis, AnyPart, Outcome, using_cores
from gccore.evaluation import simulate
from gccore.runtime import devices
from gccore.runtime.parallel import map_on_cores


class Stopwatch(TorchFunctionMode):
    seconds = 0.0

    def __torch_function__(self, call: Any, _: Any, given: Any = (), named: Any = None) -> Any:
        began = time.perf_counter()
        answer = call(*given, **named or {})
        self.seconds += time.perf_counter() - began
        return answer


def outside_torch(series: Series, settings: Settings, device: str) -> Counter[str]:
    """The seconds of each kind of part, and of them all."""
    analysis, seconds = Analysis(series, settings), Counter[str]()
    finished: list[tuple[AnyPart, Outcome[Any]]] = []

    def run(part: AnyPart, _: object) -> None:
        with Stopwatch() as watch:
            outcome = analysis.run(part, device)
        finished.append((part, outcome))
        for name in (type(part).__name__, "All"):
            seconds[name] += outcome.seconds - watch.seconds

    with using_cores(1), patch.object(devices, "find_device", str):
        while parts := analysis.plan(finished):
            map_on_cores(run, parts)
    return seconds


def rows() -> Iterator[list[str]]:
    for name, (samples, channels, window) in FITS.items():
        series, settings = simulate.var(samples, channels, SEED)[0], Settings(window=window)
        host, whole = (outside_torch(series, settings, device) for device in ("cpu:0", "cpu"))
        for kind, seconds in whole.most_common():
            yield [name, kind, f"{seconds:.1f}", f"{max(1 - host[kind] / seconds, 0):.0%}"]


if __name__ == "__main__":
    print_table("A default fit's parts", ["Fit", "Kind", "Seconds", "On the device"], rows())
