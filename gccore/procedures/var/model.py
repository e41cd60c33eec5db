"""The row of `var`."""

from typing import TYPE_CHECKING

from gccore.networks.recipe import TrainingRecipe
from gccore.procedures.paper.models import PaperModel

if TYPE_CHECKING:
    from gccore.networks.families.network import Network
    from gccore.procedures.var.fit import VARFit


class VAR(PaperModel):
    wording = "a sparse vector autoregression"
    can_choose_lag = True
    usual_call_by = "test"

    def fit_class(self) -> "type[VARFit]":
        from gccore.procedures.var.fit import VARFit

        return VARFit

    def network(self, recipe: TrainingRecipe) -> "Network":
        from gccore.networks.families.linear import Linear

        return Linear()

    def input_units(self, hidden_units: int) -> int:
        return 1
