"""The client of a gclab service."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gccore import GclabError, Result
    from gclab.client import Client
    from gclab.connection import ServiceError

__all__ = ["Client", "GclabError", "Result", "ServiceError"]


def __getattr__(name: str) -> Any:
    """The command starts through this package, and its --help must not wait for pandas."""
    if name not in __all__:
        raise AttributeError(f"module 'gclab' has no attribute {name!r}")
    from gccore import GclabError, Result
    from gclab.client import Client
    from gclab.connection import ServiceError

    return {kind.__name__: kind for kind in (Client, GclabError, Result, ServiceError)}[name]
