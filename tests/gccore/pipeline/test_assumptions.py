"""What a user may say that they know."""

import numpy as np
import pandas as pd
import pytest

import gccore
from benchmarks import systems
from gccore import report
from gccore.base import InputError
from gccore.report.words.methods import paragraph
from gccore.report.words.prose import command

SEPARATE = {"assume": "separate_sensors"}


def even_loop(names="abc"):
    """Its errors correlate, as those of mixed sensors do, and neither direction is the stronger."""
    values = np.random.default_rng(0).normal(size=(500, 3)) @ (np.eye(3) + 0.5)
    for now in range(1, 500):
        values[now, :2] += 0.25 * values[now - 1, 1::-1]
    return pd.DataFrame(values, columns=[*names])


def test_it_is_taken_in_any_case_and_is_repeated_only_if_given():
    result = gccore.fit(even_loop(), assume="Complete, SEPARATE_SENSORS,complete", window=250)
    assert result.settings["assume"] == ["complete", "separate_sensors"]
    assert """'assume=["complete", "separate_sensors"]'""" in command(result)
    assert "It was assumed that nothing unrecorded" in paragraph(result)
    assert "assume" not in gccore.fit(even_loop()).settings
    with pytest.raises(InputError, match="'separate_sensors' or 'complete'"):
        gccore.fit(even_loop(), assume="linear")


def test_separate_sensors_lifts_the_guard_against_mixing_but_not_a_filters():
    assert gccore.fit(even_loop()).graph.is_guarded
    assert not gccore.fit(even_loop(), **SEPARATE).graph.is_guarded
    filtered = gccore.fit(even_loop(), read={"sampling_rate": 200}, notch=50, **SEPARATE)
    assert filtered.graph.is_guarded


@pytest.mark.parametrize(
    ("names", "is_offered"),
    [("abc", True), (["Fz", "Cz", "Pz"], False), (["EEG 1", "EEG 2", "EEG 3"], False)],
)
def test_it_is_offered_but_never_for_electrodes(names, is_offered):
    values = systems.mixed(np.random.default_rng(0)).values[:, :3]
    result = gccore.fit(pd.DataFrame(values, columns=[*names]))
    said = [*result.notes, (report.on_calling_nothing(result) or [""])[0]]
    assert ("assume=separate_sensors" in " ".join(said)) == is_offered


def test_it_is_refused_for_a_scalp_and_not_for_names_that_only_look_like_one():
    with pytest.raises(InputError, match="never true of electrodes"):
        gccore.fit(even_loop(["F3", "C3", "O1"]), **SEPARATE)
    assert gccore.fit(even_loop(["no2", "o3", "pm10"]), **SEPARATE)
