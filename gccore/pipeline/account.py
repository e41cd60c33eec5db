"""A graph's account of how it was found: its notes, its method, and what was removed first."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gccore.data.lagged import Standardised
from gccore.linear.unit_roots import integration_orders
from gccore.pipeline import edge_notes
from gccore.pipeline.classifying import JudgedEdges
from gccore.pipeline.edges import TestedEdges, over_all_targets
from gccore.pipeline.preparing import Prepared
from gccore.results.graph import Graph
from gccore.results.method import Method
from gccore.results.notes import Note
from gccore.settings.recipe import Recipe

JUDGES_TERMS = {"season": "a repeating pattern", "evoked response": "an evoked response"}


def with_account(
    graph: Graph,
    recipe: Recipe,
    prepared: Prepared,
    tests: Sequence[TestedEdges],
    judged: JudgedEdges | None,
    by_mechanisms: bool,
) -> Graph:
    """For a graph that has its edges. `judged` is None if the classifier was not asked."""
    test = next((it for it in tests if it.method.test), tests[0])
    notes = [*graph.notes, *_notes(graph, recipe, tests, judged)]
    notes += edge_notes.on_the_clock([*prepared.clock_terms, *test.removed])
    judges_own = [it | {"for_classifier": True} for it in (judged.removed if judged else ())]
    removed = _each_once([*prepared.removed, *test.removed, *judges_own])
    method = replace(_method(test.method, prepared, judged), mechanisms=by_mechanisms)
    listings = graph.listings | {"removed": removed}
    return replace(graph, notes=notes, method=method, listings=listings)


def with_orders(graph: Graph, data: Standardised) -> Graph:
    """With each channel's order of integration, and a note on those that wander."""
    orders = integration_orders(data)
    wandering = [name for name, order in zip(graph.channels, orders, strict=True) if order > 0]
    notes = [Note.of("integrated", channels=wandering)] * bool(wandering)
    return replace(graph.with_measures(integration_orders=orders), notes=[*graph.notes, *notes])


def _notes(
    graph: Graph, recipe: Recipe, tests: Sequence[TestedEdges], judged: JudgedEdges | None
) -> list[Note]:
    notes = [note for test in tests for note in test.notes]
    plain = not notes and not any(test.removed for test in tests)
    notes.append(Note.of("calling", rows=judged.rows if judged else tests[0].rows, plain=plain))
    was_wanted = recipe.call_by == "probability" and recipe.threshold is None
    if judged:
        notes += edge_notes.on_the_judgement(judged, recipe)
    elif was_wanted and "p_values" in graph.measures:
        notes.append(Note.of("no classifier"))
    if (rows := over_all_targets(tests).get("target_rows")) is not None:
        filled = max(test.method.filled for test in tests)
        notes.append(edge_notes.on_holes(filled, recipe.nodes, rows))
    return notes


def _method(of_test: Method, prepared: Prepared, judged: JudgedEdges | None) -> Method:
    ours = {it["kind"] for it in prepared.removed}
    judges = [it["kind"] for it in (judged.removed if judged else ()) if it["kind"] not in ours]
    clock = [kind.name for kind in prepared.clock]
    clock += [f"{JUDGES_TERMS[kind]} (for the classifier alone)" for kind in judges]
    return replace(
        of_test,
        nuisances=[*dict.fromkeys([*of_test.nuisances, *clock])],
        outliers=len(prepared.outliers),
        horizon=judged.horizon if judged else None,
    )


def _each_once(removed: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The classifier and a test that calls edges search for themselves, and may find the same."""
    firsts: dict[tuple[Any, ...], dict[str, Any]] = {}
    for it in removed:
        key = it["kind"], round(it.get("period", 0), 1), it.get("trial"), it.get("sample")
        firsts.setdefault((*key, it.get("channel")), it)
    return [*firsts.values()]
