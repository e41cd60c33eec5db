"""A file, by the format that its name ends in."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from gccore.base.errors import InputError
from gccore.base.limits import Limits
from gccore.data.series import Series
from gccore.data.study import Data, Study
from gccore.readers import companions
from gccore.readers.cleaning import clean, select
from gccore.readers.companions import PACKED, Recording
from gccore.readers.damage import damage_refused
from gccore.readers.formats import archives
from gccore.readers.formats.catalog import FORMATS, TEXT, WORKBOOKS, format_of, main_ending
from gccore.readers.formats.electrophysiology import read_fif
from gccore.readers.options import ReadOptions
from gccore.readers.sidecars import Metadata
from gccore.readers.studies.gathering import gather
from gccore.readers.studies.listing import roster_of_files
from gccore.readers.studies.roster import Roster, for_one_file
from gccore.readers.tables.assembly import table_to_series
from gccore.readers.tables.table import Table

Origin = dict[str, Any]
_NAMELESS = ("value", "values", "x0", "obs_value")


def read_file(path: Path, name: str, options: ReadOptions, limits: Limits) -> Data:
    """Read the file at `path` as the format that `name` ends in."""
    return read_recording(Recording(path, name), options, limits)


def read_recording(recording: Recording, options: ReadOptions, limits: Limits) -> Data:
    name = PurePosixPath(recording.name).name.removesuffix(PACKED)
    origin = {"files": [name], "read": options.model_dump(exclude_defaults=True)}
    if isinstance(found := _read(recording, options, limits, origin), Study):
        return found
    series, by_trial = replace(found, origin=origin), options.subject == "trial"
    return gather([lambda: series], Roster([name], by_trial=by_trial), limits)


def _read(recording: Recording, options: ReadOptions, limits: Limits, origin: Origin) -> Data:
    path, name = recording.path, PurePosixPath(recording.name).name
    suffix = Path(name).suffix.lower()
    if not path.stat().st_size:
        raise InputError(f"The file {name!r} is empty.")
    if suffix in (".gz", ".zip"):
        with damage_refused(suffix), tempfile.TemporaryDirectory() as folder:
            if suffix == ".zip":
                files = archives.unzip(path, Path(folder))
                if name.endswith(PACKED):
                    return _read_packed(files, name.removesuffix(PACKED), options, limits)
                return _read_all(files, options, limits, origin)
            if Path(inner := name[: -len(suffix)]).suffix.lower() in (".gz", ".zip", ".tar"):
                raise InputError("An archive within a .gz file is not read. Use a .zip file.")
            ending = Path(inner).suffix.lower()  # some libraries go by it
            unpacked = Path(folder) / ("unpacked" + ending * bool(format_of(ending)))
            archives.gunzip(path, unpacked)
            return _read(replace(recording, path=unpacked, name=inner), options, limits, origin)
    if main := main_ending(suffix):
        raise InputError(
            f"A {suffix} file is part of a recording. Give its {main} file, or a zip of them all."
        )
    form = format_of(suffix) or TEXT
    if options.sheet and suffix not in WORKBOOKS:
        raise InputError("Only a workbook has sheets. Leave the read option sheet out.")
    companions.refuse_later_part(name)
    reader, metadata = form.reader(), Metadata.read(recording.sidecars)
    if suffix == ".fif":  # its projections mix the channels as it is read
        reader = partial(read_fif, noisy=metadata.bad_channels)
    if options.subject == "trial":
        options = options.changed(subject=None)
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
        rate = {"sampling_rate": options.sampling_rate or metadata.rate}
        found = table_to_series(found, options.model_copy(update=rate), limits)
    found = metadata.added_to(found, options.sampling_rate)
    return clean(_named_after(Path(name).stem, select(found, options)))


def _named_after(stem: str, series: Series) -> Series:
    """A file's only series often has no name of its own, and needs one beside other files'."""
    if len(series.channels) == 1 and series.channels[0].lower() in _NAMELESS:
        return replace(series, channels=(stem,), columns=(stem,))
    return series


def _read_all(files: dict[str, Path], options: ReadOptions, limits: Limits, origin: Origin) -> Data:
    """An archive's recordings, as those of a folder."""
    whose = roster_of_files(files, "archive", options)
    readers = [
        partial(_read, recording, for_one_file(options), limits, {})
        for recording in companions.among(files, whose.names)
    ]
    return gather(readers, replace(whose, origin=origin), limits)


def _read_packed(files: dict[str, Path], name: str, options: ReadOptions, limits: Limits) -> Data:
    """The recording of that name, which was packed with its other files to be uploaded.

    The page goes by names alone, so it may have packed a-1.fif with a.fif though that is whole.
    Such a file is read as a further recording.
    """
    main = next((it for it in files if PurePosixPath(it).name == name), None)
    if main is None:
        raise InputError(f"A zip that ends in {PACKED} must hold the file {name[:80]!r}.")
    parts = {main, *companions.later_parts(files)}
    names = [main, *(it for it in files if it.lower().endswith(".fif") and it not in parts)]
    readers = [
        partial(read_recording, it, options, limits) for it in companions.among(files, names)
    ]
    return gather(readers, Roster(names), limits) if names[1:] else readers[0]()
