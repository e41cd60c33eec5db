"""The trained weights, as plain arrays: nothing in their file is unpickled."""

from functools import cache
from pathlib import Path

import numpy as np
import torch

from gccore.classifier.network import Classifier

SHIPPED = Path(__file__).with_name("weights.npz")


def save(network: Classifier, path: Path) -> None:
    arrays = {name: values.half().numpy() for name, values in network.state_dict().items()}
    np.savez_compressed(path, allow_pickle=False, **arrays)


@cache
def load(path: Path = SHIPPED, device: str = "cpu") -> Classifier:
    with np.load(path) as saved:
        state = {
            name: torch.tensor(values, device=device).float() for name, values in saved.items()
        }
    with torch.device("meta"):  # so that no random numbers are drawn
        network = Classifier(
            state["pairs.weight"].shape[1] // 2, state["channels.0.weight"].shape[1]
        )
    network.load_state_dict(state, assign=True)
    return network.requires_grad_(False).eval()
