"""The first steps of a fit, each taken once: holes, outliers, the clock, and the lagged moments."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gccore.base.errors import InputError
from gccore.base.sharing import shared_property
from gccore.data.lagged import FEWEST_ROWS, Standardised
from gccore.data.series import Series
from gccore.linear.moments import Moments
from gccore.mechanisms.bends import longest_bent_lag
from gccore.prepare.calendar import Kind, listing
from gccore.prepare.holes import with_holes_filled
from gccore.prepare.outliers import without_outliers
from gccore.prepare.steady import steady
from gccore.prepare.totals import find_totals
from gccore.prepare.uneven import evened
from gccore.results.notes import Note, on_the_data
from gccore.settings.recipe import Recipe


class Prepared:
    """A series at each step of its preparation, which follows the user's own steps.

    Each is worked out on first use. With `clean=false`, they are all the series as it was given.
    A forecast can be put back in the user's terms from `units` and `clock`.
    """

    def __init__(self, series: Series, recipe: Recipe) -> None:
        self.series, self._recipe = series, recipe

    @shared_property
    def whole(self) -> Standardised:
        """With its holes filled and its totals known, at its real steps."""
        recipe = self._recipe
        given = Standardised(self.series, recipe.covariates, recipe.clean, trend=recipe.trend)
        whole = with_holes_filled(given)
        lag = 1 if recipe.lag_is_open else recipe.max_lag
        if whole.unseen is not None and (rows := whole.count_rows(lag)) < FEWEST_ROWS:
            raise InputError(
                f"Too few rows: {rows} are usable at max_lag={lag}, and a fit needs {FEWEST_ROWS}. "
                "The channels are too smooth for their missing values to be filled. Leave out "
                "those with the most holes, or give the data as they were before any filter."
            )
        return replace(whole, totals=find_totals(whole))

    @shared_property
    def even(self) -> Standardised:
        """With even steps, since every model counts its lags in samples."""
        whole = self.whole
        return replace(whole, series=evened(whole.series)) if whole.series.uneven else whole

    @property
    def data(self) -> Standardised:
        """Without the samples at which several channels jump. The classifier reads this."""
        return self._screened[0]

    @property
    def steady(self) -> Standardised:
        """Without what the clock explains too. Strengths, mechanisms and p-values are of this."""
        return self._steadied[0]

    @shared_property
    def moments(self) -> Moments:
        """Of the steady series."""
        return Moments(self.steady.lagged(0).values, self.steady.series.history())

    @shared_property
    def bent_lag(self) -> int:
        """The longest lag at which a curve or a product clearly helps, or 0."""
        return longest_bent_lag(self.steady, self._recipe.longest_bend)

    @property
    def outliers(self) -> list[dict[str, Any]]:
        return self._screened[1]

    @property
    def totals(self) -> Mapping[str, tuple[str, ...]]:
        """The nodes that are totals, each with its parts. `data` and `steady` know them too."""
        return self.whole.totals

    @property
    def notes(self) -> list[Note]:
        """On how the series was read and prepared."""
        outliers = [Note.of("outliers", samples=len(self.outliers))] * bool(self.outliers)
        parts = [*dict.fromkeys(part for some in self.totals.values() for part in some)]
        totals = [Note.of("totals", channels=[*self.totals], parts=parts)] * bool(parts)
        return [*on_the_data(self.series.notes), *outliers, *totals]

    @property
    def clock(self) -> list[Kind]:
        """The terms that were taken out of the steady series."""
        return self._steadied[1]

    @property
    def clock_terms(self) -> list[dict[str, Any]]:
        """The same, as a graph's `removed` has them."""
        return listing(self.clock, self.series)

    @property
    def removed(self) -> list[dict[str, Any]]:
        return [*self.series.mistyped, *self.outliers, *self.clock_terms]

    @shared_property
    def _screened(self) -> tuple[Standardised, list[dict[str, Any]]]:
        return without_outliers(self.even, self._recipe.max_lag)

    @shared_property
    def _steadied(self) -> tuple[Standardised, list[Kind]]:
        return steady(self.data)
