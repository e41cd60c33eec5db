import numpy as np
import pandas as pd
import pytest

import gccore
from gccore import InputError

TRIALS = np.random.default_rng(0).normal(size=(4, 10, 3))


def test_npy_is_trials_by_time_by_channels(tmp_path):
    np.save(tmp_path / "a.npy", TRIALS)
    series = gccore.read(tmp_path / "a.npy")
    assert series.trial_starts == (0, 10, 20, 30)
    np.testing.assert_array_equal(series.values[10:20], TRIALS[1])


@pytest.mark.parametrize("one_hot", [False, True])
def test_npz_has_labels_and_its_other_arrays_are_ignored(tmp_path, one_hot):
    labels = np.arange(40).reshape(4, 10) % 3
    saved = np.eye(3)[labels] if one_hot else labels
    np.savez(tmp_path / "a.npz", X=TRIALS, labels=saved, other=np.array([{}]))
    assert gccore.read(tmp_path / "a.npz").labels.tolist() == [*map(str, labels.ravel())]


def test_a_list_is_trials_matched_by_name():
    first = pd.DataFrame(TRIALS[0], columns=[*"abc"])
    series = gccore.read([first, first[[*"cab"]][:7]])
    assert series.trial_starts == (0, 10)
    np.testing.assert_array_equal(series.values[10:], TRIALS[0, :7])
    with pytest.raises(InputError, match="different channels: 'c'"):
        gccore.read([first, first[[*"ab"]]])


def test_rows_dropped_from_a_frame_leave_a_gap():
    assert gccore.read(pd.DataFrame(TRIALS.reshape(40, 3)).drop([5, 6])).gaps == (5,)


def test_a_lying_header_is_refused_before_allocating(tmp_path):
    for shape, cause in [((10**9, 10**3), "limit"), ((10**6, 10), "cut short")]:
        with (tmp_path / "a.npy").open("wb") as file:
            header = {"descr": "<f8", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
        with pytest.raises(InputError, match=cause):
            gccore.read(tmp_path / "a.npy")


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([[{}, {}]]), "pickled"),
        (np.ones(5), "shape"),
        (TRIALS * 1j, "real numbers"),
        (np.array([["a", "b"]]), "real numbers"),
    ],
)
def test_unusable_arrays(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=cause):
        gccore.read(tmp_path / "a.npy")


@pytest.mark.parametrize("data", [TRIALS, list(TRIALS)])
def test_labels_beside_an_array_or_a_list(data):
    assert gccore.read(data, labels=[*"uvvu"]).labels.tolist() == np.repeat([*"uvvu"], 10).tolist()
