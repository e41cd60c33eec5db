"""What guards a GPU, as far as a machine without one can show it."""

import gc
import weakref
from concurrent.futures import CancelledError
from contextlib import suppress

import pytest
import torch

from gccore import InputError
from gccore.runtime import devices
from gccore.runtime.parallel import map_on_cores


@pytest.fixture
def card_without_kernels(monkeypatch):
    def ones(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nmore advice")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", ones)
    for name in ("_fault_of", "_has_usable_gpu"):  # without what they have cached
        monkeypatch.setattr(devices, name, getattr(devices, name).__wrapped__)


def test_a_card_that_cannot_compute_is_passed_over_unless_asked_for(card_without_kernels, caplog):
    assert devices.find_device() == "cpu" and "no kernel image" in caplog.text
    with pytest.raises(InputError, match="no kernel image is available"):
        devices.find_device("cuda:0")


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
