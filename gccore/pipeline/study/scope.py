"""What a study allows, told from its outline: which subjects can be fitted, and if they are enough.

Like a procedure, this never loads torch, so the API can refuse a job at once.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from gccore.base.errors import InputError, listed
from gccore.base.limits import Limits
from gccore.data.design import FEWEST_SUBJECTS, StudyOutline
from gccore.data.lagged import FEWEST_ROWS
from gccore.data.outline import Outline
from gccore.pipeline.model import MOST_SPECTRUM_VALUES, Model
from gccore.prepare.expectation import asked_events, expected
from gccore.prepare.naming import with_text_columns
from gccore.results.components import Unmixing
from gccore.settings.preparation import Preparation
from gccore.settings.recipe import FEWEST_FREQUENCIES, USUAL_SPECTRUM_VALUES, Recipe
from gccore.settings.settings import Settings
from gccore.settings.traits import FEWEST_IN_GROUP, MOST_LEVELS, find_trait
from gccore.settings.views import MOST_VIEW_PAIRS

SHORT_SHARE = 0.1  # the lag must suit all but this share of the subjects, which are the shortest
SPARE_ROWS = 10  # beyond one for each channel


@dataclass(frozen=True)
class Scope:
    settings: Settings  # with what the study itself decides
    whole: Outline  # of all the subjects, once they are prepared
    # The usable rows in one graph of each subject that can be fitted, in the study's order.
    rows: dict[str, float] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # and why
    typical: Outline | None = None  # what a subject's recipe is made for, if any is fitted
    too_few: str | None = None  # why no population can be tested, if none can

    @property
    def by_rows(self) -> list[str]:
        return sorted(self.rows, key=lambda name: (self.rows[name], name))

    @property
    def short_subject(self) -> str:
        return self.by_rows[int(SHORT_SHARE * len(self.rows))]

    def of_sources(self, unmixing: Unmixing) -> "Scope":
        """With the components' own names, which the outlines could only count."""
        others = [name for name in self.whole.channels if name in self.settings.covariates]
        channels, covariates = unmixing.channels_of(others), [*unmixing.artefacts, *others]
        return replace(
            self,
            settings=self.settings.changed(covariates=covariates),
            whole=replace(self.whole, channels=channels),
            typical=self.typical and replace(self.typical, channels=channels),
        )


def find_scope(
    model: Model[Any], settings: Settings, outline: StudyOutline, limits: Limits
) -> Scope:
    """Refuses what cannot work, whether the subjects are fitted each alone or pooled."""
    how, covariates = settings.preparation(), settings.covariates
    roomy = replace(limits, values=limits.values * len(outline.subjects))
    whole = expected(replace(outline, not_positive=()), how, covariates, roomy)
    settings, asked_to_compare = _with_groups(settings, outline, whole), settings.compare
    prepared, left_out = _prepared(outline, settings, limits)
    needed = max(2 * FEWEST_ROWS, len(whole.channels) + SPARE_ROWS)
    rows = {name: _rows(each, settings) for name, each in prepared.items()}
    short = {name for name, count in rows.items() if count < needed}
    scope = Scope(settings, whole)
    if "by_label" not in model.settings:
        scope = replace(scope, too_few=f"model {settings.model!r} takes no subjects")
    elif 2 * len(short) > len(rows):
        why = f"most {outline.unit}s have under {needed} usable rows for a graph of their own"
        scope = replace(scope, too_few=why)
    else:
        left_out |= {name: f"It has under {needed} usable rows." for name in rows if name in short}
        rows = {name: count for name, count in rows.items() if name not in short}
        scope = Scope(settings, whole, rows, left_out)
        labels = {name: prepared[name].classes for name in rows}
        scope = replace(scope, too_few=why_too_few(labels, settings, outline.unit))
        if outline.named or not scope.too_few:
            scope = _with_typical(scope, prepared, model, limits)
    if scope.too_few:
        if asked_to_compare or settings.adjust_for or (settings.compare and not settings.by_label):
            raise InputError(f"The subjects cannot be compared: {scope.too_few}.")
        expected(outline, how, covariates, limits)
        limits.check_size(outline.samples, len(outline.channels))
        model.resolve(pooled_settings(settings), whole, limits)
        return scope
    if settings.adjust_for and not (settings.compare or settings.by_label):
        raise InputError(
            "adjust_for bears only on contrasts. Set compare or by_label too.", "adjust_for"
        )
    for setting in ("compare", "adjust_for"):
        for name in getattr(settings, setting) or ():
            find_trait(name, outline, [*scope.rows], setting)
    if settings.by_label and len(whole.classes) > MOST_LEVELS:
        raise InputError(
            f"A study compares at most {MOST_LEVELS} labels, not {len(whole.classes)}. For a score "
            "such as age, give a table of participants, and set compare."
        )
    return scope


