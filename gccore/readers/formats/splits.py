"""FIF files hold 2 GB at most, so a longer recording is split, and each part names the next."""

from collections.abc import Iterator
from pathlib import Path

from gccore.base.errors import InputError
from gccore.readers import signals


def later_splits(path: Path) -> Iterator[Path]:
    """The parts that follow. MNE would open one wherever it lies, so each must lie beside this."""
    from mne._fiff.open import _get_next_fname, fiff_open

    seen, part = {path}, path
    while True:
        file, tree, _ = fiff_open(part, verbose="error")
        with file:
            if not (following := _get_next_fname(file, part, tree)):
                return
        name = following.name if following.parent == path.parent else str(following)
        if (part := signals.beside(path, name)) in seen:
            raise InputError("The recording's parts name each other in a circle.")
        seen.add(part)
        yield part
