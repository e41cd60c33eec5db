"""Where the fit of `var` departs from that of the paper's other models."""

from dataclasses import dataclass, replace

from gccore.base.sharing import shared_property
from gccore.granger import lag_choice
from gccore.granger.edge_test import UntestableError
from gccore.granger.f_test import FTest
from gccore.models.paper.fit import GridFit
from gccore.models.var.tables import Tables, long_run, tabulate
from gccore.results.notes import Note
from gccore.results.result import Result
from gccore.runtime.parts import AnyPart, Finished, Part, Progress, found_by


class VARFit(GridFit):
    is_linear = True

    def choose_lag(self, device: str) -> int:
        return lag_choice.by_bic(self.data, self.longest_usable_lag)

    @shared_property
    def f_test(self) -> FTest:
        """As in the textbook: the clock's terms are regressors, and sound errors classical."""
        errors = None if self.recipe.errors == "auto" else self.recipe.errors
        return FTest(self.data, self.recipe.max_lag, self.diagnosis, errors)

    def needs_score_test(self) -> bool:
        """It allows best for channels that sum to a constant."""
        return bool(self.diagnosis.leaks.any())

    def own_parts(self, finished: Finished) -> list[AnyPart]:
        tables: list[AnyPart] = [Tabulate(share=0.0)]
        tables += [Cointegrate(share=0.0)] * (self.recipe.cointegration is not None)
        return [*super().own_parts(finished), *tables * (not found_by(Tabulate, finished))]

    def combine(self, finished: Finished, linear_strengths: bool = False) -> Result:
        result = super().combine(finished)
        for tables in [*found_by(Tabulate, finished), *found_by(Cointegrate, finished)]:
            graph = result.graph.with_measures(**tables.measures)
            notes, listings = [*graph.notes, *tables.notes], graph.listings | tables.listings
            result = replace(result, graph=replace(graph, notes=notes, listings=listings))
        return result

    def longest_lag_tried(self) -> int:
        if self.recipe.only_its_lags:
            return self.recipe.max_lag
        unset = self.settings.changed(max_lag=None)
        return max(self.resolve(unset, self.outline).max_lag, self.recipe.max_lag)


@dataclass(frozen=True, kw_only=True)
class Tabulate(Part[VARFit, Tables]):
    def run(self, fit: VARFit, device: str, progress: Progress) -> Tables:
        if fit.data.unseen is None:
            return tabulate(fit.f_test, fit.recipe, fit.longest_lag_tried())
        # A filled value takes no effect, and so would shrink every coefficient.
        try:
            complete = fit.f_test.on(fit.data.with_holes())
        except UntestableError:  # the test's own note says why
            return Tables()
        found = tabulate(complete, fit.recipe, fit.recipe.max_lag)
        kind = "complete rows" if found.listings else "no coefficients"
        note = Note.of(kind, rows=complete.data.count_rows(fit.recipe.max_lag))
        return replace(found, notes=[note, *found.notes])


@dataclass(frozen=True, kw_only=True)
class Cointegrate(Part[VARFit, Tables]):
    def run(self, fit: VARFit, device: str, progress: Progress) -> Tables:
        return long_run(fit.prepared.even, fit.recipe)  # to leave outliers out would break its run
