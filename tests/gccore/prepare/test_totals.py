"""A total beside its parts is found, and hides none of their edges."""

import numpy as np
import pytest
from scipy import signal

import gccore
from gccore.data.lagged import Standardised
from gccore.prepare.totals import find_totals


def parts(seed=0, rows=300, channels=4):
    """x0 drives x1."""
    noise = np.random.default_rng(seed).normal(size=(rows, channels))
    noise[1:, 1] += 0.6 * noise[:-1, 0]
    return 100 + 5 * signal.lfilter([1], [1, -0.5], noise, axis=0)


def with_sums(values, *weights):
    return np.column_stack([values, *(values @ np.array(it, float) for it in weights)])


def totals_of(values):
    return find_totals(Standardised(gccore.read(values)))


def with_slips(values):
    values[[40, 170, 250], -1] += [9, -100, 30]
    return values


FIRST_THREE = {"x4": ("x0", "x1", "x2")}
TOTALS = {
    "exact": (lambda it: with_sums(it, [1, 1, 1, 0]), FIRST_THREE),
    "rounded": (lambda it: with_sums(it, [1, 1, 1, 0]).round(), FIRST_THREE),
    "three wrong rows": (lambda it: with_slips(with_sums(it, [1, 1, 1, 0]).round(1)), FIRST_THREE),
    "weighted": (lambda it: (with_sums(it, [0.2, 0.5, 0.3, 0]) + 7).round(2), FIRST_THREE),
    "one is subtracted": (lambda it: with_sums(it, [1, 1, -1, 0]).round(1), FIRST_THREE),
    "trending": (lambda it: with_sums(it.cumsum(axis=0), [1, 1, 1, 0]).round(1), FIRST_THREE),
    "short": (lambda it: with_sums(it[:40], [1, 1, 1, 0]).round(1), FIRST_THREE),
    "a small part": (lambda it: with_sums(it * [1, 0.1, 1, 1], [1, 1, 0, 0]), {"x4": ("x0", "x1")}),
    "subtotals": (
        lambda it: with_sums(it, [1, 1, 0, 0], [0, 0, 1, 1], [1, 1, 1, 1]).round(1),
        {"x4": ("x0", "x1"), "x5": ("x2", "x3"), "x6": ("x0", "x1", "x2", "x3")},
    ),
}


def smooth(values):
    time = np.linspace(0, 1, len(values))[:, None]
    return (100 * np.exp(time * [1, 1.2, 1.4, 1.6]) + values / 500).round(1)


def without_a_component(values):
    wide = np.hstack([values, values[::-1], np.roll(values, 99, axis=0)])
    pattern = np.cos(np.arange(12))
    return wide - np.outer(wide @ pattern, pattern) / (pattern @ pattern)


NO_TOTALS = {
    "shares": lambda it: (it / it.sum(axis=1, keepdims=True)).round(4),
    "three shares": lambda it: it[:, :3] / it[:, :3].sum(axis=1, keepdims=True),
    "average reference": lambda it: 1e-6 * (it - it.mean(axis=1, keepdims=True)),
    "a removed component": without_a_component,
    "smooth": smooth,
    "nearly a sum": lambda it: (it @ [[1, 0, 1], [0, 1, 1], [0, 0, 0.1], [0, 0, 0]]).round(2),
}


@pytest.mark.parametrize("kind", TOTALS)
def test_a_total_is_found_with_its_parts(kind):
    make, expected = TOTALS[kind]
    assert [totals_of(make(parts(seed))) for seed in range(20)] == [expected] * 20


@pytest.mark.parametrize("kind", NO_TOTALS)
def test_other_dependence_has_no_total(kind):
    assert not any(totals_of(NO_TOTALS[kind](parts(seed))) for seed in range(20))


@pytest.mark.parametrize("settings", [{}, {"call_by": "test"}, {"model": "var"}], ids=str)
@pytest.mark.parametrize("decimals", [1, 12])
def test_the_edges_among_the_parts_survive(settings, decimals):
    values = with_sums(parts(), [1, 1, 1, 0]).round(decimals)[:, [4, 0, 1, 2, 3]]
    result = gccore.fit(values, **settings)
    without = gccore.fit(values[:, 1:], **settings)
    assert result.graph.adjacency()[2, 1] and len(result.edges) == len(without.edges)
    assert result.p_values[2, 1] < 1e-6 and result.strengths[2, 1] > 0.1
    assert np.isnan(result.p_values[0]).all() and np.isnan(result.p_values[:, 0]).all()
    assert result.notes[0].startswith("'x0' is the total of 'x1', 'x2', 'x3'")
    assert "linear functions" not in " ".join(result.notes)


def test_they_survive_in_conditions_and_in_a_population():
    each = [with_sums(parts(seed), [1, 1, 1, 0]).round(1) for seed in range(6)]
    by_label = gccore.fit(np.vstack(each), labels=np.arange(1800) // 150 % 2, by_label=True)
    for result in (by_label, gccore.fit(each, subjects=[*"abcdef"])):
        assert result.probabilities[1, 0] > 0.9 and np.isnan(result.probabilities[4]).all()


@pytest.mark.parametrize("decimals", [1, 12])
def test_three_shares_are_named_as_such_and_not_as_too_few_rows(decimals):
    values = parts(channels=3)
    notes = " ".join(gccore.fit((100 * values / values.sum(axis=1)[:, None]).round(decimals)).notes)
    assert "sum to a constant" in notes and "too few" not in notes


@pytest.mark.filterwarnings("error")
def test_a_channel_that_moves_only_in_its_first_rows_overflows_nothing():
    values = np.random.default_rng(0).normal(size=(100, 4))
    values[2:, 0] = 0
    assert "total" not in " ".join(gccore.fit(values).notes)
