"""Errors whose message is written for the user."""

from collections.abc import Iterable


class GclabError(Exception):
    """A refusal or failure that is shown as its message, with no traceback."""

    def __init__(self, message: str = "", field: str | None = None) -> None:
        """field is the setting or option to change, if there is one, so that a form can point."""
        super().__init__(message)
        self.field = field


class InputError(GclabError, ValueError):
    """The data, the settings or the truth cannot be used as given."""


class FitError(GclabError):
    """A fit ran and gave no usable answer."""


def listed(names: Iterable[object], most: int = 8) -> str:
    """Quote names for a message, and count those past the first few."""
    quoted = [repr(str(name)[:60]) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def how_to_shrink(max_lag: int) -> str:
    """Advice for a fit that is too large for its data, or for a limit."""
    return "Keep fewer channels." if max_lag == 1 else "Lower max_lag, or keep fewer channels."
