"""A GPU worker's faults, with stand-ins for the card."""

from types import SimpleNamespace

import pytest
import torch

import gccore
from gccore.base import GclabError
from gccore.pipeline import one_graph
from gccore.runtime import devices
from gclab_worker import cards
from tests.service import Service, until

# Each Python that the worker starts has a card, which is the CPU, for as long as a file is there.
FAKE_CARD = """
import os
from gccore import analysis
from gccore.base import InputError
from gclab_worker import cards

def take_device(asked, locks):
    if not os.path.exists("card"):
        raise InputError("There is no device 'cuda:0' here.")
    return "cuda:0", "cuda:0 (A card)"

def run_slice(self, part, seconds, before, device, report, plain=analysis.Analysis.run_slice):
    if device != "cpu" and part.can_use_gpu and not os.path.exists("card"):
        raise RuntimeError("CUDA error: unspecified launch failure")
    return plain(self, part, seconds, before, "cpu", report)

cards.take_device, analysis.Analysis.run_slice = take_device, run_slice
"""


@pytest.fixture
def with_a_card(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(FAKE_CARD)
    (tmp_path / "card").touch()
    with Service(tmp_path, "--no-worker", lease_seconds=3) as service:
        worker = service.spawn("worker", threads={"PYTHONPATH": str(tmp_path)})
        service.workers.append(worker)
        assert until(lambda: [*service.client.workers()])[0]["device"] == "cuda:0 (A card)"
        yield service, worker


@pytest.mark.slow
@pytest.mark.parametrize("noticed", ["by a part", "at a restart", "while idle"])
def test_a_worker_whose_card_is_gone_stops_and_fails_no_job(with_a_card, driven, noticed):
    service, worker = with_a_card
    dataset = service.client.upload(driven)["id"]
    (service.folder / "card").unlink()
    if noticed != "by a part":
        service.fit_processes()[0].kill()
    if noticed == "while idle":
        worker.wait(60)
    device = "cpu" if noticed == "at a restart" else None
    job = service.client.submit(dataset, model="cmlp_s", epochs=50, device=device)["id"]
    assert worker.wait(60) != 0 and "has lost its device" in service.log()
    assert not [*service.client.workers()]
    service.add_worker()
    assert service.client.wait(job).scores.argmax() == 1


@pytest.fixture
def two_cards(monkeypatch):
    monkeypatch.setattr(cards, "find_device", lambda name: (name or "cuda", "described"))
    monkeypatch.setattr(cards, "_held", held := [])
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(
        torch.cuda, "get_device_properties", lambda it: SimpleNamespace(uuid=it[-1])
    )
    yield held
    for file in held:
        file.close()


def test_workers_take_a_card_each_while_there_is_one(two_cards, tmp_path, monkeypatch):
    monkeypatch.setattr(gccore, "fit", lambda *_, **__: None)
    taken = [cards.take_device("cuda", tmp_path)[0] for _ in range(3)]
    assert taken == ["cuda:0", "cuda:1", "cuda:0"]
    two_cards[1].close()  # as when its worker ends
    assert cards.take_device(None, tmp_path)[0] == "cuda:1"


def test_a_card_on_which_one_kind_of_fit_fails_is_not_taken(two_cards, monkeypatch, caplog):
    def fit(data, model, **_):
        if model == "clstm_s":
            raise RuntimeError("cuDNN error: CUDNN_STATUS_NOT_SUPPORTED\nmore")

    monkeypatch.setattr(gccore, "fit", fit)
    with pytest.raises(GclabError, match="clstm_s fails on cuda:1: cuDNN error"):
        cards.take_device("cuda:1", None)
    assert cards.take_device(None, None)[0] == "cpu" and "CPU is used instead" in caplog.text


@pytest.mark.slow
def test_the_tiny_fits_run_and_the_default_is_large_enough_for_a_device(monkeypatch):
    asked, plain = [], devices.where_it_fits
    monkeypatch.setattr(devices, "where_it_fits", lambda *it: asked.append(it) or plain(*it))
    cards.try_each_kind("cpu")
    assert (
        asked and max(devices.LEAST_VALUES, one_graph.QUICK_VALUES) < cards.SAMPLES * cards.CHANNELS
    )
