"""What guards a GPU, as far as a machine without one can show it."""

import gc
import os
import subprocess
import sys
import warnings
import weakref
from concurrent.futures import CancelledError
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import gccore
from gccore import InputError, analysis
from gccore.runtime import devices
from gccore.runtime.parallel import map_on_cores


@pytest.mark.skipif(devices.ROCM_DRIVER.exists(), reason="only torch can tell of AMD's cards")
def test_finding_that_there_is_no_gpu_loads_no_torch():
    code = (
        "import sys; from gccore.runtime.devices import find_device;"
        "print(find_device(), 'torch' in sys.modules)"
    )
    no_card = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    assert subprocess.check_output([sys.executable, "-c", code], env=no_card) == b"cpu False\n"


@pytest.mark.parametrize(("status", "has_card"), [(0, True), (100, False)])  # 100: no device
def test_a_driver_has_a_card_if_it_starts(monkeypatch, tmp_path, status, has_card):
    driver = SimpleNamespace(cuInit=lambda flags: status)
    monkeypatch.setattr(devices, "ctypes", SimpleNamespace(CDLL=lambda name: driver))
    monkeypatch.setattr(devices, "ROCM_DRIVER", tmp_path / "absent")
    assert devices._driver_has_a_card() == has_card


@pytest.fixture
def card_without_kernels(monkeypatch):
    def ones(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nmore advice")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", ones)
    monkeypatch.setattr(devices, "_working", set())
    monkeypatch.setattr(devices, "_has_usable_gpu", devices._has_usable_gpu.__wrapped__)


def test_a_card_that_cannot_compute_is_passed_over_unless_asked_for(card_without_kernels, caplog):
    assert devices.find_device() == "cpu" and "no kernel image" in caplog.text
    with pytest.raises(InputError, match="no kernel image is available"):
        devices.find_device("cuda:0")


@pytest.fixture
def card_with_triton(monkeypatch):
    """As a CUDA build is once it is imported. Gives whether bmm on a GPU would go to Triton."""
    outer_product = pytest.importorskip("torch._native.ops.bmm_outer_product")
    from torch._native import registry, triton_utils

    monkeypatch.setattr(triton_utils, "_check_runtime_available", lambda: (True, None))
    monkeypatch.setattr(triton_utils, "_version_is_sufficient", lambda: True)
    outer_product.register_to_dispatch()
    with warnings.catch_warnings(action="ignore"):  # of a kernel that an earlier test registered
        torch.backends.python_native.triton.enabled = True
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: "A card")
    monkeypatch.setattr(devices, "_fault_of", lambda name: None)
    for name, function in [*vars(devices).items()]:  # without what they have cached
        monkeypatch.setattr(devices, name, getattr(function, "__wrapped__", function))
    return lambda: registry.__file__ in torch._C._dispatch_dump("aten::bmm")


@pytest.mark.parametrize("name", [None, "cuda:0"])
def test_a_worker_that_takes_a_gpu_needs_no_compiler(card_with_triton, name):
    assert analysis.find_device("cpu") and card_with_triton()
    assert analysis.find_device(name)[0].startswith("cuda") and not card_with_triton()


def test_a_fit_on_a_gpu_needs_no_compiler_though_torch_was_imported_first(card_with_triton):
    assert card_with_triton()
    with pytest.raises(InputError, match="sample"):  # it has taken its device, and goes no further
        gccore.fit(np.eye(2), model="cmlp", device="cuda")
    assert not card_with_triton()


def test_cancelled_work_lets_go_of_its_tensors_without_the_collector():
    held = []

    def work(item, progress):
        tensor = torch.zeros(1)
        held.append(weakref.ref(tensor))
        raise CancelledError

    gc.disable()
    try:
        with suppress(CancelledError):
            map_on_cores(lambda *_: map_on_cores(work, range(2)), range(2))
        assert held and not any(each() is not None for each in held)
    finally:
        gc.enable()


def test_a_full_card_is_not_called_a_wrong_build(card_without_kernels, monkeypatch):
    def ones(*_, **__):
        raise RuntimeError("CUDA error: out of memory")

    monkeypatch.setattr(torch, "ones", ones)
    with pytest.raises(InputError, match="has no free memory"):
        devices.find_device("cuda:0")
