"""Subjects and conditions from the names of files and folders."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import PurePosixPath

from gccore.data.design import FEWEST_SUBJECTS
from gccore.readers.participants import subject_key


def _token(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)(?<![a-z0-9])(?:{pattern})(?![a-z0-9])")


# From the surest on. One is taken only if it is in every name.
BIDS_SUBJECT = _token(r"sub-[a-z0-9]+")
_SUBJECTS = [
    BIDS_SUBJECT,
    _token(r"(?:sub|subj|subject|participant|patient|control|animal|mouse|rat)[-_ ]?\d+"),
    _token(r"(?:s|p|pp|vp|id)\d+"),
]
_CONDITIONS = [_token(rf"{key}-([a-z0-9]+)") for key in ("cond(?:ition)?", "task", "ses", "acq")]
_REPETITION = _token(r"(?:run|trial|rep|block|take|epoch|part|split|r)[-_ ]?\d+|\d+")
_ENDING = re.compile(r"(?i)(\.[a-z0-9]+)(\.gz)?$")


def without_ending(path: str) -> str:
    return _ENDING.sub("", path)


def subjects_in(paths: Sequence[str], listed_names: Collection[str] = ()) -> list[str] | None:
    """Each path's subject, or None if they do not all have one.

    listed_names are those of a table of participants, which may then be any word in a path.
    """
    stems = [*map(without_ending, paths)]
    for pattern in _SUBJECTS:
        if all(found := [pattern.findall(stem) for stem in stems]):
            return [each[-1] for each in found]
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
    worded = any(_REPETITION.sub("", name).strip("_- ") for name in names)
    return folders_of(paths) if many and worded and len({*names}) > 1 else None


def folders_of(paths: Sequence[str]) -> list[str]:
    return [PurePosixPath(path).parent.name for path in paths]


def factors_in(
    paths: Sequence[str], subjects: Sequence[str]
) -> tuple[list[str] | None, list[str] | None]:
    """Each path's condition, which changes within subjects, and its group, which does not."""
    rests = [
        _token(re.escape(subject)).sub("", without_ending(path))
        for path, subject in zip(paths, subjects, strict=True)
    ]
    conditions, groups, count = None, None, len({*subjects})
    for levels in _candidates(rests, keyed_only=count == 1):
        whose = defaultdict(set)
        for level, subject in zip(levels, subjects, strict=True):
            whose[level].add(subject)
        shared = sum(len(names) >= min(count, 2) for names in whose.values())
        if len(whose) < 2 or "" in whose or 2 * shared < len(whose):
            continue
        if sum(map(len, whose.values())) > count:
            conditions = conditions or levels
        else:
            groups = groups or levels
    return conditions, groups


def _candidates(paths: Sequence[str], keyed_only: bool) -> Iterator[list[str]]:
    """BIDS's keys, the folders from the nearest up, and what is left of the files' names."""
    for pattern in _CONDITIONS:
        yield ["".join(pattern.findall(path)[-1:]) for path in paths]
    steps = [[*reversed(path.split("/")), "", "", ""] for path in paths]
    for up in () if keyed_only else (1, 2, 3, 0):
        yield _differing([_REPETITION.sub("", ours[up]) for ours in steps])


def _differing(names: Sequence[str]) -> list[str]:
    """Without the words that they all have, such as "eeg"."""
    words = [[*filter(None, re.split(r"[_ .]", name))] for name in names]
    shared = set.intersection(*map(set, words))
    return ["_".join(it for it in ours if it not in shared).strip("-") for ours in words]
