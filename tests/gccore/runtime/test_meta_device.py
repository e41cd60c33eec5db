"""Every path that a GPU would take, on torch's meta device, whose tensors hold no values.

There, to read a value or to mix in a tensor of the host's is an error. Each path first runs on
"cpu:0", which is torch's CPU by a name that gclab takes for a device. That run is held to the plain
CPU's result, and gives the meta run the values that it asks the host for.
"""

from dataclasses import fields, is_dataclass

import numpy as np
import pytest
import torch

import gccore
from gccore.analysis import Analysis, using_cores
from gccore.classifier import screening
from gccore.evaluation import simulate
from gccore.networks import training
from gccore.runtime import devices, gpu

VALUES = simulate.lorenz96(240, channels=7)[0].values
TRIALS = (VALUES + 9 * np.sin(np.arange(240) % 30)[:, None]).reshape(8, 30, 7)
SHORT = {"epochs": 2, "max_lag": 2, "penalties": [0.01], "batch_size": 100}


@pytest.fixture
def on_devices(monkeypatch):
    """Runs work(device) on "cpu:0" and on "meta", and gives the first's result."""
    monkeypatch.setattr(devices, "LEAST_VALUES", 0)
    monkeypatch.setattr(devices, "find_device", lambda name: name)
    monkeypatch.setattr(gpu, "free_bytes", lambda device: 2**30)
    monkeypatch.setattr(training, "_steps", lambda *given: training.AutogradSteps(*given[:3]))
    fetched = []

    def to_host(tensor):
        if not tensor.is_meta:
            fetched.append(tensor.clone())
            return tensor
        values = fetched.pop(0)
        assert (values.shape, values.dtype) == (tensor.shape, tensor.dtype)
        return values

    def run(work):
        with using_cores(1), monkeypatch.context() as patch:
            patch.setattr(torch.Tensor, "cpu", to_host)
            found = work("cpu:0")
            assert fetched, "nothing ran on the device"
            work("meta")
        assert not fetched
        return found

    return run


def numbers(found):
    if is_dataclass(found):
        found = {field.name: getattr(found, field.name) for field in fields(found)}
    if isinstance(found, dict | list):
        parts = found.values() if isinstance(found, dict) else found
        return np.concatenate([[], *map(numbers, parts)])
    return np.ravel(found) if isinstance(found, np.ndarray) else []


def parts_of(data, kind, **settings):
    """Each run starts anew, so that it finds no moments that an earlier one took."""
    given = gccore.read(data), gccore.Settings.parse(settings)
    analysis, finished = Analysis(*given), []
    while parts := analysis.plan(finished):
        if wanted := [part for part in parts if type(part).__name__ == kind]:
            return lambda device: Analysis(*given).run(wanted[0], device).found
        finished += [(part, analysis.run(part, "cpu")) for part in parts]


@pytest.mark.parametrize(
    ("kind", "data", "settings"),
    [
        ("Classify", VALUES, {"model": "cmlp_s", "covariates": ["x0"]}),
        ("Classify", VALUES, {"model": "cmlp_s", "max_lag": 5}),
        ("Classify", TRIALS, {"model": "cmlp_s"}),
        ("FitViews", VALUES, {"window": 80}),
        ("MeasureEffects", VALUES, {"model": "var", "bands": "slow:0.05-0.2"}),
    ],
)
def test_the_evidence_the_classifier_and_the_spectra(on_devices, kind, data, settings):
    work = parts_of(data, kind, **{"max_lag": 2} | settings)
    np.testing.assert_allclose(numbers(on_devices(work)), numbers(work("cpu")), atol=2e-3)


def test_the_choice_of_lag(on_devices):
    work = parts_of(simulate.var(600, 4, lags=[5])[0], "ChooseLag", model="sparse")
    assert on_devices(work) == work("cpu") == 5


def test_the_classifier_waits_no_more_often_for_more_windows(on_devices, monkeypatch):
    # The strengths of a short window would stay on the CPU.
    monkeypatch.setattr(devices, "LEAST_VALUES", 2000)
    counts, cpu = [], torch.Tensor.cpu

    def counted(tensor):
        counts[-1] += 1
        return cpu(tensor)

    monkeypatch.setattr(torch.Tensor, "cpu", counted)
    for windows in (2, 20):
        work = parts_of(simulate.var(200 * windows, 6)[0], "FitViews", window=200, max_lag=3)
        counts.append(0)
        work("cpu:0")
    assert 0 < counts[1] <= counts[0]


def test_the_screening_of_many_channels(on_devices, monkeypatch):
    monkeypatch.setattr(screening, "MOST_CHANNELS", 6)
    work = parts_of(VALUES, "Classify", model="cmlp_s", max_lag=2)
    np.testing.assert_allclose(numbers(on_devices(work)), numbers(work("cpu")), atol=2e-3)


@pytest.mark.parametrize(
    "settings",
    [
        *({"model": name} for name in ("sparse", "lekvar", "cmlpwf", "clstm")),
        {"model": "var", "optimiser": "proximal", "covariates": ["x0"], "forbid": ["x1->x2"]},
    ],
    ids=str,
)
def test_training(on_devices, settings):
    work = parts_of(VALUES, "Search", **SHORT | settings)
    np.testing.assert_allclose(on_devices(work).scores, work("cpu").scores, atol=1e-4)


def test_training_on_screened_sources(on_devices, monkeypatch):
    monkeypatch.setattr("gccore.models.sparse.model.MOST_SOURCES", 4)
    work = parts_of(VALUES, "Search", model="sparse", **SHORT)
    np.testing.assert_allclose(on_devices(work).scores, work("cpu").scores, atol=1e-4)


def test_redcliff(on_devices, monkeypatch):
    work = parts_of(VALUES, "TrainFactors", model="redcliff", n_states=2, max_lag=2, epochs=1)
    compiled = work("cpu")
    monkeypatch.setattr("gccore.models.redcliff.factors.takes_compiled_steps", lambda rows: False)
    np.testing.assert_allclose(on_devices(work).scores, compiled.scores, atol=1e-4)


def test_a_part_that_finds_no_room_on_the_gpu_runs_on_the_cpu(caplog):
    def work(device):
        if device != "cpu":
            raise torch.OutOfMemoryError
        return device

    assert devices.where_it_pays(work, "cuda", 10**9) == "cpu" and "memory" in caplog.text
    assert devices.where_it_pays(str, "cuda", 10**9) == "cuda"
    assert devices.where_it_pays(str, "cuda", 10) == "cpu"
