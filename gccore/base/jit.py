"""How gclab's inner loops are compiled, by numba.

numba keeps a compiled kernel on disk until the kernel's own file changes. It does not notice an
edit to a helper or a constant in another file, so `make install` clears that cache after any.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from numba import config, njit

Kernel = Callable[..., Any]

# Sums may be reordered, but NaN and infinity keep their meaning: they mark a diverged member.
_compile = partial(
    njit, no_cfunc_wrapper=True, error_model="numpy", fastmath={"contract", "reassoc", "nsz"}
)
# A helper is inlined into its kernels.
helper: Callable[[Kernel], Kernel] = _compile(forceinline=True, no_cpython_wrapper=True, _nrt=False)


def kernel(function: Kernel) -> Kernel:
    """A kernel is called from Python, and frees Python's lock.

    numba keeps it beside its source or else in the user's home, and raises if it can write to
    neither. Then it goes into the folder GCCORE_SPARE_CACHE, or is compiled anew in each process.
    """
    settings: Any = config
    for folder in (settings.CACHE_DIR, os.environ.get("GCCORE_SPARE_CACHE", "")):
        settings.CACHE_DIR = folder
        with suppress(RuntimeError):
            return _compile(nogil=True, cache=True)(function)
    return _compile(nogil=True)(function)
