"""The null model's kernels, against plain linear algebra."""

import numpy as np
import pytest

from gccore.inference import kernels


@pytest.mark.parametrize(("count", "seen"), [(1, 0), (3, 2), (16, 7)])
def test_a_term_s_gain_is_that_of_least_squares(count, seen):
    rng = np.random.default_rng(count)
    directions = np.linalg.qr(rng.normal(size=(101, 9)))[0].T.copy()
    columns, present = rng.normal(size=(count + 1, 101)), rng.normal(size=101)
    columns[-1] = 2 * columns[0] + directions[4]  # adds nothing
    residual = present - directions @ present @ directions
    along = columns @ directions.T * (np.arange(9) < seen)
    gram = columns @ columns.T - along @ along.T
    kernels.compare(columns, directions, np.ones(9), along, gram, seen)
    explained, rank = kernels.gain(columns, gram, residual, 1e-7)
    left = np.linalg.lstsq(np.vstack([directions, columns[:-1]]).T, present)[1][0]
    assert along == pytest.approx(columns @ directions.T)
    assert (explained, rank) == (pytest.approx(residual @ residual - left), count)


def test_directions_that_join_and_leave_change_nothing():
    rng = np.random.default_rng(0)
    directions = np.linalg.qr(rng.normal(size=(50, 3)))[0].T.copy()
    lines, present = rng.normal(size=(5, 50)), rng.normal(size=50)
    before = [present, np.zeros(50), np.square(lines).sum(axis=1), lines @ present]
    state = [each.copy() for each in before]
    kernels.absorb(directions, 1, present, lines, *state)
    assert directions @ state[0] == pytest.approx(0)
    assert state[3] == pytest.approx(lines @ state[0])
    kernels.absorb(directions, -1, present, lines, *state)
    assert np.concatenate(state) == pytest.approx(np.concatenate(before))


def test_curve_gains_follow_rows_with_gaps():
    rng = np.random.default_rng(0)
    curves, residual = rng.normal(size=(2, 5, 60)), rng.normal(size=30)
    places = np.r_[3:20, 40:53] - np.arange(1, 4)[:, None]
    pulls = np.square(curves[:, :, places] @ residual)
    found = kernels.curve_gains(curves.astype("f4"), 2, places, residual.astype("f4"))
    assert found == pytest.approx(np.array([pulls[:, :2].sum(1), pulls[:, 2:].sum(1)]), rel=1e-4)
