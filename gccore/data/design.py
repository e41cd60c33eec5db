"""A study's outline: its subjects, what each has, and what is known of them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from gccore.base.errors import listed
from gccore.data.labels import class_names, folded
from gccore.data.outline import Outline
from gccore.data.series import Traits

FEWEST_SUBJECTS = 5  # to test a population
SHARED = ("channels", "columns", "categories", "types", "positions", "slower", "restated")


@dataclass(frozen=True)
class StudyOutline(Outline):
    """Its own fields are those of all the subjects together."""

    # To keep this small, these name no channels. `of_subject` gives one whole.
    subjects: Mapping[str, Outline] = field(default_factory=dict)
    lacking: Mapping[str, Sequence[str]] = field(default_factory=dict)  # channels, by subject
    traits: Traits = field(default_factory=dict)
    named: bool = True  # false if nobody said whose the recordings are, so that each is a unit
    left_out: Mapping[str, str] = field(default_factory=dict)  # subjects or files, and why

    @property
    def unit(self) -> str:
        return "subject" if self.named else "recording"

    @property
    def is_paired(self) -> bool:
        """Whether the labels are conditions within subjects, and not groups of them."""
        counts = [len(each.classes) for each in self.subjects.values() if each.classes]
        return 2 * sum(count > 1 for count in counts) > len(counts)

    def of_subject(self, name: str) -> Outline:
        return replace(self.subjects[name], **{key: getattr(self, key) for key in SHARED})

    def trait_names(self) -> list[str]:
        return [*dict.fromkeys(name for ours in self.traits.values() for name in ours)]

    def table(self) -> list[dict[str, Any]]:
        """A row for each subject."""
        return [
            {
                "name": name,
                "n_trials": each.n_trials,
                "n_samples": each.samples,
                "labels": [*each.classes][:100],
                "lacks": [*self.lacking.get(name, ())],
                "traits": dict(self.traits.get(name, {})),
            }
            for name, each in self.subjects.items()
        ]

    def in_words(self) -> str:
        words = f"{len(self.subjects)} {self.unit}s"
        if not self.named:
            words += ", each its own unit, since no subjects are named"
        counts = Counter(label for each in self.subjects.values() for label in each.classes)
        if len(counts) > 1 and not self.scored:
            sizes = [f"{listed([label])} ({counts[label]})" for label in self.classes[:20]]
            kind = "Conditions within subjects" if self.is_paired else "Groups, by label"
            words += f". {kind}: {', '.join(sizes)}"
        if traits := self.trait_names():
            words += f". Their traits: {listed(traits, 20)}"
        return f"{words}."


def laid_over(*sources: Traits) -> Traits:
    """What several sources know of the subjects. A later one overrides, or erases with "".

    `Group` in one source and `group` in another are one trait, spelled as in the later. Two such
    names that one subject has side by side in one source stay apart, as `T` and `t` might.
    """
    usual: dict[str, str] = {}
    apart: set[str] = set()
    for names in dict.fromkeys(tuple(ours) for source in sources for ours in source.values()):
        keys = [*map(folded, names)]
        usual |= zip(keys, names, strict=True)
        apart.update(key for key, count in Counter(keys).items() if count > 1)
    whole: dict[str, dict[str, str]] = {}
    spelled = cache(lambda name: name if folded(name) in apart else usual[folded(name)])
    for source in sources:
        for subject, ours in source.items():
            whole.setdefault(subject, {}).update({spelled(name): it for name, it in ours.items()})
    return {
        subject: {name: value for name, value in ours.items() if value}
        for subject, ours in whole.items()
    }


def outline_from_json(stored: Mapping[str, Any]) -> Outline:
    """A series' or a study's, from what `dataclasses.asdict` gave."""
    # An earlier release stored a dataset's `crowding` too.
    current = {key: value for key, value in stored.items() if key != "crowding"}
    if "subjects" not in current:
        return Outline(**current)
    current["subjects"] = {name: outline_from_json(it) for name, it in stored["subjects"].items()}
    return StudyOutline(**current)


def of_channels(outlines: Sequence[Outline]) -> dict[str, Any]:
    """The fields that `together` leaves out. All subjects are then prepared alike."""
    merged = {
        key: {name: it for each in outlines for name, it in getattr(each, key).items()}
        for key in ("types", "positions", "slower")
    }
    restated = outlines[0].restated.items()
    in_all = {name: it for name, it in restated if all(name in ours.restated for ours in outlines)}
    return merged | {"restated": in_all}


def together(outlines: Sequence[Outline]) -> Outline:
    """Of several series, laid end to end. It names no channels."""
    stretches: Counter[int] = Counter()
    filled: Counter[int] = Counter()
    events: Counter[str] = Counter()
    durations: dict[str, Counter[int]] = {}
    for each in outlines:
        stretches.update({it[0]: it[1] for it in each.stretches})
        filled.update({it[0]: it[1] for it in each.when_filled().stretches})
        events.update(each.events)
        for name, counted in each.durations.items():
            durations.setdefault(name, Counter()).update({it[0]: it[1] for it in counted})
    lengths = sorted(each.trial_length for each in outlines for _ in range(each.n_trials))
    classes, scored = class_names(np.array([name for it in outlines for name in it.classes], str))
    scored = scored or any(each.scored for each in outlines)
    return Outline(
        (),
        (),
        sorted(stretches.items()),
        len(lengths),
        lengths[len(lengths) // 2],
        ["low", "high"] if scored else classes,
        scored,
        samples=sum(each.samples for each in outlines),
        sampling_rate=next((each.sampling_rate for each in outlines if each.sampling_rate), None),
        span=(min(each.span[0] for each in outlines), max(each.span[1] for each in outlines)),
        dated=all(each.dated for each in outlines),
        events=dict(events),
        not_positive=[*dict.fromkeys(name for each in outlines for name in each.not_positive)],
        durations={name: sorted(counts.items()) for name, counts in durations.items()},
        filled_stretches=None if filled == stretches else sorted(filled.items()),
        categories=[*dict.fromkeys(name for each in outlines for name in each.categories)],
        text_columns={name: at for it in outlines[::-1] for name, at in it.text_columns.items()},
        row_step=max(each.row_step for each in outlines),
    )
