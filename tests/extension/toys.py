"""A measure, a model and a format that gclab does not have, as docs/extending.md has them."""

import json

import numpy as np

from gccore import Result, Series
from gccore.models.catalog import MODELS
from gccore.pipeline.model import Model
from gccore.results.graph import Graph
from gccore.results.measures import MEASURES, Column, Measure


def add_measure():
    MEASURES["net_scores"] = Measure(
        "The score, less that of the reverse edge",
        column=Column("net_score", "Net score"),
        needs=("scores",),
        derive=lambda scores: scores - scores.T,
    )


class Correlation(Model):
    wording = "its largest lagged correlation with each"

    def fit_class(self):
        from gccore.pipeline.one_graph import OneGraphFit

        class CorrelationFit(OneGraphFit):
            def estimate(self, finished):
                lagged = self.data.lagged(self.recipe.max_lag)
                present, past = lagged.values[lagged.rows], lagged.inputs(lagged.rows)
                by_lag = np.einsum("rt,rls->tsl", present, past) / len(present)
                return Result(Graph(list(self.recipe.nodes), {"scores": abs(by_lag).max(axis=2)}))

        return CorrelationFit


def read_json(path, options, limits):
    columns = json.loads(path.read_bytes())
    limits.check_size(max(map(len, columns.values())), len(columns))
    return Series(np.array(list(columns.values()), dtype=float).T, tuple(columns))


def add_model():
    MODELS["correlation"] = Correlation("The largest correlation at any lag")
