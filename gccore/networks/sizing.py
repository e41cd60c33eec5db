"""What members cost, and so how many of them make a block, and how many a part."""

from math import ceil

from gccore.networks.recipe import TrainingRecipe
from gccore.runtime.parts import cut

PART_COST = 2e11  # multiply-adds: about three seconds on two cores
GPU_PART_COST = 100 * PART_COST
LONGEST_PART, FEWEST_MEMBERS = 3, 8  # the first in units of that cost
ACTIVATION_COST = 20  # multiply-adds that take as long as one unit's element-wise work
BLOCK_ACTIVATIONS = 1_000_000  # tuned on the paper's grid: a larger block falls out of the cache
BLOCK_WEIGHTS = 250_000


class Sizing:
    """For the members of one recipe, each trained on `rows` rows."""

    def __init__(self, recipe: TrainingRecipe, rows: int) -> None:
        self._recipe, self._rows = recipe, rows

    def cpu_block(self) -> int:
        """How many members a CPU trains together."""
        if self._recipe.layout.shared:
            return len(self._recipe.nodes)
        by_weights = BLOCK_WEIGHTS // self._recipe.input_weights
        if self._recipe.screens_sources:  # such members share nothing but the batch
            return max(1, by_weights)
        return max(1, min(by_weights, BLOCK_ACTIVATIONS // self._activations(self._rows)))

    def member_bytes(self) -> int:
        """About what one member needs on a GPU, where autograd keeps every layer's values."""
        recipe, batch = self._recipe, min(self._rows, self._recipe.batch_size)
        seen = batch * recipe.max_lag * recipe.sources * recipe.screens_sources
        later = recipe.layers * recipe.input_units * 2 * recipe.hidden_units
        return 4 * (
            8 * (recipe.layers + 1) * self._activations(self._rows)
            + 16 * (recipe.input_weights + later)
            + 2 * seen
        )

    def parts(self, members: int) -> list[tuple[int, int]]:
        """The members as ranges, each of which takes a few seconds."""
        recipe, block = self._recipe, self.cpu_block()
        per_row = recipe.input_weights + ACTIVATION_COST * recipe.layers * self._activations(1)
        cost = recipe.epochs * self._rows * per_row
        budget = GPU_PART_COST if recipe.on_gpu else PART_COST
        most = 2 * block * max(1, round(budget / (2 * block * cost)))  # a block for each of 2 cores
        if recipe.layout.shared:
            return cut(0, members, most, grain=block)
        # Small blocks are slower, but other jobs wait behind a long part.
        return cut(0, members, min(most, max(FEWEST_MEMBERS, round(LONGEST_PART * budget / cost))))

    def _activations(self, rows: int) -> int:
        """The values of one member's first layer, for one batch."""
        recipe = self._recipe
        batch = ceil(rows / ceil(rows / recipe.batch_size))
        return recipe.input_units * recipe.passes_per_row * batch
