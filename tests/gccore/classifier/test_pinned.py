"""The classifier's outputs on a few small inputs, which must not move while its weights stay.

After a new training, `python -m tests.gccore.classifier.test_pinned` stores them again.
"""

from pathlib import Path

import numpy as np
import pytest

from gccore import Series
from gccore.classifier.evidence.gathering import gather
from gccore.classifier.judgement import judge
from gccore.classifier.recording import USUAL_HORIZON, Recording
from gccore.data.lagged import Standardised

PINNED = Path(__file__).with_name("pinned.npz")
# For each input, the length of its trials and the longest lag at which curves are looked for.
INPUTS = {
    "lorenz96": (250, 3),
    "evoked_trials": (60, 3),
    "late_curve_and_season": (600, 8),
    "mixed_with_holes": (700, 3),
    "wide": (200, 3),
}


def outputs(name, values):
    length, max_lag = INPUTS[name]
    channels = tuple(f"x{at}" for at in range(values.shape[1]))
    series = Series(values.astype(float), channels, tuple(range(0, len(values), length)))
    recording = Recording.of(Standardised(series))
    features = gather([recording], USUAL_HORIZON, max_lag)
    (found,) = judge([recording], USUAL_HORIZON, max_lag)
    return {
        "pairs": features.pairs[0, :6, :6],
        "channels": features.channels[0, :6],
        "probabilities": found.probabilities,
        "link_probabilities": found.link_probabilities,
        "lags": np.where(found.probabilities > 0.5, found.timing.lags, 0),
    }


@pytest.mark.parametrize("name", INPUTS)
def test_the_features_and_probabilities_are_those_that_were_pinned(name):
    with np.load(PINNED) as pinned:
        for key, values in outputs(name, pinned[name]).items():
            # The features are in half precision, whose step is 0.008 at their largest.
            np.testing.assert_allclose(values, pinned[f"{name}/{key}"], atol=0.01, err_msg=key)


def pin(inputs):
    found = {
        f"{name}/{key}": array.astype(np.float16)
        for name, values in inputs.items()
        for key, array in outputs(name, values).items()
    }
    np.savez_compressed(PINNED, **inputs, **found)


if __name__ == "__main__":
    with np.load(PINNED) as stored:
        before = {name: stored[name] for name in INPUTS}
    pin(before)
