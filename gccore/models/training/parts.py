"""Parts that train networks, and how members are cut into them."""

from dataclasses import dataclass
from itertools import product
from typing import TypeVar

from gccore.data.lagged import Lagged, Split, split_at_random, split_in_blocks
from gccore.networks.members import MemberRange, Trained
from gccore.networks.recipe import TrainingRecipe
from gccore.networks.sizing import Sizing
from gccore.pipeline.fit import Fit
from gccore.runtime.parts import Part, Progress


@dataclass(frozen=True, kw_only=True)
class Train(Part[Fit[TrainingRecipe], Trained]):
    """Train some members from one start, on the training rows of one fold."""

    members: MemberRange
    restart: int
    fold: int
    on_moments: bool = False  # as its recipe says

    @property
    def can_use_gpu(self) -> bool:
        return not self.on_moments

    def run(self, fit: Fit[TrainingRecipe], device: str, progress: Progress) -> Trained:
        recipe, lagged = fit.recipe, fit.training_data.lagged(fit.recipe.max_lag)
        seed, split = recipe.seed_of(self.restart, self.fold), self._split(fit, lagged)
        # Each is imported only here, since numba and torch take longer to load than a small fit.
        if recipe.trains_on_moments:
            from gccore.networks.fused import linear

            return linear.train_members(self.members, recipe, lagged, split, progress)
        from gccore.networks import engine

        return engine.train_members(self.members, recipe, lagged, split, seed, device, progress)

    def _split(self, fit: Fit[TrainingRecipe], lagged: Lagged) -> Split:
        return split_rows(fit, lagged, self.fold)


@dataclass(frozen=True, kw_only=True)
class Search(Train):
    """Train at every grid point, so that held-out error can choose one."""


Kind = TypeVar("Kind", bound=Train)


def split_rows(fit: Fit[TrainingRecipe], lagged: Lagged, fold: int = 0) -> Split:
    if fit.recipe.protocol.holds_out_at_random:
        return split_at_random(lagged.rows, fit.recipe.seed)
    return split_in_blocks(fit.series, lagged.rows, fold)


def training_parts(
    kind: type[Kind],
    fit: Fit[TrainingRecipe],
    share: float,
    point: int | None = None,
    own_past_only: bool = False,
) -> list[Kind]:
    """For every target, restart and fold: at one grid point, or with none, at all of them."""
    recipe = fit.recipe
    count = len(recipe.nodes) * (len(recipe.grid) if point is None else 1)
    ranges = Sizing(recipe, fit.data.count_rows(recipe.max_lag)).parts(count)
    repeats = [*product(range(recipe.restarts), range(recipe.folds))]
    return [
        kind(
            share=share * (stop - start) / count / len(repeats),
            members=MemberRange(start, stop, point or 0, own_past_only),
            restart=restart,
            fold=fold,
            on_moments=recipe.trains_on_moments,
        )
        for restart, fold in repeats
        for start, stop in ranges
    ]
