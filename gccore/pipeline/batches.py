"""Fitting several views within one part: short ones in a batch, and the others one at a time."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from gccore.base.caps import CACHED_BULK, PART_BULK, bulk_of
from gccore.pipeline.classifying import classify
from gccore.pipeline.one_graph import Classify, OneGraphFit
from gccore.runtime import slices
from gccore.runtime.parallel import map_on_cores
from gccore.runtime.parts import AnyPart, Finished, Progress
from gccore.settings.recipe import Recipe

Kept = TypeVar("Kept")


def views_in_a_batch(recipe: Recipe, rows: float) -> int:
    """Of views with so many rows. It is 0 if they are too long or too slow to gain from one."""
    bulk = bulk_of(rows, len(recipe.nodes) + len(recipe.covariates))
    is_slow = recipe.has_own_scores or recipe.call_by == "test"
    return 0 if is_slow or 2 * bulk > CACHED_BULK else int(PART_BULK / bulk)


def fit_views(
    places: Sequence[int],
    fit_of: Callable[[int], OneGraphFit[Any] | None],
    keep: Callable[[int, OneGraphFit[Any], Finished], Kept],
    kind: type[Kept],
    in_a_batch: bool,
    device: str,
    progress: Progress,
) -> list[Kept | None]:
    """What is to be kept of the view at each place, or None if it has no fit."""
    if in_a_batch:
        fits = {at: fit for at in places if (fit := fit_of(at))}
        finished = dict(zip(fits, _run_together([*fits.values()], device, progress), strict=True))
        return [keep(at, fits[at], finished[at]) if at in fits else None for at in places]

    def alone(at: int, told: Progress) -> Kept | None:
        def whole() -> Kept | None:
            fit = fit_of(at)
            return keep(at, fit, fit.run_all(fit.plan, device, told)) if fit else None

        return slices.once(f"view {at}", kind | None, whole)

    return map_on_cores(alone, places, progress)


def _run_together(fits: list[OneGraphFit[Any]], device: str, progress: Progress) -> list[Finished]:
    """All their parts, a stage at a time, so that the classifier is asked of them all at once."""
    finished: list[list[tuple[AnyPart, Any]]] = [[] for _ in fits]
    before = 0.0

    def run(job: tuple[int, AnyPart], told: Progress) -> Any:
        at, part = job
        return None if isinstance(part, Classify) else fits[at].run(part, device, told)

    while jobs := [(at, part) for at, fit in enumerate(fits) for part in fit.plan(finished[at])]:
        shares = [part.share / len(fits) for _, part in jobs]
        found = map_on_cores(run, jobs, lambda done: progress(min(before + done, 1.0)), shares)  # noqa: B023
        cases = [it.case(fits[at].given(it.chosen)) for at, it in jobs if isinstance(it, Classify)]
        judged = iter(classify(cases, device))
        for (at, part), its in zip(jobs, found, strict=True):
            finished[at].append((part, next(judged) if isinstance(part, Classify) else its))
        before += sum(shares)
    return [*finished]
