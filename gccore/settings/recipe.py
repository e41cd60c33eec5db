"""A recipe: the settings of a fit once nothing is left to choose."""

import json
from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from pydantic import ConfigDict

from gccore.base.arrays import Array, by_block
from gccore.data.lookup import find_name
from gccore.settings.preparation import Preparation
from gccore.settings.priors import Priors
from gccore.settings.settings import Settings

# A spectrum has at least so many steps, and is given unasked up to so many values in all.
FEWEST_FREQUENCIES, USUAL_SPECTRUM_VALUES = 100, 450_000


class Recipe(Settings):
    """It has every field of Settings, so a new setting is declared there alone.

    A field is repeated here, or in a model's subclass, only to say that it is no longer optional.
    A model's `Model.resolve` makes a recipe.
    """

    model_config = ConfigDict(arbitrary_types_allowed=True, defer_build=True)

    max_lag: int
    lags: list[int]
    call_by: Literal["probability", "test"]
    spectrum: bool
    mechanisms: bool

    nodes: tuple[str, ...]  # the channels that are forecast, which are all but the covariates
    lag_is_open: bool  # the fit chooses its lag, and max_lag is the longest to try
    longest_delay: int  # in samples, at which the classifier may find an edge
    only_its_lags: bool  # the user set max_lag or lags, so the classifier keeps to `lags` too
    longest_order: int  # in samples, that a spectrum's autoregression may reach
    longest_bend: int  # in samples, at which a curve or a product is looked for
    has_own_scores: bool  # the model gives them. Otherwise they are the strengths
    graphs: int  # how many the result will have, as far as that is known beforehand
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

    @property
    def names(self) -> list[str]:
        """Of the graph's nodes: the blocks if there are any, and otherwise the channels."""
        return [name for name, _ in self.blocks] if self.blocks else [*self.nodes]

    @property
    def groups(self) -> list[Array]:
        """For each of those, the places of its channels among `nodes`."""
        if not self.blocks:
            return [*np.arange(len(self.nodes))[:, None]]
        return [np.array([*map(self.nodes.index, members)]) for _, members in self.blocks]

    @property
    def open_pairs(self) -> Array:
        """(target, source) among those: true unless they are one, or the user has ruled it out."""
        allowed = self.priors.allowed(np.arange(len(self.nodes)))
        if self.blocks:
            allowed = by_block(allowed, self.groups, np.logical_or)
        return np.asarray(allowed & ~np.eye(len(allowed), dtype=bool))

    @property
    def pairs_in_all(self) -> int:
        return self.graphs * len(self.names) ** 2

    def shock_places(self) -> list[int]:
        """The nodes' places: first those in shock_order, and then the rest as they stand."""
        asked = self.shock_order or ()
        named = [find_name(name, self.nodes, "shock_order", "channels") for name in asked]
        return [*dict.fromkeys([*named, *range(len(self.nodes))])]

    def used(self) -> dict[str, Any]:
        """The settings that bear on the model's fit, as JSON has them."""
        idle = {"device", "compare", "adjust_for", *Preparation.model_fields} - {"clean"}
        if self.penalty != "sparse_group":
            idle.add("alpha")
        optional = ("max_delay", "bands", "blocks", "horizon", "shock_order", "assume")
        idle |= {name for name in optional if not getattr(self, name)}
        idle |= {name for name in ("trend", "cointegration") if getattr(self, name) is None}
        names = [name for name in Settings.model_fields if name in self.taken - idle]
        return dict(json.loads(json.dumps({name: getattr(self, name) for name in names})))
