"""Subjects and conditions from the names of files and folders."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

from gccore.data.design import FEWEST_SUBJECTS
from gccore.readers.studies.participants import subject_key


def _token(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)(?<![a-z0-9])(?:{pattern})(?![a-z0-9])")


# From the surest on. One is taken only if it is in every name.
BIDS_SUBJECT = _token(r"sub-[a-z0-9]+")
_SUBJECTS = [
    BIDS_SUBJECT,
    _token(r"(?:sub|subj|subject|participant|patient|control|animal|mouse|rat)[-_ ]?\d+"),
    re.compile(r"(?i)(?<![a-z0-9])(?:s|p|pp|vp|id)\d+(?=r\d|[^a-z0-9]|$)"),
]
_CONDITIONS = [_token(rf"{key}-([a-z0-9]+)") for key in ("cond(?:ition)?", "task", "ses", "acq")]
_REPETITION = _token(r"(?:run|trial|rep|block|take|epoch|part|split|r)[-_ ]?\d+")
_NUMBER = _token(r"\d+")
# A folder with such a name holds people of its own, even if another has the same numbers.
_GROUP = re.compile(
    r"(?i)(patient|control|case|group|cohort|site|healthy|young|old|male|female|adult|child|mutant)"
    r"(s|er|ren)?[-_ ]?\w?|wt|ko|hc|ctrl|wild[-_ ]?type|knock[-_ ]?out"
)
_ENDING = re.compile(r"(?i)(\.[a-z0-9]+)(\.gz)?$")


def without_ending(path: str) -> str:
    return _ENDING.sub("", path)


def from_common_folder(paths: Sequence[str]) -> tuple[str, list[str]]:
    """The folder that holds them all, and their paths from there, by which files are named."""
    top = posixpath.commonpath([*map(posixpath.dirname, paths)])
    return top, [path.removeprefix(top).lstrip("/") for path in paths]


def subjects_in(paths: Sequence[str], listed_names: Collection[str] = ()) -> list[str] | None:
    """Each path's subject, or None if they do not all have one.

    listed_names are those of a table of participants, which may then be any word in a path.
    """
    stems = [*map(without_ending, paths)]
    for pattern in _SUBJECTS:
        if all(found := [pattern.findall(stem) for stem in stems]):
            return _told_apart([each[-1] for each in found], stems)
    keys = {*map(subject_key, listed_names)}
    words = [
        [it for it in (*stem.split("/"), *re.split(r"[/_ .-]", stem)) if subject_key(it) in keys]
        for stem in stems
    ]
    if all(words):
        return [each[0] for each in words]
    # A folder for each of many people, with the same few files in each.
    folders, names = zip(*(stem.rpartition("/")[::2] for stem in stems), strict=True)
    many = len({*folders}) >= max(FEWEST_SUBJECTS, len({*names}) + 1)
    worded = any(_NUMBER.sub("", _REPETITION.sub("", name)).strip("_- ") for name in names)
    return folders_of(paths) if many and worded and len({*names}) > 1 else None


def _told_apart(subjects: list[str], paths: Sequence[str]) -> list[str]:
    """Groups often number their subjects each from 1. Those then take their folder's name too.

    One that lies outside the groups' folders keeps its own name.
    """
    steps = [path.split("/")[:-1] for path in paths]
    for depth in range(max(map(len, steps))):
        folders = [
            "" if depth >= len(ours) or ours[depth] == subject else ours[depth]
            for ours, subject in zip(steps, subjects, strict=True)
        ]
        shared = len({*zip(folders, subjects, strict=True)}) > len({*subjects})
        if shared and any(map(_GROUP.fullmatch, folders)):
            return ["/".join(filter(None, it)) for it in zip(folders, subjects, strict=True)]
    return subjects


def folders_of(paths: Sequence[str]) -> list[str]:
    return [PurePosixPath(path).parent.name for path in paths]


def factors_in(
    paths: Sequence[str], subjects: Sequence[str]
) -> tuple[list[str] | None, list[str] | None]:
    """Each path's condition, which changes within subjects, and its group, which does not.

    Several factors, such as a session and a task, make one condition of each combination.
    """
    own = [subject.rpartition("/")[2] for subject in subjects]
    rests = [
        re.sub(rf"(?<![a-zA-Z0-9]){re.escape(name)}(?!\d)", "", without_ending(path))
        for path, name in zip(paths, own, strict=True)
    ]
    keyed = [["".join(it.findall(rest)[-1:]) for rest in rests] for it in _CONDITIONS]
    steps = [[*reversed(rest.split("/")), "", "", ""] for rest in rests]
    folders = [_levels([ours[up] for ours in steps]) for up in (3, 2, 1)]
    stems = [] if any(map(any, keyed)) else [_levels([ours[0] for ours in steps])]
    prefixes = [name.rstrip("0123456789-_ ") for name in own]
    conditions, groups, count = [""] * len(paths), None, len({*subjects})
    for levels in [*keyed, *folders, *stems, prefixes] if count > 1 else keyed:
        whose = defaultdict(set)
        for level, subject in zip(levels, subjects, strict=True):
            whose[level].add(subject)
        is_between = sum(map(len, whose.values())) == count
        if is_between and 2 * len(whose.get("", ())) < count:  # a few subjects may have no group
            whose.pop("", None)
        shared = sum(len(names) >= min(count, 2) for names in whose.values())
        if len(whose) < 2 or "" in whose or 2 * shared < len(whose):
            continue
        if is_between:
            groups = groups or levels
        elif len({*zip(conditions, levels, strict=True)}) > len({*conditions}):  # a further factor
            conditions = [" ".join(filter(None, it)) for it in zip(conditions, levels, strict=True)]
    return conditions if any(conditions) else None, groups


def _levels(names: Sequence[str]) -> list[str]:
    """A number counts runs, as in rest_1, unless only it differs after a word, as in dose_5."""
    names = [_REPETITION.sub("", name) for name in names]
    bare = [_NUMBER.sub("", name) for name in names]
    if any(levels := _differing(bare)) or not any(it.strip("_-. ") for it in bare):
        return levels
    return [name.strip("_-. ") for name in names]


def _differing(names: Sequence[str]) -> list[str]:
    """Without the words that they all have, such as "eeg"."""
    words = [[*filter(None, re.split(r"[_ .]", name))] for name in names]
    shared = set.intersection(*map(set, words))
    return ["_".join(it for it in ours if it not in shared).strip("-") for ours in words]
