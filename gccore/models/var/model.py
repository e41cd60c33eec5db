"""The row of `var`."""

from typing import TYPE_CHECKING

from gccore.base.errors import InputError
from gccore.data.outline import Outline
from gccore.models.paper.models import PAPER_SETTINGS, PaperModel
from gccore.networks.recipe import Layout, TrainingRecipe

if TYPE_CHECKING:
    from gccore.models.var.fit import VARFit
    from gccore.networks.families.network import Network

MOST_IMPULSE_VALUES = 50_000  # channels² × steps in one graph; each is drawn a thousand times
MOST_COINTEGRATED = 12  # channels, for which the test's critical values are known


class VAR(PaperModel):
    wording = "a sparse vector autoregression"
    can_choose_lag = True
    usual_call_by = "test"
    usual_device = "cpu"  # to look for a GPU would load torch, which takes longer than most fits
    own_settings = PAPER_SETTINGS | {"errors", "horizon", "shock_order", "trend", "cointegration"}
    layout = Layout(linear=True)

    def fit_class(self) -> "type[VARFit]":
        from gccore.models.var.fit import VARFit

        return VARFit

    def network(self, recipe: TrainingRecipe) -> "Network":
        from gccore.networks.families.linear import Linear

        return Linear()

    def input_units(self, hidden_units: int) -> int:
        return 1

    def check(self, recipe: TrainingRecipe, outline: Outline) -> None:
        super().check(recipe, outline)
        if recipe.cointegration is not None:
            _check_cointegration(recipe)
        if not recipe.horizon:
            if recipe.shock_order:
                raise InputError("shock_order is that of impulse responses. Set horizon too.")
            return
        if recipe.blocks:
            raise InputError("Impulse responses are of channels. Leave out horizon, or blocks.")
        values = len(recipe.nodes) ** 2 * (recipe.horizon + 1)
        if values > MOST_IMPULSE_VALUES or values * recipe.graphs > 20 * MOST_IMPULSE_VALUES:
            raise InputError(
                f"Impulse responses take at most {MOST_IMPULSE_VALUES:,} channels² × steps a "
                "graph, and 20 times that in all. Lower horizon, or keep fewer channels."
            )
        recipe.shock_places()  # for its refusal


def _check_cointegration(recipe: TrainingRecipe) -> None:
    count, rank = len(recipe.nodes), recipe.cointegration
    if recipe.blocks or recipe.covariates:
        why = "Johansen's test is of channels alone. Leave out blocks and covariates."
    elif count > MOST_COINTEGRATED:
        why = f"Johansen's test takes up to {MOST_COINTEGRATED} channels, not {count}. Keep fewer."
    elif isinstance(rank, int) and rank >= count:
        why = (
            f"{count} channels that wander have at most {count - 1} long-run relations, not {rank}."
        )
    else:
        return
    raise InputError(why, "cointegration")
