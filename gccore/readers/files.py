"""A file, by the format that its name ends in."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from gccore.base.errors import InputError
from gccore.base.limits import Limits
from gccore.data.series import Series
from gccore.data.study import Data, Study
from gccore.readers import folders
from gccore.readers.cleaning import clean, select
from gccore.readers.damage import damage_refused
from gccore.readers.formats import archives
from gccore.readers.formats.catalog import FORMATS, TEXT, format_of, main_ending
from gccore.readers.gathering import gather
from gccore.readers.options import ReadOptions
from gccore.readers.roster import Roster, for_one_file, roster
from gccore.readers.tables.assembly import table_to_series
from gccore.readers.tables.table import Table

Origin = dict[str, Any]


def read_file(path: Path, name: str, options: ReadOptions, limits: Limits) -> Data:
    """Read the file at `path` as the format that `name` ends in."""
    origin = {"files": [name], "read": options.model_dump(exclude_defaults=True)}
    if isinstance(found := _read(path, name, options, limits, origin), Study):
        return found
    series, by_trial = replace(found, origin=origin), options.subject == "trial"
    return gather([lambda: series], Roster([name], by_trial=by_trial), limits)


def _read(path: Path, name: str, options: ReadOptions, limits: Limits, origin: Origin) -> Data:
    suffix = Path(name).suffix.lower()
    if not path.stat().st_size:
        raise InputError(f"The file {name!r} is empty.")
    if suffix in (".gz", ".zip"):
        with damage_refused(suffix), tempfile.TemporaryDirectory() as folder:
            if suffix == ".zip":
                return _read_all(archives.unzip(path, Path(folder)), options, limits, origin)
            if Path(inner := name[: -len(suffix)]).suffix.lower() in (".gz", ".zip", ".tar"):
                raise InputError("An archive within a .gz file is not read. Use a .zip file.")
            ending = Path(inner).suffix.lower()  # some libraries go by it
            unpacked = Path(folder) / ("unpacked" + ending * bool(format_of(ending)))
            archives.gunzip(path, unpacked)
            return _read(unpacked, inner, options, limits, origin)
    if main := main_ending(suffix):
        raise InputError(
            f"A {suffix} file is part of a recording. Give its {main} file, or a zip of them all."
        )
    form = format_of(suffix) or TEXT
    if options.sheet and not form.has_sheets:
        raise InputError("Only a workbook has sheets. Leave the read option sheet out.")
    reader = form.reader()
    if options.subject == "trial":
        options = options.model_copy(update={"subject": None})
    try:
        with damage_refused(suffix):
            found = reader(path, options, limits)
    except InputError as error:
        if format_of(suffix):
            raise
        endings = " ".join(ending for known in FORMATS[1:] for ending in known.endings)
        raise InputError(
            f"A file ending in {suffix[:20]!r} is read as a table of text. {error} The other "
            f"formats end in {endings} .gz or .zip."
        ) from None
    if isinstance(found, Table):
        found = table_to_series(found, options, limits)
    return clean(_named_after(Path(name).stem, select(found, options)))


def _named_after(stem: str, series: Series) -> Series:
    """A file's only series often has no name of its own, and needs one beside other files'."""
    if len(series.channels) == 1 and series.channels[0].lower() in (
        "value",
        "values",
        "x0",
        "obs_value",
    ):
        return replace(series, channels=(stem,), columns=(stem,))
    return series


def _read_all(files: dict[str, Path], options: ReadOptions, limits: Limits, origin: Origin) -> Data:
    """An archive's recordings, as those of a folder."""
    found = folders.contents(files, "archive")
    whose = roster([*found.recordings], options, table=found.participants, in_folder=True)
    readers = [
        partial(_read, path, name, for_one_file(options), limits, {})
        for name, path in found.recordings.items()
    ]
    return gather(readers, replace(whose, notes=found.notes, origin=origin), limits)
