"""MNE's Raw and Epochs, and BrainVision and FIF files by way of MNE."""

import re
import tempfile
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gccore.base.errors import InputError
from gccore.base.limits import Limits
from gccore.base.text import counted
from gccore.data.head import Position, directions
from gccore.data.notes import SeriesNote, doubt
from gccore.data.series import Series
from gccore.readers import signals
from gccore.readers.auxiliary import WHOLE_CODES, with_auxiliary
from gccore.readers.decoding import decode, encoding_notes
from gccore.readers.formats.splits import later_splits
from gccore.readers.options import ReadOptions

_COMPANION = re.compile(r"(?im)^[ \t]*(Data|Marker)File[ \t]*[=:][ \t]*(.*?)[ \t\r]*$")
_CODEPAGE = re.compile(r"(?im)^Codepage=[^\r\n]*")


def is_mne(data: Any) -> bool:
    """Told without loading MNE, which takes long."""
    return any(kind.__name__ in ("BaseRaw", "BaseEpochs") for kind in type(data).__mro__)


def brainvision_companions(header: Path) -> list[str]:
    text = decode(header.read_bytes()).text
    return [name.replace("$b", header.stem) for _, name in _COMPANION.findall(text) if name]


def read_brainvision(path: Path, options: ReadOptions, limits: Limits) -> Series:
    import mne

    with tempfile.TemporaryDirectory() as folder:
        header, encodings = _in_utf_8(path, Path(folder))
        raw = mne.io.read_raw_brainvision(header, verbose="error")
    if any(Path(file).parent.resolve() != path.parent.resolve() for file in raw.filenames):
        raise InputError("The header must name a data file in its own folder.")
    # "Stimulus/S  1" becomes "S 1".
    names = {it: " ".join(it.rpartition("/")[2].split()) for it in raw.annotations.description}
    for name, short in names.items():
        names[name] = "BAD interval" if name.lower().startswith("bad") else short or "New Segment"
    raw.annotations.rename(names, verbose="error")
    series = from_mne(raw, limits)
    return replace(series, notes=(*encoding_notes(encodings), *series.notes))


