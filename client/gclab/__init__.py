"""The client of a gclab service. Names load on first use, so that the command starts quickly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gccore import GclabError, Result
    from gclab.client import Client
    from gclab.connection import ServiceError

__all__ = ["Client", "GclabError", "Result", "ServiceError"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'gclab' has no attribute {name!r}")
    return getattr(import_module("gccore" if name == "GclabError" else "gclab.client"), name)
