"""Keeps the API's process small and quick after it has read large requests."""

import ctypes
import gc
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
RETURNED_BYTES = 2**20


def tune() -> None:
    """Call it once everything is imported."""
    # A body of many lists sets off full collections, which need not visit the libraries' objects.
    gc.freeze()
    if platform.libc_ver()[0] == "glibc":
        # Left alone, glibc lets each thread keep up to 64 MiB of what it has freed.
        for option in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, RETURNED_BYTES)
