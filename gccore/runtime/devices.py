"""Finding a device, which goes by torch's name for it. A machine with no GPU loads no torch."""

import ctypes
import logging
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

from gccore.base.errors import InputError

Answer = TypeVar("Answer")

LEAST_VALUES = 200_000  # samples × channels; with fewer, launching a kernel outlasts the kernel
CUDA_DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
ROCM_DRIVER = Path("/dev/kfd")  # torch calls AMD's cards "cuda" too
# cuFFT reports a plan that it has no room for as an internal error too.
_NO_MEMORY = re.compile(r"out of memory|CU\w+_ALLOC_FAILED|CUFFT_INTERNAL_ERROR")
_working: set[str] = set()  # the devices that a kernel has run on

log = logging.getLogger(__name__)


def find_device(name: str | None = None) -> str:
    """The device of that name, ready for use; with none, a GPU where there is one that works."""
    if name is None:
        name = "cuda" if _has_usable_gpu() else "cpu"
    if name == "cpu":
        return name
    import torch

    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if name not in gpus and not (name == "cuda" and gpus):
        raise InputError(
            f"There is no device {name!r} here. Use {' or '.join(['cpu', *gpus])}."
            + " torch finds no GPU." * (not gpus)
        )
    if fault := _fault_of(name):
        raise InputError(f"{fault} Or use the device cpu.")
    _turn_off_triton()
    return name


def describe(device: str) -> str:
    if not device.startswith("cuda"):
        return device
    import torch

    return f"{device} ({torch.cuda.get_device_name(device)})"


def is_out_of_memory(error: Exception) -> bool:
    """torch has a class for its own allocator's failure. CUDA's libraries give only their words."""
    import torch

    return isinstance(error, torch.OutOfMemoryError) or bool(_NO_MEMORY.search(str(error)))


def where_it_pays(work: Callable[[str], Answer], device: str, values: float) -> Answer:
    """Work on so many values: on the device, unless they are few or it has no room for them."""
    return where_it_fits(work, device if values >= LEAST_VALUES else "cpu")


def where_it_fits(work: Callable[[str], Answer], device: str) -> Answer:
    if device != "cpu":
        try:
            return work(device)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            log.warning("The GPU has too little free memory for a part, which runs on the CPU.")
    return work("cpu")


@cache
def _turn_off_triton() -> None:
    """Keep torch to its built-in kernels, so that a GPU needs no C compiler.

    On a GPU, torch 2.13 gives a batched matrix product whose inner size is 1 to Triton, which
    compiles C when it first runs. The gradient of a network's output layer is such a product.
    TORCH_DISABLE_NATIVE_JIT would do the same, but only if it is set before torch is imported.
    """
    import torch

    if native := getattr(torch.backends, "python_native", None):  # torch 2.11 uses no Triton
        native.triton.enabled = False


def _driver_has_a_card() -> bool:
    """Ask the driver itself, in a millisecond where there is none. torch takes seconds to load."""
    try:
        starts = ctypes.CDLL(CUDA_DRIVER).cuInit(0) == 0  # it fails if no card is visible
    except (OSError, AttributeError):
        starts = False
    return starts or ROCM_DRIVER.exists()


@cache
def _has_usable_gpu() -> bool:
    if "torch" not in sys.modules and not _driver_has_a_card():
        return False
    import torch

    if fault := torch.cuda.is_available() and _fault_of("cuda"):
        log.warning("%s The CPU is used instead.", fault)
    return torch.cuda.is_available() and not fault


def _fault_of(name: str) -> str | None:
    """A card that this build of torch has no kernels for counts as available, until one is run.

    A fault is looked for again each time, since a card that is full may be freed.
    """
    import torch

    if name in _working:
        return None
    try:
        (torch.ones(2, 2, device=name) @ torch.ones(2, 2, device=name)).sum().item()
    except RuntimeError as error:
        if is_out_of_memory(error):
            return f"The GPU {name!r} has no free memory. Stop what else is using it."
        return (
            f"torch cannot compute on {name!r}: {str(error).splitlines()[0].rstrip('.')}. Install "
            "a build of torch that supports the card and its driver."
        )
    _working.add(name)
    return None
