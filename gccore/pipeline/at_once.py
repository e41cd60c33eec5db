"""A quick fit as a single part, which spares it a round through the queue for each stage."""

from dataclasses import dataclass
from typing import Any

from gccore.pipeline.fit import Fit
from gccore.results.result import Result
from gccore.runtime.parts import AnyPart, Finished, Part, Progress, found_by


class AtOnceFit(Fit[Any]):
    def __init__(self, inner: Fit[Any]) -> None:
        super().__init__(
            inner.series, inner.settings, inner.resolve, inner.prepared, inner.frequencies
        )
        self.inner = inner

    def plan(self, finished: Finished) -> list[AnyPart]:
        return [] if finished else [FitWhole(share=1.0)]

    def combine(self, finished: Finished) -> Result:
        return found_by(FitWhole, finished)[0]


@dataclass(frozen=True, kw_only=True)
class FitWhole(Part[AtOnceFit, Result]):
    def run(self, fit: AtOnceFit, device: str, progress: Progress) -> Result:
        return fit.inner.complete(device, progress)
