"""The science of gclab: a series in, a Result out. Names load on first use, torch with `fit`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gccore.analysis import combine, fit, plan, run
    from gccore.base.errors import FitError, GclabError, InputError
    from gccore.data.series import Series
    from gccore.readers import read
    from gccore.results.result import Result
    from gccore.settings.settings import Settings

__version__ = "0.1.0"
__all__ = [
    "FitError",
    "GclabError",
    "InputError",
    "Result",
    "Series",
    "Settings",
    "combine",
    "fit",
    "plan",
    "read",
    "run",
]

_MODULES = {
    **dict.fromkeys(["combine", "fit", "plan", "run"], "analysis"),
    **dict.fromkeys(["FitError", "GclabError", "InputError"], "base.errors"),
    "read": "readers",
    "Result": "results.result",
    "Series": "data.series",
    "Settings": "settings.settings",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'gccore' has no attribute {name!r}")
    return getattr(import_module(f"gccore.{_MODULES[name]}"), name)
