from contextlib import suppress

import numpy as np
import pytest
import torch

import gccore
from gccore.evaluation import simulate
from gccore.models.catalog import MODELS, resolve
from gccore.models.redcliff import factors
from gccore.models.training.parts import Search
from gccore.networks import engine, training
from gccore.networks.checkpoint import Checkpoint
from gccore.networks.sizing import Sizing
from gccore.runtime import devices, gpu, slices
from tests.gccore.models.quick import quick
from tests.gccore.runtime.test_meta_device import parts_of

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
TOLERANCE = 0.02  # of the largest score


def on_both(data, **settings):
    cpu, cuda = (gccore.fit(data, device=device, **settings) for device in ("cpu", "cuda"))
    assert torch.cuda.get_device_name() in cuda.provenance["device"]
    np.testing.assert_allclose(cuda.scores, cpu.scores, atol=TOLERANCE * cpu.scores.max())
    return cpu, cuda


@needs_gpu
@pytest.mark.parametrize("model", MODELS)
def test_a_gpu_agrees_with_the_cpu(driven, model):
    cpu, cuda = on_both(driven, **quick(model, epochs=20))
    np.testing.assert_allclose(cuda.p_values, cpu.p_values, rtol=1e-6)


@needs_gpu
@pytest.mark.parametrize(
    "settings",
    [
        {"model": "sparse", "max_lag": 2},  # so many channels are screened
        {"model": "var", "max_lag": 20},  # too wide for a Gram matrix
        {"model": "cmlp_s", "optimiser": "proximal", "covariates": ["x0"], "forbid": ["x1->x2"]},
        {"model": "var", "window": 200, "max_lag": 1},
    ],
    ids=str,
)
def test_it_does_on_the_other_paths(settings):
    on_both(simulate.var(600, channels=30)[0], epochs=10, **settings)


@needs_gpu
def test_it_does_where_the_classifier_and_the_spectra_use_it(monkeypatch):
    monkeypatch.setattr(devices, "LEAST_VALUES", 0)
    cpu, cuda = on_both(simulate.lorenz96(600, channels=30)[0], spectrum=True)
    np.testing.assert_allclose(cuda.probabilities, cpu.probabilities, atol=TOLERANCE)
    np.testing.assert_allclose(cuda.strengths, cpu.strengths, atol=1e-6)


@needs_gpu
def test_it_does_for_a_batch_of_windows():
    series = simulate.var(200 * 60, channels=10)[0]
    torch.cuda.reset_peak_memory_stats()
    held = torch.cuda.memory_allocated()
    cpu, cuda = (it.graph.windows for it in on_both(series, window=200))
    assert torch.cuda.max_memory_allocated() > held + series.values.nbytes
    for ours, theirs in zip(cuda, cpu, strict=True):
        found, wanted = (it.measures["probabilities"] for it in (ours, theirs))
        assert np.nanmean(np.abs(found - wanted)) < TOLERANCE


@needs_gpu
@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
@pytest.mark.parametrize("model", ["sparse", "lekvar", "cmlpwf", "clstm"])
def test_steps_are_replayed_and_never_wait_for_the_gpu(driven, model, monkeypatch):
    train, loss, counts = training.train, engine.Ensemble.loss, []

    def strictly(*arguments):
        def progress(done):  # from the second step to the last
            torch.cuda.set_sync_debug_mode("error" if done < 1 else "default")

        counts.append(0)
        try:
            train(*arguments[:-1], progress)
        finally:
            torch.cuda.set_sync_debug_mode("default")

    def counted(*arguments):
        counts[-1] += 1
        return loss(*arguments)

    monkeypatch.setattr(training, "train", strictly)
    monkeypatch.setattr(engine.Ensemble, "loss", counted)
    gccore.fit(driven, model=model, epochs=50, device="cuda")
    assert 0 < max(counts) <= 8  # twice for each size of batch and shape of penalty


