"""The fit of `redcliff`: its factors, then a test of each state's edges and of their differences.

TrainFactors -> FitState, CompareStates -> ShareStateSources
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gccore.base.arrays import Array
from gccore.base.errors import FitError, InputError
from gccore.base.sharing import shared_property
from gccore.data import slicing
from gccore.data.labels import Labels, read_labels
from gccore.data.lagged import FEWEST_ROWS, Lagged
from gccore.models.redcliff import factors, history
from gccore.models.redcliff.factors import Factors
from gccore.models.redcliff.protocol import FactorProtocol
from gccore.models.training.parts import split_rows
from gccore.networks.recipe import TrainingRecipe
from gccore.pipeline import states
from gccore.pipeline.explaining import Likely, explain
from gccore.pipeline.fit import Fit
from gccore.pipeline.one_graph import OneGraphFit
from gccore.pipeline.strengths import error_metrics, overlaid
from gccore.results import calling
from gccore.results.graph import Graph
from gccore.results.method import Method
from gccore.results.notes import Note
from gccore.results.result import Result
from gccore.runtime import gpu, slices
from gccore.runtime.devices import where_it_fits
from gccore.runtime.parts import AnyPart, Finished, Part, Progress, found_by

FACTOR_SHARE = 0.6  # of the progress

Runs = list[tuple[int, int]]  # each sample's state, as (state, how many in a row)


class RedcliffFit(Fit[TrainingRecipe]):
    @shared_property
    def labels(self) -> Labels | None:
        return read_labels(self.series.labels)

    @shared_property
    def inputs(self) -> tuple[Lagged, history.Prepared]:
        """What every restart trains on. With no labels, this is where states are first found."""
        lagged = self.data.lagged(self.recipe.max_lag)
        fitted, _ = split_rows(self, lagged)
        if self.labels is not None and (self.labels.classes[fitted] >= 0).sum() < FEWEST_ROWS:
            raise InputError(
                f"Fewer than {FEWEST_ROWS} usable rows have a label. Label more, or none."
            )
        trained = np.isin(lagged.rows, fitted)
        return lagged, history.prepare(lagged, trained, self.labels, self.recipe)

    def names(self, count: int) -> list[str]:
        named = self.labels.names if self.labels else []
        return [*named, *(f"hidden {at + 1}" for at in range(len(named), count))]

    def state_of_samples(self, runs: Runs | None) -> Array:
        """(sample,): its label or, with no labels, the state in `runs`. It is -1 if not known."""
        return self.labels.classes if self.labels else np.repeat(*np.array(runs).T)

    def of_state(self, state: int, runs: Runs | None) -> OneGraphFit[TrainingRecipe] | None:
        """The shared steps, on that state's samples. It is None if those are too few."""
        ours = slicing.only(self.series, self.state_of_samples(runs) == state)
        if ours.usable_rows(self.recipe.max_lag, self.recipe.clean) < FEWEST_ROWS:
            return None
        recipe = self.recipe.changed(has_own_scores=False)  # the factors' come later
        return OneGraphFit(ours, self.settings, lambda *_: recipe, frequencies=self.frequencies)

    def plan(self, finished: Finished) -> list[AnyPart]:
        if not (restarts := found_by(TrainFactors, finished)):
            share = FACTOR_SHARE / self.recipe.restarts
            return [TrainFactors(share=share, restart=at) for at in range(self.recipe.restarts)]
        found = Factors.mean_of(restarts)
        count, runs = len(found.scores), None if self.labels else self._runs(found)
        if not (graphs := found_by(FitState, finished)):
            share = (1 - FACTOR_SHARE) / (count + 1)
            parts = [FitState(share=share, state=at, runs=runs) for at in range(count)]
            return [*parts, CompareStates(share=share, count=count, runs=runs)]
        lacking, shared = states.lacking_sources(graphs, self.recipe.fdr)
        if found_by(ShareStateSources, finished):
            return []
        return [ShareStateSources(share=0.0, state=at, runs=runs, edges=shared) for at in lacking]

    def combine(self, finished: Finished) -> Result:
        recipe, found = self.recipe, Factors.mean_of(found_by(TrainFactors, finished))
        count, graphs = len(found.scores), []
        shared = {it.state: ours for it, ours in finished if isinstance(it, ShareStateSources)}
        for at, graph in enumerate(found_by(FitState, finished)):
            weights = np.full(len(self.series.values), np.nan)
            weights[found.rows] = found.weights[at].round(3)
            lags = graph.measures.get("lags", np.nan)
            graph = replace(graph, name=self.names(count)[at]).with_measures(
                scores=found.scores[at],
                lags=np.where(np.isnan(lags) & (found.scores[at] > 0), found.lags[at], lags),
                lag_scores=found.lag_scores[at],
                weights=weights,
            )
            graph = overlaid(graph, recipe, shared.get(at, {}))
            if recipe.threshold is not None:
                graph = calling.by_min_max(graph, recipe.threshold, recipe.fdr)
            graphs.append(graph.with_derived_measures())
        notes = [*self.prepared.notes, *states.label_notes(self.series)]
        if self.labels is None and recipe.n_states is None:
            notes.append(Note.of("chosen conditions", count=count))
        metrics = error_metrics(found.mse, found.own_past_mse) | _label_metrics(self.labels, found)
        chosen = {
            "n_states": count,
            "labelled": self.labels is not None,
            "objective": vars(FactorProtocol.of(recipe).weights(recipe, count)),
        }
        removed = {"removed": [*self.series.mistyped]}
        mean = replace(Graph.mean_of(graphs), metrics=metrics, notes=notes, listings=removed)
        whole = Result(mean, settings=recipe.used() | chosen)
        return states.with_states(whole, graphs, found_by(CompareStates, finished)[0])

    def _runs(self, found: Factors) -> Runs:
        """A sample's state is the factor with the most weight, which depends on the past alone."""
        state = np.full(len(self.series.values), -1)
        state[found.rows] = found.weights.argmax(axis=0)
        starts = np.flatnonzero(np.diff(state, prepend=-2))
        lengths = np.diff(starts, append=len(state))
        return list(zip(state[starts].tolist(), lengths.tolist(), strict=True))


