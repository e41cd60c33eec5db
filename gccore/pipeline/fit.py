"""A fit under way: a series, its recipe, and what its parts share."""

import json
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from hashlib import sha256
from typing import Any, Generic, Self, TypeVar

from gccore.data.lagged import Standardised
from gccore.data.outline import Outline
from gccore.data.series import Series
from gccore.pipeline.frequencies import Frequencies
from gccore.pipeline.preparing import Prepared
from gccore.results.result import Result
from gccore.runtime import slices
from gccore.runtime.parallel import run_stages
from gccore.runtime.parts import AnyPart, Finished, Part, Progress
from gccore.settings.recipe import Recipe
from gccore.settings.settings import Settings

ItsRecipe = TypeVar("ItsRecipe", bound=Recipe)
Found = TypeVar("Found")


class Fit(ABC, Generic[ItsRecipe]):
    """Plans a fit's parts, runs them and combines what they find.

    It keeps nothing that a part finds, only what each could work out again. So any process can make
    its own Fit of the same series and settings, and run any of the parts.
    """

    def __init__(
        self,
        series: Series,
        settings: Settings,
        resolve: Callable[[Settings, Outline], ItsRecipe],
        prepared: Prepared | None = None,
        frequencies: Frequencies | None = None,
    ) -> None:
        """The series has been through the user's steps. `resolve` is the model's.

        The last two are given where another fit has them already, and this one is to share them.
        """
        self.series, self.settings, self.resolve = series, settings, resolve
        self.recipe = resolve(settings, self.outline)
        self.prepared = prepared or Prepared(series, self.recipe)
        self.frequencies = frequencies or Frequencies(self.prepared, self.recipe)
        self._variants: dict[str, Self] = {}
        self._lock = threading.Lock()

    @abstractmethod
    def plan(self, finished: Finished) -> list[AnyPart]:
        """The next stage's parts, given all those before. At the end there are none."""

    @abstractmethod
    def combine(self, finished: Finished) -> Result:
        """The result, from all the parts."""

    @property
    def is_quick(self) -> bool:
        """Whether to hand its parts to workers would take longer than to run them."""
        return False

    @property
    def outline(self) -> Outline:
        """Of the series as the models get it, with its holes filled."""
        return self.series.outline().when_filled(self.settings.clean)

    @property
    def data(self) -> Standardised:
        """What the classifier and the non-linear tests work on. Each sees to the clock itself."""
        return self.prepared.data

    @property
    def training_data(self) -> Standardised:
        """A paper's protocol takes the series as it is."""
        return self.data if self.recipe.preset else self.prepared.steady

    def run(self, part: Part[Any, Found], device: str, progress: Progress) -> Found:
        return part.run(self.given(part.chosen), device, progress)

    def run_all(
        self, plan: Callable[[Finished], list[AnyPart]], device: str, progress: Progress
    ) -> Finished:
        """Every part of a plan, in this process."""

        def run(part: AnyPart, told: Progress) -> Any:
            key = sha256(repr(part).encode()).hexdigest()
            return slices.once(key, part.found_type(), partial(self.run, part, device, told))

        return run_stages(plan, run, progress)

    def complete(self, device: str, progress: Progress) -> Result:
        """Plan, run and combine, all in this process."""
        return self.combine(self.run_all(self.plan, device, progress))

    def given(self, chosen: Mapping[str, Any]) -> Self:
        """This fit with the settings that its earlier stages chose. The two share their data."""
        if not chosen:
            return self
        with self._lock:
            if (key := json.dumps(chosen, sort_keys=True)) not in self._variants:
                self._variants[key] = self._with_settings(self.settings.with_chosen(chosen))
            return self._variants[key]

    def _with_settings(self, settings: Settings) -> Self:
        return type(self)(self.series, settings, self.resolve, self.prepared, self.frequencies)
