"""A recording that is several files: the one that names it, its other parts, and its sidecars.

Parts hold data, as BrainVision's .eeg and the later files of a split FIF do. To be uploaded, all
of a recording's files are packed into one zip.
"""

import re
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from gccore.base.errors import InputError
from gccore.readers import bids
from gccore.readers.damage import damage_refused
from gccore.readers.formats.catalog import main_ending
from gccore.readers.formats.electrophysiology import brainvision_companions
from gccore.readers.formats.splits import later_splits

PACKED = ".parts.zip"  # follows the name of the recording that such a zip holds
_BIDS_SPLIT, _MNE_SPLIT = re.compile(r"(?<=_split-)\d+(?=[^/]*$)"), re.compile(r"-\d+(?=\.fif$)")


@dataclass(frozen=True)
class Recording:
    path: Path
    name: str  # with the folders that place it among its sidecars
    sidecars: Mapping[str, Path] = field(default_factory=dict)  # by names of the same kind

    def files(self) -> dict[str, Path]:
        """All of them, by their names."""
        folder = PurePosixPath(self.name).parent
        parts = {str(folder / part.name): part for part in _parts_beside(self.path)}
        return {self.name: self.path, **parts, **self.sidecars}

    def packed(self, folder: Path) -> Path:
        """One file to upload. If it takes a zip, that is written in `folder`."""
        if len(files := self.files()) == 1:
            return self.path
        packed = folder / (self.path.name + PACKED)
        with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
            for name, file in files.items():
                archive.write(file, name)
        return packed


def among(files: Mapping[str, Path], names: Iterable[str]) -> list[Recording]:
    """Those of an archive's files, each with its sidecars."""
    sidecars = bids.Sidecars(files)
    return [
        Recording(files[name], name, {it: files[it] for it in sidecars.of(name)}) for name in names
    ]


def on_disk(paths: Iterable[Path]) -> list[Recording]:
    """Each with the sidecars that lie beside it, or above it in its BIDS dataset."""
    whole = [str(_located(path)) for path in paths]
    folders = {folder for path in whole for folder in bids.levels(path)}
    sidecars = bids.Sidecars(str(file) for folder in folders for file in Path(folder).glob("*"))

    def recording(path: Path) -> Recording:
        root = [*bids.levels(str(path)), str(path.parent)][0]
        found = {str(it.relative_to(root)): it for it in map(Path, sidecars.of(str(path)))}
        return Recording(path, str(path.relative_to(root)), found)

    return [recording(Path(path)) for path in whole]


def later_parts(files: Mapping[str, Path]) -> set[str]:
    """The names of the FIF files that carry on another of these, as its header says."""
    fifs = {name: path for name, path in files.items() if _ending(name) == ".fif"}
    later = {part for path in fifs.values() if len(fifs) > 1 for part in _parts_beside(path)}
    return {name for name, path in fifs.items() if path in later}


def parts_by_name(names: Collection[str]) -> dict[str, list[str]]:
    """The other parts of each file that seems to have some, where only names are at hand."""
    known, parts = {*names}, defaultdict[str, list[str]](list)
    of_stem, of_folder = defaultdict(list), defaultdict(list)
    for name in names:
        path = PurePosixPath(name)
        if main := main_ending(_ending(name)):
            of_stem[path.parent, main, path.stem.lower()].append(name)
            of_folder[path.parent, main].append(name)
        elif (first := _first_split(name)) != name and first in known:
            parts[first].append(name)
    for name in names:
        path, ending = PurePosixPath(name), _ending(name)
        # With none of its own stem it takes all beside it, since its files may have been renamed.
        beside: Sequence[str] = of_folder.get((path.parent, ending), ())
        parts[name] += of_stem.get((path.parent, ending, path.stem.lower()), beside)
    return {name: found for name, found in parts.items() if found}


def refuse_later_part(name: str) -> None:
    """Read alone, it would pass for the whole run, and have the events of the run's start."""
    if (split := bids.parse(name).entities.get("split", "")).isdecimal() and int(split) > 1:
        raise InputError(
            f"It is part {int(split)} of a split recording. Give the first part, with the others "
            "beside it."
        )


def _located(path: Path) -> Path:
    """Its whole path. A link keeps its name and its place, as the files of DataLad need."""
    return path.parent.resolve() / path.name if ".." in path.parts else path.absolute()


def _first_split(name: str) -> str:
    """BIDS counts a FIF's parts from split-01. MNE adds -1, -2 and so on to the first's name."""
    if _ending(name) != ".fif":
        return name
    if _BIDS_SPLIT.search(name):
        return _BIDS_SPLIT.sub(lambda number: "1".zfill(len(number[0])), name)
    return _MNE_SPLIT.sub("", name)


def _parts_beside(path: Path) -> list[Path]:
    """As far as they are there. The recording's reader says what is missing or damaged."""
    names: list[str] = []
    with suppress(InputError), damage_refused(ending := path.suffix.lower()):
        if ending == ".set":
            names = [f"{path.stem}.fdt"]
        elif ending == ".vhdr":
            names = brainvision_companions(path)
        elif ending == ".fif":
            for part in later_splits(path):  # one by one, to keep those before a missing part
                names.append(part.name)
    return [file for name in names if (file := path.parent / Path(name).name).is_file()]


def _ending(name: str) -> str:
    return PurePosixPath(name).suffix.lower()
