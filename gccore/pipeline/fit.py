"""A fit under way: a series, its recipe, and what its parts share."""

import json
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from hashlib import sha256
from typing import Any, Generic, Self, TypeVar

from gccore.base.sharing import shared_property
from gccore.data.lagged import Standardised
from gccore.data.series import Outline, Series
from gccore.pipeline.measuring import Frequencies
from gccore.prepare.holes import with_holes_filled
from gccore.prepare.outliers import OutlierScreen
from gccore.prepare.steady import steady
from gccore.prepare.uneven import evened
from gccore.results.result import Result
from gccore.runtime import slices
from gccore.runtime.parallel import run_stages
from gccore.runtime.parts import AnyPart, Finished, Part, Progress
from gccore.settings.recipe import Recipe
from gccore.settings.settings import Settings

ItsRecipe = TypeVar("ItsRecipe", bound=Recipe)
Found = TypeVar("Found")


def for_models(data: Standardised) -> Standardised:
    """They count lags in samples, so uneven steps are evened out for them."""
    return replace(data, series=evened(data.series)) if data.series.uneven else data


class Fit(ABC, Generic[ItsRecipe]):
    """Plans a fit's parts, runs them and combines what they find.

    It keeps nothing that a part finds, only what each could work out again. So any process can make
    its own Fit of the same series and settings, and run any of the parts.
    """

    def __init__(
        self, series: Series, settings: Settings, resolve: Callable[[Settings, Outline], ItsRecipe]
    ) -> None:
        """The series has been prepared. `resolve` is the model's."""
        self.series, self.settings, self.resolve = series, settings, resolve
        self.recipe = resolve(settings, self.outline)
        self._variants: dict[str, Self] = {}
        self._lock = threading.Lock()

    @abstractmethod
    def plan(self, finished: Finished) -> list[AnyPart]:
        """The next stage's parts, given all those before. At the end there are none."""

    @abstractmethod
    def combine(self, finished: Finished) -> Result:
        """The result, from all the parts."""

    def choose_lag(self) -> int:
        """The best lag up to the recipe's. It is asked for only if the recipe's lag is open."""
        raise NotImplementedError

    @classmethod
    def shared_settings(cls, pilots: Sequence[Result]) -> dict[str, Any]:
        """What must be the same in all windows or labels, if their scores are to be compared.

        The values are chosen from the results of a few of them. The lag is always shared.
        """
        return {}

    @property
    def outline(self) -> Outline:
        """Of the series as the models get it, with its holes filled."""
        return self.series.outline().when_filled(self.settings.clean)

    @shared_property
    def whole(self) -> Standardised:
        """With its holes filled, at its real steps."""
        return with_holes_filled(
            Standardised(self.series, self.settings.covariates, self.settings.clean)
        )

    @shared_property
    def outliers(self) -> OutlierScreen:
        return OutlierScreen(for_models(self.whole))

    @shared_property
    def frequencies(self) -> Frequencies:
        return Frequencies(self.outliers.data, self.recipe)

    @property
    def data(self) -> Standardised:
        """What tests and the classifier work on: the series without its shared outliers."""
        return self.outliers.cleaned(self.recipe.max_lag)

    @shared_property
    def steady_data(self) -> Standardised:
        """Those without what the clock explains, for scores and strengths."""
        return steady(self.data)

    @property
    def training_data(self) -> Standardised:
        """A paper's protocol takes the series as it is."""
        return self.data if self.recipe.preset else self.steady_data

    def run(self, part: Part[Any, Found], device: str, progress: Progress) -> Found:
        return part.run(self.given(part.chosen), device, progress)

    def complete(self, device: str, progress: Progress) -> Result:
        """Plan, run and combine, all in this process."""

        def run(part: AnyPart, told: Progress) -> Any:
            key = sha256(repr(part).encode()).hexdigest()
            return slices.once(key, part.found_type(), partial(self.run, part, device, told))

        return self.combine(run_stages(self.plan, run, progress))

    def given(self, chosen: Mapping[str, Any]) -> Self:
        """This fit with the settings that its earlier stages chose. The two share their data."""
        if not chosen:
            return self
        with self._lock:
            if (key := json.dumps(chosen, sort_keys=True)) not in self._variants:
                self._variants[key] = self._with_settings(self.settings.with_chosen(chosen))
                self._variants[key].whole = self.whole
                self._variants[key].outliers = self.outliers
                self._variants[key].frequencies = self.frequencies
            return self._variants[key]

    def _with_settings(self, settings: Settings) -> Self:
        return type(self)(self.series, settings, self.resolve)
