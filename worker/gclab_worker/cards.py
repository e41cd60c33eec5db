"""Taking a GPU for a fit process: one that no other worker has, and on which fits really run."""

import fcntl
import logging
from pathlib import Path
from typing import IO, Any

import numpy as np

import gccore
from gccore.analysis import find_device
from gccore.base import GclabError

# Each kind of work has its own kernels and libraries, so one that runs says little of the next.
TRAINED: tuple[dict[str, Any], ...] = (
    {"model": "sparse"},
    {"model": "cmlp_s"},
    {"model": "clstm_s"},
    {"model": "lekvar"},
    {"model": "redcliff", "n_states": 2},
)
EPOCHS = 3  # a step is replayed from its second call on
SAMPLES, CHANNELS = 40_000, 8  # a default fit of fewer values would stay on the CPU
TRAINED_SAMPLES, TRAINED_CHANNELS = 300, 3

log = logging.getLogger(__name__)
_held: list[IO[str]] = []  # a lock lasts as long as its file is open


def take_device(asked: str | None, locks: Path | None) -> tuple[str, str]:
    """Its name and its description. With none asked for, a GPU that fails gives way to the CPU."""
    device, description = find_device(asked)
    if device == "cpu":
        return device, description
    try:
        device, description = find_device(_reserved(device, locks) if locks else device)
        try_each_kind(device)
    except GclabError as error:
        if asked:
            raise
        log.warning("%s The CPU is used instead.", error)
        return find_device("cpu")
    return device, description


def try_each_kind(device: str) -> None:
    values = np.random.default_rng(0).normal(size=(SAMPLES, CHANNELS))
    values[1:, 1] += values[:-1, 0]
    few = values[:TRAINED_SAMPLES, :TRAINED_CHANNELS]
    fits: list[tuple[Any, dict[str, Any]]] = [(few, it | {"epochs": EPOCHS}) for it in TRAINED]
    for data, settings in [(values, {"model": "auto"}), *fits]:
        try:
            gccore.fit(data, max_lag=2, device=device, **settings)
        except Exception as error:
            cause = str(error).partition("\n")[0].rstrip(".")[:300]
            raise GclabError(
                f"A tiny fit of {settings['model']} fails on {device}: {cause}."
            ) from error


def _reserved(device: str, locks: Path) -> str:
    """Plain "cuda" is the first card that has no worker yet, or else the first card.

    Containers number the same cards differently, so each lock goes by its card's own id.
    """
    import torch

    cards = [f"cuda:{at}" for at in range(torch.cuda.device_count())]
    cards = cards if device == "cuda" else [device]
    locks.mkdir(parents=True, exist_ok=True)
    for card in cards:
        file = (locks / str(torch.cuda.get_device_properties(card).uuid)).open("a")
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
        else:
            _held.append(file)
            return card
    return cards[0]
