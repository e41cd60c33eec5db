"""A population's graph: the edges that hold across its subjects."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np
from scipy import special

from gccore.base.arrays import Array, by_block
from gccore.granger.study.aspects import Aspect, stacked
from gccore.granger.study.second_level import GroupModel
from gccore.granger.study.testing import Contrast, presence
from gccore.pipeline import edge_notes
from gccore.pipeline.blocks import judgement_of_blocks
from gccore.pipeline.classifying import JudgedEdges
from gccore.pipeline.edges import with_predictor_p_values, with_probabilities, without_traces
from gccore.pipeline.strengths import with_scores
from gccore.pipeline.study.leaders import SubjectFlows
from gccore.pipeline.study.measurements import Measurements
from gccore.results import calling
from gccore.results.graph import Graph
from gccore.results.measures import benjamini_hochberg
from gccore.results.method import Method
from gccore.results.notes import Note
from gccore.results.spectra import Band, as_one_family

AGREEMENT_LEVEL = 0.02  # that an effect of the pooled stretches is not a few subjects' alone
SURE, LEAST_SHARE = 0.75, 1 / 3  # a subject's own probability; the share of a population with one


class Population:
    """Some of a study's subjects, in one of its conditions."""

    def __init__(self, found: Measurements, members: Array, condition: int) -> None:
        """members is (subject,), and true for each."""
        self._found, self._recipe = found, found.recipe
        fitted = np.array([ours[condition] is not None for ours in found.graphs])
        self._cells = members & fitted, condition
        self.graphs = [*filter(None, (ours[condition] for ours in compress(found.graphs, members)))]
        weights = np.zeros((len(members), len(found.graphs[0])))
        weights[:, condition] = 1
        self._mean = Contrast(weights, GroupModel.of_the_mean(members & fitted))

    def graph(self, judged: JudgedEdges | None) -> Graph:
        """judged is of the subjects' pooled stretches, if the classifier was asked."""
        recipe, found = self._recipe, self._found
        if not self.graphs:
            return Graph(recipe.names, notes=[Note.of("no subject")])
        mean = Graph.mean_of(self.graphs)
        graph = replace(mean, measures={"scores": np.nan_to_num(mean.scores)} | self._shares())
        if "lag_scores" in mean.measures:
            graph = graph.with_measures(lag_scores=mean.measures["lag_scores"])
        if not self._mean.model.can_be_fitted():
            note = Note.of("few subjects", count=len(self.graphs))
            mean = mean.with_measures(scores=graph.scores)
            return replace(mean, bands=None, flows=None, notes=[note])
        strength = found.strength()
        aspects = [*found.signed_for_means, strength]
        _, both = found.tested(aspects, partial(presence, mean=self._mean))
        graph = graph.with_measures(p_values=both.p_values, **self._strengths(strength))
        graph = with_scores(graph, recipe)
        lags = np.full(graph.scores.shape, np.nan)
        if found.signed and not recipe.blocks:
            coupling = self._mean.estimate(found.signed[0].values)
            shown = np.maximum(coupling.p_values, both.p_values) <= recipe.fdr
            lags = np.where(shown, np.array(recipe.lags)[found.signed[0].lags], np.nan)
            signs = np.where(shown, np.sign(coupling.effects), np.nan)
            graph = graph.with_measures(couplings=coupling.effects, lags=lags, signs=signs)
        graph = replace(
            with_predictor_p_values(
                graph.with_derived_measures().with_measures(**self._reversal())
            ),
            flows=SubjectFlows.of(found, None).of_population(self._mean),
            bands=mean.bands and self._bands(mean.bands),
            method=Method("t", horizon=judged.horizon if judged else None),
        )
        if recipe.threshold is not None:
            return calling.by_min_max(graph, recipe.threshold, recipe.fdr)
        if judged is None:
            return calling.at_rate(graph, recipe.fdr)
        judged = self._across_subjects(judged, both.p_values)
        graph = without_traces(with_probabilities(graph, judged, recipe, lags), judged)
        graph = calling.with_usual_action(graph, self.graphs)
        graph = calling.at_rate(with_predictor_p_values(graph), recipe.fdr)
        called = Note.of("calling", rows=judged.rows, plain=False)
        return replace(graph, notes=[called, *edge_notes.on_the_judgement(judged, recipe)])

    def _shares(self) -> dict[str, Array]:
        """Of the subjects who have both channels."""
        have = np.isfinite([graph.scores for graph in self.graphs]).sum(axis=0)
        calls = np.sum([graph.adjacency() for graph in self.graphs], axis=0)
        return {"subject_shares": calls / np.where(have * self._recipe.open_pairs, have, np.nan)}

    def _reversal(self) -> dict[str, Array]:
        """Where sensors mix in most subjects, a t test of their z's against reversed time."""
        z = -special.ndtri(self._found.array("reversal_p_values").clip(max=1 - 1e-16))
        if not self._in_most(z):
            return {}
        return {"reversal_p_values": self._mean.estimate(z).p_above_zero}

    def _in_most(self, values: Array) -> bool:
        """Whether half of the subjects have any, of (subject, condition, target, source)."""
        return bool(2 * np.isfinite(values[self._cells]).any(axis=(1, 2)).sum() >= len(self.graphs))

    def _strengths(self, strength: Aspect) -> dict[str, Array]:
        """The mean is of strengths less their biases, and is shown as 0 if it falls below."""
        found = self._mean.estimate(strength.values, strength.variances)
        low, high = found.interval()
        return {
            "strengths": found.effects.clip(0),
            "strengths_low": low.clip(0),
            "strengths_high": high.clip(0),
            "strength_biases": found.effects * 0,
            "strength_errors": found.errors,
        }

    def _bands(self, means: Sequence[Band]) -> list[Band]:
        """As in one recording, where sensors may be mixed the net strength must be above 0 too."""
        by_band = []
        for at in range(len(means)):
            strength = self._found.strength(at)
            p_values = presence(strength, self._mean).p_values
            measures, nets = self._strengths(strength), self._found.array("net_strengths", at)
            if self._in_most(nets):
                net = self._mean.estimate(nets)
                measures["net_strengths"] = net.effects
                p_values = np.maximum(p_values, net.p_above_zero)
            by_band.append(measures | {"p_values": p_values})
        overall = benjamini_hochberg(np.dstack([each["p_values"] for each in by_band]))
        for at, each in enumerate(by_band):
            each["q_values"] = np.maximum(overall[:, :, at], benjamini_hochberg(each["p_values"]))
        bands = []
        for at, (band, each) in enumerate(zip(means, by_band, strict=True)):
            flows = SubjectFlows.of(self._found, at).of_population(self._mean)
            bands.append(replace(band, measures=each, flows=flows).at_rate(self._recipe.fdr))
        return as_one_family(bands)

    def _across_subjects(self, judged: JudgedEdges, p_values: Array) -> JudgedEdges:
        """An edge holds if the pool shows it and the subjects agree, or if many have it themselves.

        The second finds one whose sign or lag differs between subjects, and cancels in the pool.
        """
        recipe = self._recipe
        at_once = self._p_values_of(stacked(self._found.effects, lambda it: it.correlations))
        if recipe.blocks:
            judged = judgement_of_blocks(judged, recipe.groups)
            at_once = by_block(at_once, recipe.groups, np.fmin)
        least = np.fmin(p_values, at_once)
        agreed = least <= AGREEMENT_LEVEL
        chances = {}
        for name, passes in (("probabilities", agreed), ("link_probabilities", agreed | agreed.T)):
            pooled, own = judged.measures[name], self._found.array(name)[self._cells]
            sure, known = (own > SURE).sum(axis=0), np.isfinite(own).sum(axis=0)
            common = special.betaincc(1 + sure, 1 + known - sure, LEAST_SHARE) * (2 * sure > known)
            chances[name] = np.maximum(np.where(passes, pooled, pooled.clip(max=0.5)), common)
        return replace(judged, measures=judged.measures | chances)

    def _p_values_of(self, values: Array | None) -> Array:
        """That the subjects' mean is 0."""
        if values is None:
            return np.full(2 * [len(self._recipe.nodes)], np.nan)
        return self._mean.estimate(values).p_values