def why_too_few(labels: dict[str, Any], settings: Settings, unit: str) -> str | None:
    """labels are those that each subject has."""
    if len(labels) < FEWEST_SUBJECTS:
        return f"that takes {FEWEST_SUBJECTS} {unit}s, and there are {len(labels)}"
    counts = Counter(label for ours in labels.values() for label in ours)
    if settings.by_label and sum(count >= FEWEST_IN_GROUP for count in counts.values()) < 2:
        return f"that takes two labels with {FEWEST_IN_GROUP} {unit}s each"
    return None


def pooled_settings(settings: Settings) -> Settings:
    return settings.changed(compare=None, adjust_for=None)


def preparation_of(how: Preparation, whole: Outline, own: Outline) -> Preparation:
    """A subject need not have every event. Both outlines are of the data as they were read."""
    if not how.channels and (wider := with_text_columns(whole, how)) is not whole:
        how = how.changed(channels=[*wider.channels])  # in one order, wherever its file has them
    if not how.events or how.events == ["*"]:
        return how
    events = [name for name in asked_events(whole, how) if name in {*own.events, *own.durations}]
    return how.changed(events=events or how.events)


def _with_groups(settings: Settings, outline: StudyOutline, whole: Outline) -> Settings:
    """by_label also compares the subjects' groups, or only those if there are no labels."""
    groups = [name for name in outline.trait_names() if name.lower() == "group"]
    if not (settings.by_label and groups):
        return settings
    if len(whole.classes) < 2:
        return settings.changed(by_label=False, compare=settings.compare or groups)
    if settings.compare or not (outline.is_paired or settings.events):
        return settings
    try:
        find_trait(groups[0], outline, [*outline.subjects], "compare")
    except InputError:  # the user did not ask for it
        return settings
    return settings.changed(compare=groups)


def _prepared(
    outline: StudyOutline, settings: Settings, limits: Limits
) -> tuple[dict[str, Outline], dict[str, str]]:
    """Each subject's outline, and why the rest have none. A fault in most is the settings' own."""
    prepared, failed = {}, {}
    for name in outline.subjects:
        own = outline.of_subject(name)
        try:
            if lacking := {*settings.covariates} & {*outline.lacking.get(name, ())}:
                raise InputError(f"It lacks the covariate {listed(sorted(lacking))}.")
            how = preparation_of(settings.preparation(), outline, own)
            prepared[name] = expected(own, how, settings.covariates, limits)
        except InputError as error:
            failed[name] = str(error)
    if len(failed) > len(prepared) and outline.named:
        name, why = next(iter(failed.items()))
        raise InputError(f"In {listed([name])} and {len(failed) - 1} more: {why}")
    return prepared or {name: outline.of_subject(name) for name in failed}, failed


def _rows(outline: Outline, settings: Settings) -> float:
    rows = outline.rows(1)
    if settings.window:
        rows = min(rows, (settings.window - 1) * outline.n_trials)
    return rows / max(len(outline.classes) * settings.by_label, 1)


def _with_typical(
    scope: Scope, prepared: dict[str, Outline], model: Model[Any], limits: Limits
) -> Scope:
    """A short subject's rows, with the study's labels and windows. The result must be of a size."""
    whole, settings = scope.whole, scope.settings
    short = prepared[scope.short_subject]
    typical = replace(
        short, classes=whole.classes, scored=whole.scored, trial_length=whole.trial_length
    )
    recipe: Recipe = model.resolve(settings, typical, limits)
    labels = sum(len(prepared[name].classes) / len(whole.classes or "-") for name in scope.rows)
    pairs = recipe.pairs_in_all * (labels if settings.by_label else len(scope.rows))
    if pairs * (1 + len(settings.bands or ()) / 2) > MOST_VIEW_PAIRS:
        raise InputError(
            f"The subjects' graphs would have {pairs:,.0f} pairs in all, which is too many for one "
            "result. Keep fewer channels, join them in blocks, or ask for fewer windows or bands."
        )
    if settings.spectrum and pairs * FEWEST_FREQUENCIES > MOST_SPECTRUM_VALUES:
        raise InputError("Every subject's spectra are too many for one result. Use bands.")
    usual = recipe.spectrum and pairs * FEWEST_FREQUENCIES <= USUAL_SPECTRUM_VALUES
    spectrum = usual if settings.spectrum is None else settings.spectrum
    return replace(scope, typical=typical, settings=settings.changed(spectrum=spectrum))
