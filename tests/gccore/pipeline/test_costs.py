"""What an estimate must get right on any machine. benchmarks/admission.py checks its figures."""

import tracemalloc
from dataclasses import asdict, replace

import numpy as np
import pytest

import gccore
from gccore import InputError, Settings
from gccore.analysis import MODELS, Machine, check, count_cores, outline_from_json
from gccore.data.outline import Outline
from gccore.pipeline.estimates import PROCESS_BYTES

GIB = 2**30


def outline(samples, channels):
    names = [f"x{at}" for at in range(channels)]
    return Outline(names, names, [(samples, 1)], 1, samples, samples=samples)


def cost(samples, channels, **settings):
    return check(Settings.parse(settings), outline(samples, channels), None)


@pytest.mark.parametrize("name", [name for name in MODELS if "epochs" in MODELS[name].settings])
def test_an_estimate_grows_with_the_work(name):
    usual = cost(5000, 10, model=name, epochs=50)
    assert cost(5000, 10, model=name, epochs=5000).seconds > 2 * usual.seconds
    assert cost(500_000, 10, model=name, epochs=50).least_bytes > usual.least_bytes


@pytest.mark.parametrize(
    ("shape", "settings", "advice"),
    [
        (
            (100_000, 4),
            {"model": "clstm", "max_lag": 200, "hidden_units": 256, "batch_size": 65_536},
            "memory.*batch_size",
        ),
        (
            (50_000, 20),
            {"model": "cmlp", "hidden_units": 256, "layers": 8, "epochs": 10_000},
            "time_limit.*epochs",
        ),
        (
            (100_000, 30),
            {"window": 5000, "step": 10, "model": "sparse", "restarts": 100},
            "Raise step",
        ),
        ((4_000_000, 100), {}, "Keep fewer channels"),
    ],
)
def test_a_refusal_names_what_costs_the_most(shape, settings, advice):
    with pytest.raises(InputError, match=advice):
        cost(*shape, **settings).require(Machine(6 * GIB, 2), 86_400)


def test_small_default_fits_take_one_core_since_threads_would_slow_them():
    shapes = [(1000, 10, {}), (50_000, 10, {"window": 500}), (50_000, 10, {})]
    shapes.append((1000, 10, {"model": "sparse"}))
    found = [cost(*shape, **settings).cores_on(Machine(9 * GIB, 4)) for *shape, settings in shapes]
    assert found == [1, 1, 4, 4]


def test_a_large_fit_gets_only_the_cores_that_memory_allows():
    large = cost(100_000, 64)
    large.require(Machine(5 * GIB, 2), 86_400)
    assert 1 <= large.cores_on(machine := Machine(5 * GIB, 64)) < 64
    assert large.bytes_on(machine) <= machine.memory_bytes


def test_a_fit_in_python_is_refused_before_it_runs_out_of_memory(driven, monkeypatch):
    monkeypatch.setattr("gccore.analysis.memory_limit", lambda: GIB // 2)
    with pytest.raises(InputError, match="GiB of memory"):
        gccore.fit(driven, model="clstm", max_lag=200, hidden_units=256)


def test_a_range_of_time_lowers_the_estimate():
    whole = replace(outline(50_000, 12), span=(0, 49_999))
    usual = check(Settings(), whole, None)
    assert check(Settings(stop_time=1000), whole, None).seconds < usual.seconds / 2


@pytest.mark.parametrize("shape", [(100_000, 64), (1000, 500), (1000, 2000), (2_000_000, 2)])
def test_a_worker_of_6_gib_takes_a_large_default_fit(shape):
    cost(*shape).require(Machine(5 * GIB, 2), 86_400)


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ((100_000, 4), {}),
        ((2000, 20), {"max_lag": 30}),
        ((1000, 40), {"spectrum": True}),
        ((5000, 8), {"call_by": "test"}),
    ],
)
def test_a_fit_takes_no_more_memory_than_was_estimated(shape, settings):
    values = np.random.default_rng(0).normal(size=shape)
    gccore.fit(values[:300, :4], **settings)  # what it loads is counted in PROCESS_BYTES
    tracemalloc.start()
    try:
        gccore.fit(values, **settings)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    estimate = cost(*shape, **settings)
    assert peak < estimate.bytes_on(Machine(64 * GIB, count_cores())) - PROCESS_BYTES


def test_an_outline_that_was_stored_with_its_crowding_still_loads():
    plain = outline(500, 3)
    assert outline_from_json(asdict(plain) | {"crowding": 1.5}) == plain
