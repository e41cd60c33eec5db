"""The null model and its kernels, against plain linear algebra."""

import numpy as np
import pytest

import gccore
from gccore.base.algebra import f_tail, orthonormal, outside
from gccore.data.lagged import Standardised
from gccore.evaluation import simulate
from gccore.granger import kernels
from gccore.granger.greedy import LENIENCE, TargetModel
from gccore.granger.terms import Inputs
from gccore.linear.sample import Sample


def chosen(columns, present, widths, level=0.01, room=99):
    starts, levels = np.cumsum([0, *widths]), np.full(len(widths), np.log(level))
    moments = columns @ columns.T, columns @ present
    found = kernels.choose_terms(
        *moments, starts, levels, present @ present, len(present), room, 9, 0.0, 1e-7
    )
    return [each.tolist() for each in found]


def test_terms_are_chosen_by_what_they_add_to_those_before():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(7, 400))
    columns[1] = columns[0] + 0.3 * columns[1]  # a stand-in for the first
    columns[5] = 2 * columns[3] - columns[4]  # adds nothing to its term
    present = columns[0] + 0.5 * (columns[3] + columns[4]) + rng.normal(size=400)
    picked, terms = chosen(columns, present, [1, 1, 1, 3, 1])
    assert terms == [0, 3, 3] and picked[0] == 0 and set(picked[1:]) < {3, 4, 5}
    assert chosen(columns, present, [1, 1, 1, 3, 1], room=2)[1] == [0]


@pytest.mark.parametrize("width", [1, 4, 16])
def test_a_term_is_taken_at_about_the_f_test_s_level(width):
    rng = np.random.default_rng(width)
    columns = rng.normal(size=(width, 200))
    present = 0.4 * columns[0] + rng.normal(size=200)
    left = np.linalg.lstsq(columns.T, present)[1][0]
    p_value = f_tail(present @ present - left, width, left, 200 - width)
    assert chosen(columns, present, [width], 1.5 * p_value)[1] == [0] * width
    assert chosen(columns, present, [width], p_value / 1.5)[1] == []


def test_orthonormal_variables_and_their_triangle_give_back_the_first_ones():
    variables = np.random.default_rng(0).normal(size=(4, 50))
    variables[2] = variables[0] - variables[1]
    triangle = kernels.orthonormalise(found := variables.copy(), 1e-9)
    assert triangle @ found == pytest.approx(variables)
    assert found @ found.T == pytest.approx(np.diag([1, 1, 0, 1]))


def test_block_moments_are_those_outside_the_last_lag():
    rng = np.random.default_rng(0)
    splines, residual, variance = rng.normal(size=(1, 3, 4, 80)), *rng.uniform(size=(2, 80))

    def expected(variables, given):
        left = outside(variables, orthonormal(given))
        return np.vstack([left @ residual, left * variance @ left.T, left @ left.T])

    lines, curves = kernels.block_moments(splines.copy(), residual, variance)
    assert lines[0] == pytest.approx(expected(splines[0, :2, 0], splines[0, 2, :1]))
    assert curves[0, 1] == pytest.approx(expected(splines[0, 1], splines[0, 2]))


def test_a_model_without_a_source_is_the_regression_on_the_terms_that_it_keeps():
    data = Standardised(simulate.lorenz96(600, channels=8)[0])
    inputs = Inputs(Sample.evenly(data, 3, 600, linear=False), 2)
    model = TargetModel(inputs, 0, own_lags=3)
    model.grow(LENIENCE)
    sample = inputs.sample
    present, *own = sample.nuisance.remove(sample.at(sample.values[0], range(4)))
    assert {"product", "surface"} < {term.kind for term in model.terms}
    for source in sorted(model.sources - {0}):
        null = model.without(source, LENIENCE)
        basis = orthonormal(np.vstack([own, sample.nuisance.remove(inputs.columns(null.terms))]))
        assert source not in null.sources and null.size == len(basis)
        assert null.residual == pytest.approx(outside(present, basis), abs=1e-6)


def test_curve_gains_from_bins_are_near_those_from_rows_even_with_gaps_and_heavy_tails():
    values = np.random.default_rng(0).standard_t(3, size=(900, 3))
    values[1:, 0] += np.abs(values[:-1, 1])
    values[::50] = np.nan
    inputs = Inputs(Sample.evenly(Standardised(gccore.read(values)), 3, 900, linear=False), 2)
    residual = TargetModel(inputs, 0, own_lags=3).residual
    exact = [
        [np.square(inputs.smooth(at, fine)[1:] @ residual).sum() for at in range(inputs.count)]
        for fine in (False, True)
    ]
    found = kernels.curve_gains(inputs._means, 3, inputs._bins, residual.astype("f4"))
    assert found == pytest.approx(np.array(exact), abs=0.01 * np.max(exact))
