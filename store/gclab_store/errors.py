"""The store's refusals. The API turns each into a reply in one place."""

from gccore.errors import GclabError


class UnauthorisedError(GclabError):
    """No token, or an unknown one."""


class NotFoundError(GclabError):
    """It does not exist, or it is another user's: the two look alike."""


class ConflictError(GclabError):
    """It exists, but its state does not allow this."""


class TooLargeError(GclabError):
    """An upload is past a limit."""
