"""Net flows over subjects: who leads in a population, and how that differs between its groups."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gccore.base.arrays import Array, as_lists, mean_where_known
from gccore.granger.study.second_level import GroupModel
from gccore.granger.study.testing import Contrast
from gccore.pipeline.leader_contrasts import flows_in
from gccore.pipeline.study.contrasts import Answer, side_means
from gccore.pipeline.study.measurements import Measurements
from gccore.results.flows import Flows
from gccore.results.graph import Graph
from gccore.results.measures import step_up
from gccore.results.spectra import as_one_family


@dataclass(frozen=True, eq=False)
class SubjectFlows:
    """Each array is (subject, condition, node), with NaN where there is no value."""

    outflow: Array
    inflow: Array
    variances: Array  # of the net flow, within the subject
    reversal: Array  # as in Flows

    @classmethod
    def of(cls, found: Measurements, band: int | None) -> Self:
        arrays = np.full(
            (4, len(found.graphs), len(found.graphs[0]), len(found.recipe.names)), np.nan
        )
        for subject, ours in enumerate(found.graphs):
            for at, graph in enumerate(ours):
                if graph and (flows := flows_in(graph, -1 if band is None else band)):
                    arrays[:3, subject, at] = flows.outflow, flows.inflow, flows.errors**2
                    arrays[3, subject, at] = np.nan if flows.reversal is None else flows.reversal
        return cls(*arrays)

    @property
    def nets(self) -> Array:
        return np.asarray(self.outflow - self.inflow)

    @property
    def are_mixed(self) -> bool:
        """Whether sensors mix in most of the recordings."""
        checked, known = (np.isfinite(it).any(axis=2).sum() for it in (self.reversal, self.nets))
        return bool(2 * checked >= known)

    def of_population(self, mean: Contrast) -> Flows | None:
        """The subjects' mean flows, with a t test of the net flow."""
        net = mean.estimate(self.nets, self.variances)
        if np.isnan(net.effects).all():
            return None
        p_values = net.p_above_zero
        if self.are_mixed:
            p_values = np.maximum(
                p_values, np.nan_to_num(mean.estimate(self.reversal).p_above_zero, nan=1)
            )
        outflow, inflow = (mean.estimate(it).effects for it in (self.outflow, self.inflow))
        return Flows(outflow, inflow, *net.interval(), step_up(p_values), p_values)


def with_mean_flows(whole: Graph, by_window: Sequence[Measurements]) -> Graph:
    """For a graph that holds conditions or windows. Each subject's flows are averaged over those.

    A subject is much the same in all of them, so they must not count as further subjects.
    """

    def flows(band: int | None) -> Flows | None:
        each = [vars(SubjectFlows.of(found, band)).values() for found in by_window]
        parts = (np.concatenate(it, axis=1).swapaxes(0, 1) for it in zip(*each, strict=True))
        means = SubjectFlows(*(mean_where_known([*it])[:, None] for it in parts))
        model = GroupModel.of_the_mean(np.isfinite(means.nets).sum(axis=(1, 2)) > 0)
        mean = Contrast(np.ones((len(means.nets), 1)), model)
        return means.of_population(mean) if model.can_be_fitted() else None

    bands = [replace(band, flows=flows(at)) for at, band in enumerate(whole.bands or ())]
    return replace(whole, flows=flows(None), bands=as_one_family(bands) or None)


def contrasted(answer: Answer) -> Iterator[dict[str, Any]]:
    """Each channel's net flow under that question, in its band and window.

    Where sensors mix, the net flow against reversed time must differ too, and the same way.
    """
    question, flows = answer.question, SubjectFlows.of(answer.found, answer.band)
    found = question.contrast.estimate(flows.nets, flows.variances)
    p_values, means = found.p_values, side_means(flows.nets, question.sides)
    if flows.are_mixed:
        other = question.contrast.estimate(flows.reversal)
        p_values = np.maximum(
            p_values, np.where(other.effects * found.effects > 0, other.p_values, 1)
        )
    effects = as_lists(np.array([found.effects, *found.interval()]).T)
    for at in np.flatnonzero(np.isfinite(p_values)):
        yield {
            "channel": answer.found.recipe.names[at],
            **answer.place(),
            "direction": _direction(answer, found.effects[at] > 0),
            "nets": {name: float(it[at]) for name, it in means.items() if np.isfinite(it[at])},
            **dict(zip(("effect", "effect_low", "effect_high"), effects[at], strict=True)),
            "n_subjects": int(found.subjects[at]),
            "p_value": float(p_values[at]),
        }


def _direction(answer: Answer, grows: bool) -> str:
    question, word = answer.question, "higher" if grows else "lower"
    if question.kind == "interaction":
        return "{}, for {}, {}".format(word, *question.words)
    first, second = question.sides
    return (
        f"{word} with {second}"
        if question.kind == "slope"
        else f"{word} in {second} than in {first}"
    )
