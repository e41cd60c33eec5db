"""How gclab's inner loops are compiled, by numba.

numba keeps a compiled kernel on disk until the kernel's own file changes. It does not notice an
edit to a helper or a constant in another file, so `make install` clears that cache after any.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from numba import njit

Kernel = Callable[..., Any]

# Sums may be reordered, but NaN and infinity keep their meaning: they mark a diverged member.
_compile = partial(
    njit, no_cfunc_wrapper=True, error_model="numpy", fastmath={"contract", "reassoc", "nsz"}
)
# A kernel is called from Python, and frees Python's lock. A helper is inlined into its kernels.
kernel: Callable[[Kernel], Kernel] = _compile(nogil=True, cache=True)
helper: Callable[[Kernel], Kernel] = _compile(forceinline=True, no_cpython_wrapper=True, _nrt=False)
