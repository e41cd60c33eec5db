"""Unpacking .gz and .zip files, within a size that a real recording could have."""

import gzip
import re
import shutil
import zipfile
from collections.abc import Iterable
from pathlib import Path

from gccore.base.errors import InputError

MOST_RATIO = 100  # of the unpacked size to the packed, once past ANY_BYTES
ANY_BYTES, MOST_BYTES = 1 << 26, 1 << 33
MOST_MEMBERS = 10_000
CHUNK_BYTES = 1 << 20


def gunzip(path: Path, target: Path) -> None:
    with gzip.open(path) as packed, target.open("wb") as unpacked:
        while chunk := packed.read(CHUNK_BYTES):
            _check_size(path, unpacked.tell() + len(chunk))
            unpacked.write(chunk)


def check(path: Path) -> None:
    """Refuse a zip that is too large or damaged, before another library opens it."""
    with zipfile.ZipFile(path) as archive:
        _members(path, archive)
        if damaged := archive.testzip():
            raise InputError(f"The file is damaged, in its part {damaged[:80]!r}.")


def unzip(path: Path, folder: Path) -> dict[str, Path]:
    """Each file by its name in the archive, in natural order."""
    files: dict[str, Path] = {}
    places: dict[str, Path] = {}
    with zipfile.ZipFile(path) as archive:
        for member in _members(path, archive):
            inside, _, name = member.filename.replace("\\", "/").rpartition("/")
            if name and not name.startswith(".") and "__MACOSX" not in inside:
                # A folder's name is never used as a path, so no file can land outside.
                place = places.setdefault(inside, folder / str(len(places)))
                place.mkdir(exist_ok=True)
                with archive.open(member) as packed, (place / name).open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
                files[f"{inside}/{name}".lstrip("/")] = place / name
    return {name: files[name] for name in in_natural_order(files)}


def in_natural_order(names: Iterable[str]) -> list[str]:
    """run2 comes before run10."""
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))


def _members(path: Path, archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """zipfile reads no more of a member than its stated size."""
    members = archive.infolist()
    if len(members) > MOST_MEMBERS:
        raise InputError(
            f"The archive has {len(members):,} files, and the limit is {MOST_MEMBERS:,}."
        )
    if any(member.flag_bits & 1 for member in members):
        raise InputError("The archive has a password. Pack it again without one.")
    _check_size(path, sum(member.file_size for member in members))
    return members


def _check_size(path: Path, unpacked: int) -> None:
    if unpacked > (most := min(max(ANY_BYTES, MOST_RATIO * path.stat().st_size), MOST_BYTES)):
        raise InputError(
            f"The file unpacks to more than {most:,} bytes, the limit for its size. Give it "
            "unpacked."
        )
