"""Turning whatever a library raises on a damaged file into a refusal."""

import errno
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from gccore.base.errors import InputError


@contextmanager
def damage_refused(suffix: str) -> Iterator[None]:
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
