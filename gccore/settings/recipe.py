"""A recipe: the settings of a fit once nothing is left to choose."""

import json
from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import ConfigDict

from gccore.data.preparation.settings import Preparation
from gccore.settings.priors import Priors
from gccore.settings.settings import Settings


class Recipe(Settings):
    """It has every field of Settings, so a new setting is declared there alone.

    A field is repeated here, or in a model's subclass, only to say that it is no longer optional.
    A model's `Procedure.resolve` makes a recipe.
    """

    model_config = ConfigDict(arbitrary_types_allowed=True, defer_build=True)

    max_lag: int
    lags: list[int]
    call_by: Literal["probability", "test"]

    nodes: tuple[str, ...]  # the channels of the graph, which are all but the covariates
    lag_is_open: bool  # the fit chooses its lag, and max_lag is the longest to try
    longest_delay: int  # in samples, at which the classifier may find an edge
    only_its_lags: bool  # the user set max_lag or lags, so the classifier keeps to `lags` too
    taken: frozenset[str]  # the names of the settings that the model has

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """From values that were checked as Settings, or are a model's own defaults."""
        missing = [
            name
            for name, field in cls.model_fields.items()
            if field.is_required() and values.get(name) is None
        ]
        assert not missing, f"The model gives no value for {missing}."
        return cls.model_construct(**values)

    @property
    def on_gpu(self) -> bool:
        return self.device not in (None, "cpu")

    @property
    def priors(self) -> Priors:
        free = [(source, target, 0.0) for source, target in self.unpenalised]
        return Priors(self.nodes, self.forbid, [*self.edge_weights, *free])

    def used(self) -> dict[str, Any]:
        """The settings that bear on the model's fit, as JSON has them."""
        idle = {"device", *Preparation.model_fields}
        if self.penalty != "sparse_group":
            idle.add("alpha")
        if self.max_delay is None:
            idle.add("max_delay")
        names = [name for name in Settings.model_fields if name in self.taken - idle]
        return dict(json.loads(json.dumps({name: getattr(self, name) for name in names})))
