"""The science of gclab: a series in, a Result out. docs/architecture.md is the map."""

from gccore.analysis import combine, fit, plan, run
from gccore.base.errors import FitError, GclabError, InputError
from gccore.base.version import __version__
from gccore.data.series import Series
from gccore.readers import read
from gccore.report import compare
from gccore.results.result import Result
from gccore.settings.settings import Settings

__all__ = [
    "FitError",
    "GclabError",
    "InputError",
    "Result",
    "Series",
    "Settings",
    "__version__",
    "combine",
    "compare",
    "fit",
    "plan",
    "read",
    "run",
]
