"""Parts that train networks, and how members are cut into them."""

from dataclasses import dataclass
from typing import ClassVar

from gccore.data.lagged import Lagged, Split, split_at_random, split_in_blocks
from gccore.networks.members import MemberRange, Trained
from gccore.networks.recipe import TrainingRecipe
from gccore.networks.sizing import Sizing
from gccore.pipeline.fit import Fit
from gccore.runtime.parts import Part, Progress


@dataclass(frozen=True, kw_only=True)
class Train(Part[Fit[TrainingRecipe], Trained]):
    """Train some members from one start."""

    members: MemberRange
    restart: int
    on_moments: bool = False  # as its recipe says

    own_past_only: ClassVar[bool] = False

    @property
    def can_use_gpu(self) -> bool:
        return not self.on_moments

    def run(self, fit: Fit[TrainingRecipe], device: str, progress: Progress) -> Trained:
        recipe, lagged = fit.recipe, fit.training_data.lagged(fit.recipe.max_lag)
        seed, split = recipe.seed_of(self.restart), self._split(fit, lagged)
        # Each is imported only here, since numba and torch take longer to load than a small fit.
        if recipe.trains_on_moments:
            from gccore.networks.fused import linear

            return linear.train_members(self.members, recipe, lagged, split, progress)
        from gccore.networks import engine

        return engine.train_members(self.members, recipe, lagged, split, seed, device, progress)

    def _split(self, fit: Fit[TrainingRecipe], lagged: Lagged) -> Split:
        return split_rows(fit, lagged)


@dataclass(frozen=True, kw_only=True)
class Search(Train):
    """Train at every grid point, so that held-out error can choose one."""


def split_rows(fit: Fit[TrainingRecipe], lagged: Lagged) -> Split:
    if fit.recipe.protocol.holds_out_at_random:
        return split_at_random(lagged.rows, fit.recipe.seed)
    return split_in_blocks(fit.series, lagged.rows)


def training_parts(
    kind: type[Train], fit: Fit[TrainingRecipe], share: float, point: int | None = None
) -> list[Train]:
    """For every target and restart: at one grid point, or with none, at all of them."""
    recipe = fit.recipe
    count = len(recipe.nodes) * (len(recipe.grid) if point is None else 1)
    ranges = Sizing(recipe, fit.data.count_rows(recipe.max_lag)).parts(count)
    return [
        kind(
            share=share * (stop - start) / count / recipe.restarts,
            members=MemberRange(start, stop, point or 0, kind.own_past_only),
            restart=restart,
            on_moments=recipe.trains_on_moments,
        )
        for restart in range(recipe.restarts)
        for start, stop in ranges
    ]
