"""One model's row in the table of models.

A Model needs only a series' outline, and never loads torch, so the API can refuse a job at
once. The work itself is its Fit's.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import ceil
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, cast

from gccore.base.errors import InputError, listed
from gccore.base.limits import DEFAULT_LIMITS, Limits
from gccore.data.electrodes import are_plainly_eeg
from gccore.data.lagged import FEWEST_ROWS
from gccore.data.lookup import suggestion
from gccore.data.outline import Outline
from gccore.pipeline import estimates
from gccore.pipeline.estimates import Extent
from gccore.runtime.costs import Cost
from gccore.settings import spectra, views
from gccore.settings.preparation import Preparation
from gccore.settings.recipe import FEWEST_FREQUENCIES, USUAL_SPECTRUM_VALUES, Recipe
from gccore.settings.settings import WITHOUT_VIEWS, Settings

if TYPE_CHECKING:
    from gccore.pipeline.fit import Fit

ItsRecipe = TypeVar("ItsRecipe", bound=Recipe)

COMMON_SETTINGS = frozenset(Preparation.model_fields).union(
    {"model", "max_lag", "lags", "seed", "fdr", "threshold", "device", "forbid", "covariates"},
    {"call_by", "max_delay", "spectrum", "bands", "spectrum_order", "clean", "assume"},
    {"mechanisms"},
)
# Those of every model that fits one graph at a time.
VIEW_SETTINGS = frozenset({*WITHOUT_VIEWS, "blocks", "compare", "adjust_for"})
MOST_SPECTRUM_VALUES = 10_000_000  # graphs × pairs × frequencies
USUAL_LAG = 5
LONGEST_LAG_TRIED, MOST_INPUTS_TRIED = 10, 6_000  # the second is channels × lags

# How late an edge may act, unless the user says: so many samples, or a year of weeks where there
# are dates, or the time that a signal takes to cross a brain.
USUAL_DELAY, DATED_DELAY, USUAL_DELAY_SECONDS = 42, 56, 0.055


@dataclass(frozen=True)
class Model(ABC, Generic[ItsRecipe]):
    description: str  # for the list of models

    wording: ClassVar[str]  # ends "Each channel was forecast by ...", in a methods paragraph
    own_settings: ClassVar[frozenset[str]] = VIEW_SETTINGS  # those beside COMMON_SETTINGS
    usual_lag: ClassVar[int] = USUAL_LAG
    can_choose_lag: ClassVar[bool] = False  # its Fit has `choose_lag`
    has_own_scores: ClassVar[bool] = True  # otherwise its scores are the strengths
    usual_call_by: ClassVar[str] = "probability"
    usual_device: ClassVar[str | None] = None  # in this process; with none, a GPU is looked for

    @abstractmethod
    def fit_class(self) -> "type[Fit[ItsRecipe]]":
        """Import it here, and not at the top of the file, since the API must stay light."""

    def complete(self, recipe: Recipe, rows: int) -> ItsRecipe:
        """Fill in the model's own settings, for graphs that are fitted to that many rows."""
        return cast(ItsRecipe, recipe)

    def check(self, recipe: ItsRecipe, outline: Outline) -> None:
        """Refuse what this model cannot fit, or could only at too great a cost."""
        return

    def cost(self, recipe: ItsRecipe, size: Extent, outline: Outline) -> Cost:
        """Of one graph. A model whose own parts cost much adds them."""
        return estimates.edges(size)

    def after_pilots(self, recipe: ItsRecipe) -> ItsRecipe:
        """For an estimate: a window's or a subject's recipe, once the pilots have chosen."""
        return recipe

    def way_out(self, name: str) -> str:
        """What to do about a setting that the model does not have."""
        return "Leave it out, or choose another model."

    @property
    def settings(self) -> frozenset[str]:
        """The names of all that the model has. Any other is refused."""
        return COMMON_SETTINGS | self.own_settings

    def resolve(
        self, settings: Settings, outline: Outline, limits: Limits = DEFAULT_LIMITS
    ) -> ItsRecipe:
        """From what the user set to a recipe, or a refusal. The outline is the prepared series'."""
        self._check_names(settings)
        _check_assumptions(settings, outline)
        view = views.largest_view(settings, outline)
        delay = _longest_delay(settings, outline, limits)
        call_by = settings.call_by or self.usual_call_by
        # The test sees no further than the forecasts, so for it max_delay is max_lag.
        given_lag = delay if settings.max_delay and call_by == "test" else settings.max_lag
        lag_is_open = self.can_choose_lag and not (given_lag or settings.lags or settings.preset)
        longest_tried = min(self._default_lag(settings, view, limits, lag_is_open=True), delay)
        usual_lag = min(self._default_lag(settings, view, limits, lag_is_open), delay)
        max_lag = given_lag or max(settings.lags or [0]) or usual_lag
        if max_lag > limits.lag:
            asked = f"max_lag={max_lag}" if settings.max_lag else f"Lag {max_lag}"
            raise InputError(f"{asked} is past the limit of {limits.lag}. Lower it.", "max_lag")
        _check_rows(max_lag, view)
        lags = sorted(set(settings.lags or range(1, max_lag + 1)))
        if lags[-1] > max_lag:
            raise InputError(f"lags has {lags[-1]}, which is past max_lag={max_lag}.", "lags")
        nodes = _nodes(outline, settings.covariates)
        common: dict[str, Any] = {
            "max_lag": max_lag,
            "lags": lags,
            "step": settings.step or settings.window,
            "mechanisms": settings.keeps_mechanisms(),
            "nodes": nodes,
            "lag_is_open": lag_is_open,
            "call_by": call_by,
            "longest_delay": max_lag if settings.limits_lags() else delay,
            "only_its_lags": settings.limits_lags(),
            "longest_order": delay,
            "longest_bend": max_lag if settings.limits_lags() else longest_tried,
            "has_own_scores": self.has_own_scores,
            "taken": self.settings,
        }
        common |= _by_frequency(settings, outline, nodes)
        recipe = self.complete(Recipe.of(settings.given() | common), view.rows(max_lag))
        recipe.priors.check()
        self.check(recipe, outline)
        views.check_views(recipe, outline)
        return recipe

    def _check_names(self, settings: Settings) -> None:
        for name in settings.model_dump(exclude_defaults=True):
            if name not in self.settings:
                raise InputError(
                    f"Model {settings.model!r} has no {name!r}. {self.way_out(name)}", name
                )

    def _default_lag(
        self, settings: Settings, outline: Outline, limits: Limits, lag_is_open: bool
    ) -> int:
        """The usual lag or the longest to try, or less where that would cost too many rows."""
        if settings.preset:  # a paper's protocol is followed whatever it costs
            return self.usual_lag
        longest = self.usual_lag
        if lag_is_open:
            longest = min(LONGEST_LAG_TRIED, MOST_INPUTS_TRIED // len(outline.channels))

        def affordable(lag: int) -> bool:
            share = 0.5 if lag <= 3 else 0.75
            return outline.rows(lag + 1) >= max(FEWEST_ROWS, 8 * lag, share * outline.rows(1))

        return max(filter(affordable, range(1, min(longest, limits.lag) + 1)), default=1)


def _check_assumptions(settings: Settings, outline: Outline) -> None:
    if "separate_sensors" in settings.assume and settings.components:
        raise InputError(
            "assume=separate_sensors is never true of components: each still holds a little of the "
            "others. Leave one of the two out.",
            "assume",
        )
    if "separate_sensors" in settings.assume and are_plainly_eeg(outline.channels):
        raise InputError(
            f"assume=separate_sensors is never true of electrodes on a scalp, as "
            f"{listed(outline.channels, 3)} seem to be: each hears the others' sources. Leave it "
            "out, or if they are something else, rename them.",
            "assume",
        )


def _nodes(outline: Outline, covariates: list[str]) -> tuple[str, ...]:
    if unknown := [name for name in covariates if name not in outline.channels]:
        raise InputError(
            f"covariates names {listed(unknown)}, but the channels are {listed(outline.channels)}. "
            "The dataset's notes say what was left out. Name a column of text in categories too. "
            "For a trait of subjects, use adjust_for." + suggestion(unknown[0], outline.channels),
            "covariates",
        )
    nodes = tuple(name for name in outline.channels if name not in covariates)
    if len(nodes) < 2:
        rest = " besides the covariates" if covariates else ""
        alone = len(outline.columns) == 1
        way_out = " Give it with other dated files, and they are joined by date." * alone
        if text := listed(outline.text_columns):
            way_out += f" The setting categories can make a channel of {text}."
        raise InputError(f"A graph needs 2 channels{rest}, and there is {len(nodes)}.{way_out}")
    return nodes


def _by_frequency(settings: Settings, outline: Outline, nodes: tuple[str, ...]) -> dict[str, Any]:
    """The recipe's blocks, its count of graphs, and whether it has a spectrum."""
    blocks = settings.blocks and spectra.named_blocks(settings.blocks, nodes)
    graphs = views.count_views(settings, outline)
    values = graphs * len(blocks or nodes) ** 2 * FEWEST_FREQUENCIES
    if settings.bands:
        spectra.check_bands(settings.bands, outline.sampling_rate)
    if (settings.spectrum or settings.bands) and values > MOST_SPECTRUM_VALUES:
        raise InputError(
            f"Spectra and bands take at most {MOST_SPECTRUM_VALUES // FEWEST_FREQUENCIES:,} pairs "
            f"over all graphs, not {values // FEWEST_FREQUENCIES:,}. Keep fewer channels, join "
            "them in blocks, or raise step."
        )
    usual = bool(outline.sampling_rate or settings.bands) and values <= USUAL_SPECTRUM_VALUES
    spectrum = usual if settings.spectrum is None else settings.spectrum
    return {"blocks": blocks, "graphs": graphs, "spectrum": spectrum}


def _longest_delay(settings: Settings, outline: Outline, limits: Limits) -> int:
    """In samples."""
    rate = outline.sampling_rate
    if settings.max_delay is None:
        usual = DATED_DELAY if outline.dated else USUAL_DELAY
        return min(max(usual, ceil(USUAL_DELAY_SECONDS * (rate or 0))), limits.lag)
    if settings.limits_lags():
        raise InputError(
            "Give max_delay, in seconds, or max_lag and lags, in samples; not both.", "max_delay"
        )
    if not rate:
        raise InputError(
            "max_delay is in seconds, so it needs the read option sampling_rate. Or set max_lag.",
            "max_delay",
        )
    if not 1 <= (delay := int(settings.max_delay * rate + 1e-6)) <= limits.lag:
        raise InputError(
            f"max_delay={settings.max_delay:g} s is {delay} samples, and must be 1 to {limits.lag}."
            + " Lower it, or set downsample." * (delay > 0),
            "max_delay",
        )
    return delay


def _check_rows(lag: int, outline: Outline) -> None:
    if outline.rows(lag) < FEWEST_ROWS:
        longest = max((length for length, _ in outline.stretches), default=0)
        way_out = "Lower max_lag, or give" if outline.rows(1) >= FEWEST_ROWS else "Give"
        raise InputError(
            f"Too few rows: {outline.rows(lag)} are usable at max_lag={lag}, and a fit needs "
            f"{FEWEST_ROWS}. The longest run without a gap or a missing value has {longest} "
            f"samples of {len(outline.channels)} channels. {way_out} a longer series"
            + (", or see the read option axes." if len(outline.channels) > longest else ".")
        )