def read_fif(
    path: Path, options: ReadOptions, limits: Limits, noisy: Collection[str] = ()
) -> Series:
    """Raw or Epochs, with all of its parts if it is split. noisy is as in `from_mne`."""
    with tempfile.TemporaryDirectory() as folder:
        if not path.suffix:  # MNE goes by the ending, and an upload is stored without one
            (link := Path(folder, "upload.fif")).symlink_to(path.absolute())
            path = link
        limits.check_size(sum(part.stat().st_size for part in (path, *later_splits(path))) // 8, 1)
        return from_mne(_open_fif(path), limits, noisy)


def _open_fif(path: Path) -> Any:
    import mne
    from mne._fiff.open import dir_tree_find, fiff_open
    from mne.io.constants import FIFF

    file, tree, _ = fiff_open(path, verbose="error")
    file.close()
    # `mne.what` cannot tell these, since it does not open a recording made with MaxShield.
    raw_blocks = (FIFF.FIFFB_RAW_DATA, FIFF.FIFFB_CONTINUOUS_DATA, FIFF.FIFFB_IAS_RAW_DATA)
    if any(dir_tree_find(tree, block) for block in raw_blocks):
        return mne.io.read_raw_fif(path, allow_maxshield="yes", verbose="error")
    if (kind := mne.what(path)) != "epochs":
        raise InputError(f"The file holds no Raw or Epochs. MNE takes it for: {kind}.")
    return mne.read_epochs(path, preload=False, verbose="error")


def _in_utf_8(header: Path, folder: Path) -> tuple[Path, list[str]]:
    """Copy the header and the markers to `folder`. Returns the new header, and their encodings.

    MNE opens the markers in the system's encoding, whatever their Codepage says.
    """
    encodings = []

    def text_of(file: Path) -> str:
        decoded = decode(file.read_bytes())
        encodings.append(decoded.encoding)
        return _CODEPAGE.sub("Codepage=UTF-8", decoded.text)

    def relinked(line: re.Match[str]) -> str:
        kind, name = line[1], line[2].replace("$b", header.stem)
        if not name:
            return line[0]
        file = signals.beside(header, name).absolute()
        if kind.lower() == "marker":
            markers, file = text_of(file), folder / "copy.vmrk"
            file.write_bytes(markers.encode())
        return f"{kind}File={file}"

    (folder / "copy.vhdr").write_bytes(_COMPANION.sub(relinked, text_of(header)).encode())
    return folder / "copy.vhdr", encodings


def from_mne(recording: Any, limits: Limits, noisy: Collection[str] = ()) -> Series:
    """Read a Raw or Epochs, which is left as it was.

    noisy channels are read, but take no part in projections, which would spread their noise.
    """
    import mne

    types = dict(zip(recording.ch_names, recording.get_channel_types(), strict=True))
    triggers = tuple(name for name in types if types[name] == "stim")
    bad = tuple(name for name in types if name in recording.info["bads"] and name not in triggers)
    if not (kept := [name for name in types if name not in (*triggers, *bad)]):
        raise InputError("The recording has no channels but triggers and bad ones.")
    limits.check_size(len(recording.times), len(kept))
    with mne.use_log_level("error"):
        ready, notes = _projected(recording, kept, noisy)
        values = ready.get_data([*map(ready.ch_names.index, kept)])
        if hasattr(recording, "event_id"):
            series, marks = with_auxiliary(_from_epochs(ready, values, kept, limits), types, False)
        else:
            whole = signals.from_trials([values], kept, limits, recording.info["sfreq"])
            found = _triggered(recording, triggers)
            series, marks = with_auxiliary(whole, types, find_events=found is None)
            marks += [*(found or ()), *_annotated(recording)]
    if recording.info.get("maxshield"):
        notes += (
            doubt(
                "It was recorded with MaxShield, whose field stays in the MEG channels until they "
                "are Maxwell filtered."
            ),
        )
    series = replace(series, notes=notes, types=types, positions=_positions(recording.info, types))
    series = series.noting_channels(
        SeriesNote("left out", triggers, why="triggers"),
        SeriesNote("left out", bad, why="marked bad"),
    )
    return signals.with_marks(series, marks)


def _positions(info: Any, types: dict[str, str]) -> dict[str, Position]:
    """Electrodes are placed against the head, and a helmet's sensors against the device."""
    found: dict[str, Position] = {}
    for kinds in (("eeg", "csd"), ("mag", "grad")):
        ours = [it for it in info["chs"] if types[it["ch_name"]] in kinds]
        places = np.reshape([it["loc"][:3] for it in ours], (-1, 3))
        found |= directions([it["ch_name"] for it in ours], places)
    return found


def _projected(
    recording: Any, kept: list[str], noisy: Collection[str]
) -> tuple[Any, tuple[str, ...]]:
    """The recording with its pending projections applied, and a note if there were any.

    MNE applies them before any analysis. Without them, the artefact or the reference that they
    remove is a common source, which links every channel to every other.
    """
    pending = {it["desc"] for it in recording.info["projs"] if not it["active"]}
    if not pending:  # to read Epochs that are not loaded drops their bad ones, in place
        return recording if recording.preload else recording.copy(), ()
    ready = recording.copy().load_data()
    ready.info["bads"] += [name for name in kept if name in noisy]
    ready.pick([*map(ready.ch_names.index, kept)]).apply_proj()
    applied = sum(it["active"] and it["desc"] in pending for it in ready.info["projs"])
    return ready, (f"Applied {counted(applied, 'pending projection')}.",) if applied else ()


def _from_epochs(epochs: Any, trials: Any, names: list[str], limits: Limits) -> Series:
    called = {code: name for name, code in epochs.event_id.items()}
    named = [called.get(code, code) for code in epochs.events[:, 2]]
    labels, times = named if len({*named}) > 1 else None, [epochs.times] * len(trials)
    return signals.from_trials(trials, names, limits, epochs.info["sfreq"], labels, times)


def _triggered(raw: Any, triggers: tuple[str, ...]) -> list[signals.Mark] | None:
    """The events that `mne.find_events` finds; None if it has no channel to look at."""
    import mne

    if not ({*triggers} - {*raw.info["bads"]} or {*WHOLE_CODES} & {*raw.ch_names}):
        return None
    events = mne.find_events(raw, shortest_event=0)  # by default it refuses events that touch
    samples, codes = (events[:, 0] - raw.first_samp).tolist(), events[:, 2].tolist()
    return [signals.Mark(at, at, str(code)) for at, code in zip(samples, codes, strict=True)]


def _annotated(raw: Any) -> list[signals.Mark]:
    noted = raw.annotations
    onsets = noted.onset - raw.first_time
    ends = np.round(np.array([onsets, onsets + np.nan_to_num(noted.duration)]) * raw.info["sfreq"])
    return [*map(signals.Mark, *ends.astype(int).tolist(), map(str, noted.description))]
