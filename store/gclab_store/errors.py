"""The store's refusals. The API turns each into a reply in one place."""

from gccore.base import GclabError

DISK_FULL = (
    "The service's disk is full. Delete datasets or jobs that are not needed, and try again."
)


class ForbiddenError(GclabError):
    """The caller is known, but may not do this."""


class NotFoundError(GclabError):
    """It does not exist, or it is another user's: the two look alike."""


class ConflictError(GclabError):
    """It exists, but its state does not allow this."""


class TooLargeError(GclabError):
    """An upload is past a limit, or a user's storage is full."""


class TooManyError(GclabError):
    """A user has as many unfinished jobs as they may."""
