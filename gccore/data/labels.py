"""A series' labels as states: classes, or the two ends of a continuous score."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gccore.base.arrays import Array

MOST_CLASSES = 20  # numbers with more distinct values than this are a score

_CONTROL = re.compile(
    r"(pre|before|base(line)?|rest(ing)?|controls?|ctrl|placebo|sham|vehicle|saline|wt|wild ?type"
    r"|hc|healthy)(?![a-z])"
)


@dataclass(frozen=True, eq=False)
class Labels:
    names: list[str]  # in sorted order, as numbers if they all are
    shares: Array  # (sample, state): one-hot for classes; NaN where a sample has no label
    continuous: bool

    @property
    def classes(self) -> Array:
        """(sample,): the strongest state, or -1."""
        return np.where(np.isnan(self.shares[:, 0]), -1, self.shares.argmax(axis=1))


def folded(name: str) -> str:
    """What is left of a name without its letter case, its Unicode form and any extra spaces."""
    plain = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
    return " ".join(plain.split())


def is_control(name: str) -> bool:
    """Whether it is named like what others are compared with, such as a baseline or a placebo."""
    return bool(_CONTROL.match(folded(name)))


def respellings(counts: Mapping[str, int]) -> dict[str, str]:
    """For names that are one word, each rarer spelling and the commonest to put for it.

    They are if they are the same once folded, or but for a full stop after the last letter.
    """
    alike = defaultdict(list)
    for name in sorted(counts, key=lambda name: (-counts[name], len(name))):
        alike[re.sub(r"(?<=[^\W\d])\.$", "", folded(name))].append(name)
    return {name: usual for usual, *others in alike.values() for name in others}


def class_names(labels: Array | None) -> tuple[list[str], bool]:
    """The states' names, and whether the labels are a continuous score."""
    names = [] if labels is None else [name for name in np.unique(labels).tolist() if name]
    try:
        numbers = [float(name) for name in names]
    except ValueError:
        return names, False
    if len(names) > MOST_CLASSES:
        return ["low", "high"], True
    return [name for _, name in sorted(zip(numbers, names, strict=True))], False


def read_labels(labels: Array | None) -> Labels | None:
    names, continuous = class_names(labels)
    if labels is None or not names:
        return None
    known = labels != ""
    shares = np.full((len(labels), len(names)), np.nan, dtype=np.float32)
    if continuous:
        score = labels[known].astype(float)
        low, high = np.quantile(score, [0.01, 0.99])
        score = ((score - low) / (high - low or 1)).clip(0, 1)
        shares[known] = np.column_stack([1 - score, score])
    else:
        shares[known] = labels[known, None] == np.array(names)
    return Labels(names, shares, continuous)
