"""How much of a large default fit is in code that would run on a GPU. It needs none.

The fit runs on one thread, on "cpu:0": torch's CPU, by a name that gclab takes for a device.
Counted are torch's own operations.
"""

import argparse
import time
from collections import Counter
from typing import Any
from unittest.mock import patch

from torch.overrides import TorchFunctionMode

from benchmarks.cells import print_table
from gccore import Settings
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--channels", type=int, default=256)
    parser.add_argument("--samples", type=int, default=100_000)
    asked = parser.parse_args()
    analysis = Analysis(simulate.var(asked.samples, asked.channels, seed=1000)[0], Settings())
    finished: list[tuple[AnyPart, Outcome[Any]]] = []
    whole, on_device = Counter[str](), Counter[str]()

    def run(part: AnyPart, _: object) -> None:
        with Stopwatch() as watch:
            outcome = analysis.run(part, "cpu:0")
        finished.append((part, outcome))
        for name in (type(part).__name__, "All"):
            whole[name] += outcome.seconds
            on_device[name] += watch.seconds

    with using_cores(1), patch.object(devices, "find_device", str):
        while parts := analysis.plan(finished):
            map_on_cores(run, parts)
    rows = (
        [name, f"{seconds:.0f}", f"{on_device[name] / seconds:.0%}"]
        for name, seconds in whole.most_common()
    )
    print_table("A default fit's parts", ["Kind", "Seconds", "On the device"], rows)


if __name__ == "__main__":
    main()
