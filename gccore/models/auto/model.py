"""The row of `auto`. docs/auto.md has its method."""

from typing import TYPE_CHECKING

from gccore.data.series import Outline
from gccore.models.training.model import SPARSE_SETTINGS
from gccore.pipeline import estimates
from gccore.pipeline.estimates import Extent
from gccore.pipeline.model import Model
from gccore.runtime.costs import Cost
from gccore.settings.recipe import Recipe

if TYPE_CHECKING:
    from gccore.pipeline.one_graph import OneGraphFit


class Auto(Model[Recipe]):
    wording = "a small regression on its own past and its likely sources"
    can_choose_lag = True
    has_own_scores = False

    def fit_class(self) -> "type[OneGraphFit[Recipe]]":
        from gccore.pipeline.one_graph import OneGraphFit

        return OneGraphFit

    def subject_fit_class(self) -> "type[OneGraphFit[Recipe]]":
        from gccore.models.auto.subject_fit import SubjectFit

        return SubjectFit

    def subject_cost(self, recipe: Recipe, size: Extent, outline: Outline) -> Cost:
        return estimates.edges(size, linear=True)

    def way_out(self, name: str) -> str:
        if name in SPARSE_SETTINGS:
            return "It trains no network. Leave that out, or set model=sparse."
        return super().way_out(name)