@needs_gpu
def test_a_gpu_that_runs_out_of_memory_goes_on_in_smaller_blocks(monkeypatch):
    series, settings = simulate.var(1500, channels=20)[0], {"model": "clstm", "preset": "paper"}
    whole = gccore.fit(series, epochs=3, device="cuda", **settings)
    torch.cuda.empty_cache()
    refusals = torch.cuda.memory_stats()["num_ooms"]
    room = torch.cuda.memory_reserved() + 400e6
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.mem_get_info()[1])
    try:
        cramped = gccore.fit(series, epochs=3, device="cuda", **settings)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > refusals
    np.testing.assert_allclose(cramped.scores, whole.scores, atol=TOLERANCE * whole.scores.max())


def fits_only(most, tried):
    def work(block):
        tried.append(block)
        if block[1] - block[0] > most:
            raise torch.OutOfMemoryError
        return block

    return work


def test_running_out_of_memory_halves_the_block_and_leaves_no_member_out():
    tried = []
    assert gpu.halving(fits_only(30, tried), 10, 80, 1000) == [
        (10, 27),
        (27, 44),
        (44, 61),
        (61, 78),
        (78, 80),
    ]
    assert tried[:3] == [(10, 80), (10, 45), (10, 27)]


@pytest.mark.parametrize("least", [1, 8])
def test_a_block_that_cannot_be_halved_fails_with_the_way_out(least):
    with pytest.raises(gccore.FitError, match="Lower batch_size"):
        gpu.halving(fits_only(least - 1, []), 0, 16, 16, least)


def test_a_block_follows_the_free_memory_and_the_network(driven):
    outline = gccore.read(driven).outline()
    small, large = (
        Sizing(resolve(gccore.Settings(model=model), outline), 400).member_bytes()
        for model in ("cmlp_s", "clstm")
    )
    assert gpu.block_size(1000 * small, small) == 500
    assert 1 < gpu.block_size(1000 * small, large) < 100
    assert gpu.block_size(0, small) == 1


def test_a_job_for_a_gpu_has_larger_parts():
    series = simulate.var(1500, channels=20)[0]
    counts = [
        sum(
            isinstance(part, Search)
            for part in gccore.plan(
                series, gccore.Settings(model="clstm", preset="paper", device=device)
            )
        )
        for device in ("cpu", "cuda")
    ]
    assert counts[0] > counts[1] == 1


@pytest.mark.parametrize("device", ["cuda:99", "tpu"])
def test_a_device_that_is_not_there_is_an_error(driven, device):
    with pytest.raises(gccore.InputError, match=f"no device '{device}'"):
        gccore.fit(driven, device=device)


def test_a_block_that_runs_out_of_memory_once_resumed_stays_halved():
    saved, tried = {}, []

    def train(block):
        tried.append(block)
        checkpoint = Checkpoint([count := np.zeros(1)])
        if checkpoint.first == 2 and block == (0, 8):
            raise RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate`")
        for step in range(checkpoint.first, 4):
            checkpoint.before(step)
            count += 1
        return int(count[0])

    def work(block):
        return slices.once(str(block), int, lambda: train(block))

    found = None
    while found is None:
        with suppress(slices.Paused), slices.slice_of(0, saved):
            found = gpu.halving(work, 0, 8, 8)
    assert found == [4, 4] and tried.count((0, 8)) == 3


def test_redcliff_goes_on_on_the_cpu_when_the_card_is_full(driven, monkeypatch):
    def train(*given, plain=factors.train):
        if given[4] != "cpu":
            raise RuntimeError("cuFFT error: CUFFT_ALLOC_FAILED")
        return plain(*given)

    settings = {"model": "redcliff", "n_states": 2, "max_lag": 2, "epochs": 1}
    work = parts_of(driven, "TrainFactors", **settings)
    monkeypatch.setattr(factors, "train", train)
    monkeypatch.setattr(devices, "find_device", str)
    np.testing.assert_array_equal(work("meta").scores, work("cpu").scores)


def test_any_other_error_of_a_device_is_not_taken_for_a_lack_of_memory():
    def work(_):
        raise RuntimeError("CUDA error: an illegal memory access was encountered")

    for run in (lambda: gpu.halving(work, 0, 8, 8), lambda: devices.where_it_fits(work, "cuda")):
        with pytest.raises(RuntimeError, match="illegal"):
            run()
