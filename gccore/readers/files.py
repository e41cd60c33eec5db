"""A file, by the format that its name ends in."""

import errno
import re
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath

from gccore.base.errors import InputError, listed
from gccore.base.limits import Limits
from gccore.data.series import Series
from gccore.readers.cleaning import clean, select
from gccore.readers.formats import archives
from gccore.readers.formats.catalog import FORMATS, TEXT, format_of, main_ending
from gccore.readers.joining import join
from gccore.readers.options import ReadOptions
from gccore.readers.tables.assembly import table_to_series
from gccore.readers.tables.table import Table

_ABOUT = re.compile(r"(?i)read_?me|licen[cs]e|changes|changelog|notes?|info|metadata.*")


def read_file(path: Path, name: str, options: ReadOptions, limits: Limits) -> Series:
    """Read the file at `path` as the format that `name` ends in."""
    origin = {"files": [name], "read": options.model_dump(exclude_defaults=True)}
    return replace(_read(path, name, options, limits), origin=origin)


def _read(path: Path, name: str, options: ReadOptions, limits: Limits) -> Series:
    suffix = Path(name).suffix.lower()
    if not path.stat().st_size:
        raise InputError(f"The file {name!r} is empty.")
    if suffix in (".gz", ".zip"):
        with _damage_refused(suffix), tempfile.TemporaryDirectory() as folder:
            if suffix == ".zip":
                return _read_all(archives.unzip(path, Path(folder)), options, limits)
            if Path(inner := name[: -len(suffix)]).suffix.lower() in (".gz", ".zip", ".tar"):
                raise InputError("An archive within a .gz file is not read. Use a .zip file.")
            archives.gunzip(path, Path(folder) / "unpacked")
            return _read(Path(folder) / "unpacked", inner, options, limits)
    if main := main_ending(suffix):
        raise InputError(
            f"A {suffix} file is part of a recording. Give its {main} file, or a zip of them all."
        )
    if suffix == ".fif":
        raise InputError(
            "A .fif file is not read. Open it with MNE, and give gclab the Raw or Epochs."
        )
    if (form := format_of(suffix)) is None:
        endings = " ".join(ending for known in FORMATS for ending in known.endings if ending)
        raise InputError(
            f"Files ending in {suffix[:20]!r} are not read. Use {endings} .gz or .zip."
        )
    if options.sheet and not form.has_sheets:
        raise InputError("Only a workbook has sheets. Leave the read option sheet out.")
    reader = form.reader()
    with _damage_refused(suffix):
        found = reader(path, options, limits)
    if isinstance(found, Table):
        found = table_to_series(found, options, limits)
    return clean(select(found, options))


def _read_all(files: dict[str, Path], options: ReadOptions, limits: Limits) -> Series:
    """An archive's recordings, as trials. Those in different folders take the folders as labels."""
    kinds = {
        name: path.suffix.lower() for name, path in files.items() if not _ABOUT.fullmatch(path.stem)
    }
    known = [name for name, kind in kinds.items() if kind and format_of(kind)]
    # Text beside another format describes it.
    recordings = [name for name in known if kinds[name] not in TEXT.endings] or known
    if not recordings:
        raise InputError(f"The archive has no recording. It holds {listed(files) or 'nothing'}.")
    by_file = options.label == "file"
    options, pieces = options.model_copy(update={"label": None}) if by_file else options, []
    for name in recordings:
        try:
            pieces.append(_read(files[name], name, options, limits))
        except InputError as error:
            raise InputError(f"In {name[:100]!r}: {error}") from None
        limits.check_size(sum(piece.values.size for piece in pieces), 1)
    notes = [f"Read from the archive{' as trials' * (len(pieces) > 1)}: {listed(recordings)}."]
    if others := [
        name for name in files if name not in recordings and not main_ending(kinds.get(name, ""))
    ]:
        notes.append(f"Passed over: {listed(others)}.")
    labels = [
        PurePosixPath(name).stem if by_file else PurePosixPath(name).parent.name
        for name in recordings
    ]
    labelled = by_file or (len({*labels}) > 1 and all(piece.labels is None for piece in pieces))
    if labelled and not by_file:
        notes.append("Each recording's folder is its label.")
    series = clean(join(pieces, limits, labels if labelled else None))
    return replace(series, notes=(*notes, *series.notes))


@contextmanager
def _damage_refused(suffix: str) -> Iterator[None]:
    """A library may raise anything on a damaged file, and a Rust one's panic is no Exception."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EACCES):
            raise
        without_paths = re.sub(r"/\S*/", "", str(error))
        why = without_paths.partition("\n")[0][:150]
        raise InputError(
            f"The file is damaged, or is not a {suffix or 'text'} file: "
            f"{why or type(error).__name__}"
        ) from None
