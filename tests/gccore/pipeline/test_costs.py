"""What an estimate must get right on any machine. benchmarks/admission.py checks its figures."""

from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest

import gccore
from gccore import InputError, Settings
from gccore.analysis import MODELS, Machine, check
from gccore.data.series import Outline
from gccore.models.catalog import resolve
from gccore.networks.recipe import Layout
from gccore.pipeline import estimates
from gccore.readers import with_crowding

GIB = 2**30


def outline(samples, channels):
    names = [f"x{at}" for at in range(channels)]
    return Outline(names, names, [(samples, 1)], 1, samples, samples=samples)


def cost(samples, channels, **settings):
    return check(Settings.parse(settings), outline(samples, channels), None)


@pytest.mark.parametrize("name", MODELS)
def test_an_estimate_knows_its_network_and_grows_with_the_work(name):
    recipe = resolve(Settings(model=name), outline(500, 5))
    network = recipe.build_network(recipe)
    assert MODELS[name].layout == tuple(getattr(network, flag) for flag in Layout._fields)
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
            (5000, 20),
            {"model": "cmlp", "hidden_units": 256, "layers": 8, "epochs": 10_000},
            "time_limit.*epochs",
        ),
        ((100_000, 30), {"window": 5000, "step": 10, "restarts": 30}, "Raise step"),
        ((4_000_000, 100), {}, "Keep fewer channels"),
    ],
)
def test_a_refusal_names_what_costs_the_most(shape, settings, advice):
    with pytest.raises(InputError, match=advice):
        cost(*shape, **settings).require(Machine(6 * GIB, 2), 86_400)


def test_a_large_fit_gets_only_the_cores_that_memory_allows():
    large = cost(100_000, 64)
    large.require(Machine(5 * GIB, 2), 86_400)
    assert 1 <= large.cores_on(machine := Machine(5 * GIB, 64)) < 64
    assert large.bytes_on(machine) <= machine.memory_bytes


def test_a_fit_in_python_is_refused_before_it_runs_out_of_memory(driven, monkeypatch):
    monkeypatch.setattr("gccore.analysis.memory_limit", lambda: GIB // 2)
    with pytest.raises(InputError, match="GiB of memory"):
        gccore.fit(driven, model="clstm", max_lag=200, hidden_units=256)


@pytest.mark.parametrize(
    ("module", "names"),
    [
        ("inference.lag_choice", "MOST_GREEDY_VALUES MOST_BIC_VALUES"),
        ("inference.score_test", "MOST_INPUT_VALUES MOST_NONLINEAR_ROWS SOURCES_AT_ONCE"),
        ("inference.f_test", "MOST_LAGGED_VALUES MOST_COEFFICIENTS"),
        ("inference.least_squares", "MOST_ROOTS"),
        ("inference.difference_test", "MOST_TERM_VALUES MOST_SLOPES"),
        ("inference.repeats", "MOST_BLOCKS"),
        ("inference.steady", "SAMPLES_AT_ONCE"),
        ("inference.spectral.signals", "MOST_SPECTRUM_INPUTS=MOST_INPUTS"),
        ("classifier.judgement", "MOST_VALUES"),
        ("classifier.screening", "MOST_CHANNELS MOST_JUDGED_INPUTS=MOST_INPUTS"),
        ("classifier.evidence.gathering", "MOST_CURVE_ROWS USUAL_HORIZON"),
        ("procedures.auto.regression", "FEATURES_PER_ROW"),
        ("procedures.views", "PILOTS"),
        ("procedures.study.pooling", "POOLED_SAMPLES"),
    ],
)
def test_the_caps_in_the_estimates_are_the_steps_own(module, names):
    for ours, _, theirs in (name.partition("=") for name in names.split()):
        assert getattr(estimates, ours) == getattr(
            import_module(f"gccore.{module}"), theirs or ours
        )


def test_a_range_of_time_lowers_the_estimate_and_crowded_data_raise_it():
    rng, whole = np.random.default_rng(0), replace(outline(50_000, 12), span=(0, 49_999))
    usual = check(Settings(), whole, None)
    assert check(Settings(stop_time=1000), whole, None).seconds < usual.seconds / 2
    values = rng.normal(size=(5000, 12))
    assert with_crowding(gccore.read(values)).crowding < 0.5
    values[1:, 6:] += 0.5 * values[:-1, :6].sum(axis=1, keepdims=True)
    crowded = replace(whole, crowding=with_crowding(gccore.read(values)).crowding)
    assert check(Settings(), crowded, None).seconds > 2 * usual.seconds
