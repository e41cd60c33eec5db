"""The fit of `redcliff`: its factors, then a test of each state's edges and of their differences.

TrainFactors -> RunStateTest, ClassifyState, MeasureState, CompareStates
"""

from dataclasses import dataclass, replace

import numpy as np

from gccore.base.arrays import Array
from gccore.base.errors import FitError, InputError
from gccore.base.sharing import shared_property
from gccore.data import slicing
from gccore.data.labels import Labels, read_labels
from gccore.data.lagged import FEWEST_ROWS, Lagged, Standardised
from gccore.granger.score_test import ScoreTest
from gccore.models.redcliff import factors, history
from gccore.models.redcliff.factors import Factors
from gccore.models.redcliff.protocol import FactorProtocol
from gccore.models.training.grid import error_metrics
from gccore.models.training.parts import split_rows
from gccore.networks.recipe import TrainingRecipe
from gccore.pipeline import states
from gccore.pipeline.classifying import JudgedEdges, can_classify, classify, target_ranges
from gccore.pipeline.edges import TestedEdges, run_edge_test, with_edges
from gccore.pipeline.fit import Fit
from gccore.pipeline.measuring import Measured, measure
from gccore.pipeline.strengths import with_strengths
from gccore.prepare.diagnostics import diagnose
from gccore.prepare.outliers import OutlierScreen
from gccore.prepare.steady import steady
from gccore.results.graph import Graph
from gccore.results.method import Method
from gccore.results.result import Result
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

    def of_state(self, state: int, runs: Runs | None) -> Standardised:
        ours = slicing.only(self.outliers.data.series, self.state_of_samples(runs) == state)
        return replace(self.outliers.data, series=ours)

    def plan(self, finished: Finished) -> list[AnyPart]:
        if not (restarts := found_by(TrainFactors, finished)):
            share = FACTOR_SHARE / self.recipe.restarts
            return [TrainFactors(share=share, restart=at) for at in range(self.recipe.restarts)]
        if found_by(CompareStates, finished):
            return []
        found = Factors.mean_of(restarts)
        count, runs = len(found.scores), None if self.labels else self._runs(found)
        share = (1 - FACTOR_SHARE) / (3 * count + 1)
        kinds = RunStateTest, ClassifyState, MeasureState
        tests = [kind(share=share, state=at, runs=runs) for kind in kinds for at in range(count)]
        return [*tests, CompareStates(share=share, count=count, runs=runs)]

    def combine(self, finished: Finished) -> Result:
        recipe, found = self.recipe, Factors.mean_of(found_by(TrainFactors, finished))
        count, graphs, runs = len(found.scores), [], None if self.labels else self._runs(found)
        for at, test in enumerate(found_by(RunStateTest, finished)):
            weights = np.full(len(self.series.values), np.nan)
            weights[found.rows] = found.weights[at].round(3)
            measures = {
                "scores": found.scores[at],
                "lags": np.where(found.scores[at] > 0, found.lags[at], np.nan),
                "lag_scores": found.lag_scores[at],
                "weights": weights,
            }
            graph = Graph(list(recipe.nodes), measures, name=self.names(count)[at])
            judged = found_by(ClassifyState, finished)[at]
            screen = OutlierScreen(self.of_state(at, runs))
            graph = with_edges(graph, recipe, [test], judged, screen.removed(recipe.max_lag))
            linear, data = found_by(MeasureState, finished)[at], screen.cleaned(recipe.max_lag)
            graphs.append(with_strengths(graph, recipe, data, [test], linear))
        notes = [
            *self.data.series.notes,
            *states.label_notes(self.series),
            "Each state calls its own edges. The overall scores are their mean.",
        ]
        if self.labels is None and recipe.n_states is None:
            notes.append(f"Held-out error chose {count} state{'s' * (count > 1)}.")
        metrics = error_metrics(found.mse, found.own_past_mse) | _label_metrics(self.labels, found)
        chosen = {
            "n_states": count,
            "labelled": self.labels is not None,
            "objective": vars(FactorProtocol.of(recipe).weights(recipe, count)),
        }
        mean = replace(Graph.mean_of(graphs), metrics=metrics, notes=notes)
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
        found = factors.train(*fit.inputs, fit.recipe, self.restart, device, progress)
        if not all(np.isfinite(array).all() for array in (found.scores, found.weights, found.mse)):
            raise FitError("Training diverged. Lower learning_rates.")
        return found


@dataclass(frozen=True, kw_only=True)
class RunStateTest(Part[RedcliffFit, TestedEdges]):
    """Test one state's edges, on its own samples."""

    state: int
    runs: Runs | None

    def run(self, fit: RedcliffFit, device: str, progress: Progress) -> TestedEdges:
        recipe, lag = fit.recipe, fit.recipe.max_lag
        ours = fit.of_state(self.state, self.runs)
        if (rows := ours.count_rows(lag)) < FEWEST_ROWS:
            note = f"Only {rows} usable rows belong to this graph: too few to test."
            return TestedEdges(ScoreTest.name, rows, {}, Method(), [note])
        data = OutlierScreen(ours).cleaned(lag)
        test = ScoreTest(data, lag, diagnose(data, lag))
        found = run_edge_test(test, recipe, np.arange(len(recipe.nodes)), progress)
        return replace(found, notes=[*data.series.notes, *found.notes])


@dataclass(frozen=True, kw_only=True)
class ClassifyState(Part[RedcliffFit, list[JudgedEdges]]):
    """Give a probability to one state's edges, from its own samples."""

    state: int
    runs: Runs | None

    can_use_gpu = True

    def run(self, fit: RedcliffFit, device: str, progress: Progress) -> list[JudgedEdges]:
        recipe, ours = fit.recipe, fit.of_state(self.state, self.runs)
        if not can_classify(ours, recipe):
            return []
        data = OutlierScreen(ours).cleaned(recipe.max_lag)
        return [classify(data, recipe, np.arange(*some), device) for some in target_ranges(recipe)]


@dataclass(frozen=True, kw_only=True)
class MeasureState(Part[RedcliffFit, Measured]):
    """Find one state's linear strengths, spectra and bands, from its own samples."""

    state: int
    runs: Runs | None

    can_use_gpu = True

    def run(self, fit: RedcliffFit, device: str, progress: Progress) -> Measured:
        recipe, ours = fit.recipe, fit.of_state(self.state, self.runs)
        if ours.count_rows(recipe.max_lag) < FEWEST_ROWS:
            return Measured()
        data = OutlierScreen(ours).cleaned(recipe.max_lag)
        return measure(steady(data), recipe, fit.frequencies, progress, device)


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
    metrics = {
        "label_accuracy": float((told.argmax(1) == shares.argmax(1)).mean())
        if known.any()
        else None
    }
    if labels.continuous:
        varies = known.any() and shares[:, 1].var() > 0
        metrics["label_r2"] = (
            float(1 - np.square(told - shares)[:, 1].mean() / shares[:, 1].var())
            if varies
            else None
        )
    return metrics