@dataclass(frozen=True, kw_only=True)
class TrainFactors(Part[RedcliffFit, Factors]):
    restart: int

    can_use_gpu = True

    def run(self, fit: RedcliffFit, device: str, progress: Progress) -> Factors:
        lagged, seen = fit.inputs
        seed = fit.recipe.seed_of(self.restart)

        def train(where: str) -> Factors:
            with gpu.using(where):
                return factors.train(lagged, seen, fit.recipe, seed, where, progress)

        # Each kind of device goes on from its own state.
        found = where_it_fits(
            lambda it: slices.once(it.partition(":")[0], Factors, partial(train, it)), device
        )
        if not all(np.isfinite(array).all() for array in (found.scores, found.weights, found.mse)):
            raise FitError("Training diverged. Lower learning_rates.")
        return found


@dataclass(frozen=True, kw_only=True)
class FitState(Part[RedcliffFit, Graph]):
    """Call one state's edges and find their strengths, from its own samples."""

    state: int
    runs: Runs | None

    can_use_gpu = True

    def run(self, fit: RedcliffFit, device: str, progress: Progress) -> Graph:
        if inner := fit.of_state(self.state, self.runs):
            return replace(inner.complete(device, progress).graph, metrics={})
        return Graph([*fit.recipe.nodes], notes=[Note.of("untested condition")], method=Method())


@dataclass(frozen=True, kw_only=True)
class ShareStateSources(Part[RedcliffFit, dict[str, Array]]):
    """Find one state's strengths again, from mechanisms with the sources of all the states."""

    state: int
    runs: Runs | None
    edges: list[Likely]

    def run(self, fit: RedcliffFit, device: str, progress: Progress) -> dict[str, Array]:
        inner = fit.of_state(self.state, self.runs)
        assert inner is not None  # it has been fitted before
        found = explain(inner.prepared, inner.recipe, inner.frequencies, self.edges, progress)
        return found.strengths


@dataclass(frozen=True, kw_only=True)
class CompareStates(Part[RedcliffFit, states.Comparison]):
    count: int
    runs: Runs | None

    def run(self, fit: RedcliffFit, device: str, progress: Progress) -> states.Comparison:
        return states.compare(fit, fit.state_of_samples(self.runs), fit.names(self.count), progress)


def _label_metrics(labels: Labels | None, found: Factors) -> dict[str, float | None]:
    """How well the state model tells the labels of held-out rows."""
    if labels is None or len(labels.names) < 2:
        return {}
    shares = labels.shares[found.rows]
    known = found.held_out & np.isfinite(shares[:, 0])
    told, shares = found.weights[: shares.shape[1], known].T, shares[known]
    right = told.argmax(1) == shares.argmax(1)
    metrics = {"label_accuracy": float(right.mean()) if known.any() else None}
    if labels.continuous:
        score, errors = shares[:, 1], np.square(told - shares)[:, 1]
        varies = known.any() and score.var() > 0
        metrics["label_r2"] = float(1 - errors.mean() / score.var()) if varies else None
    return metrics
