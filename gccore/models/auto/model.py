"""The row of `auto`. docs/method.md has its method."""

from typing import TYPE_CHECKING

from gccore.models.training.model import SPARSE_SETTINGS
from gccore.pipeline.model import Model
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

    def way_out(self, name: str) -> str:
        if name in SPARSE_SETTINGS:
            return "It trains no network. Leave that out, or set model=sparse."
        return super().way_out(name)
