"""Angles are found, or named, and then unwrapped."""

import numpy as np
import pytest
from scipy import signal

import gccore
from gccore.base import InputError
from gccore.data.series import Series
from gccore.pipeline.preparing import Prepared
from gccore.prepare.steps import prepared
from gccore.report.words.methods import paragraph
from gccore.settings.preparation import Preparation
from gccore.settings.settings import Settings

TURN, ROWS = 2 * np.pi, 600


def memory(rng, size, keep):
    return signal.lfilter([size], [1, -keep], rng.normal(size=ROWS))


def after(column, **how):
    values = np.column_stack([column, np.random.default_rng(0).normal(size=len(column))])
    return prepared(Series(values, ("a", "b")), Preparation(**how), [])


# Each gives the true course, its turn, and where its range starts.
ANGLES = {
    "a phase": lambda rng: (memory(rng, 0.2, 1) + 0.7 * np.arange(ROWS), TURN, -np.pi),
    "a quick phase": lambda rng: (memory(rng, 0.3, 1) + 2.9 * np.arange(ROWS), TURN, 0),
    "a wandering heading": lambda rng: (memory(rng, 30, 1), 360, -180),
    "a north wind": lambda rng: (memory(rng, 20, 0.8).round(-1), 360, 0),
    "a gusty north wind": lambda rng: (memory(rng, 40, 0.1).round(), 360, 0),
}


def filling(values):
    return np.interp(values, [values.min(), values.max()], [-3.1, 3.1])


def reflected(rng):
    walk = memory(rng, 20, 1) + 200 * (rng.random(ROWS) < 0.01).cumsum()
    return np.abs(walk % 720 - 360)


OTHERS = {
    "uniform noise": lambda rng: rng.uniform(0, 360, ROWS),
    "normal noise": lambda rng: filling(rng.normal(size=ROWS)),
    "noise that favours its bounds": lambda rng: TURN * rng.beta(0.5, 0.5, ROWS),
    "a walk between walls": reflected,
    "a clipped signal": lambda rng: (180 + memory(rng, 50, 0.9)).clip(0, 360),
    "a counter": lambda rng: np.arange(3 * ROWS) % 360.0,
    "a saw tooth": lambda rng: rng.uniform(0.2, 0.6, ROWS).cumsum() % 6,
    "a sine": lambda rng: np.pi * np.sin(np.arange(ROWS) * rng.uniform(0.1, 1)),
    "rain": lambda rng: (rain := rng.gamma(0.3, size=ROWS)) / rain.max() * rng.uniform(300, 360),
    "a die": lambda rng: rng.integers(0, 7, ROWS // 4).repeat(4) * 1.0,
}


@pytest.mark.parametrize("kind", ANGLES)
def test_an_angle_is_found_and_regains_its_course(kind):
    for seed in range(20):
        course, turn, start = ANGLES[kind](np.random.default_rng(seed))
        wrapped = (course - start) % turn + start
        wrapped[[100, 101, 300]] = np.nan
        series = after(wrapped)
        added = np.delete(series.values[:, 0] - course, [100, 101, 300]) / turn
        assert series.angles == {"a": turn} and np.allclose(added, added[0].round())


@pytest.mark.parametrize("kind", OTHERS)
def test_what_only_looks_like_one_is_left(kind):
    assert not any(after(OTHERS[kind](np.random.default_rng(it))).angles for it in range(20))


@pytest.mark.parametrize("spread", [1.2, 100])
def test_a_named_angle_that_only_hovers_does_not_become_a_walk(spread):
    for rng in map(np.random.default_rng, range(20)):
        assert np.ptp(after(memory(rng, spread, 0.2) % TURN, angles="a").values[:, 0]) <= TURN


@pytest.mark.parametrize("how", [{}, {"angles": "a"}], ids=str)
@pytest.mark.parametrize(("rows", "value"), [([70], 2750), (range(0, ROWS, 25), 990)])
def test_a_slip_or_a_code_beyond_a_turn_is_missing(rows, value, how):
    wind = memory(np.random.default_rng(0), 20, 0.8).round() % 360
    wind[rows] = value
    series = after(wind, **how)
    assert series.angles == {"a": 360} and f"{value} in 'a'" in series.notes[0]
    assert np.flatnonzero(np.isnan(series.values[:, 0])).tolist() == [*rows]


def test_the_setting_gives_a_turn_or_says_none():
    hours = (23 + memory(np.random.default_rng(0), 1, 0.5)) % 24
    assert after(hours, angles="A:24").angles == {"a": 24}
    assert np.ptp(after(hours, angles="a:24").values[:, 0]) < 12
    for how in ({"angles": "None"}, {"angles": []}, {"clean": False}):
        assert np.array_equal(after(hours * 15, **how).values[:, 0], hours * 15)
    assert after(hours * 15, difference=1).angles == {}
    for how, words in [
        ({"angles": "a:0"}, "above 0"),
        ({"angles": "a"}, "Give its full turn"),
        ({"angles": "a:24", "log": "a"}, "no meaning for angles"),
    ]:
        with pytest.raises(InputError, match=words):
            after(hours * 100, **how)


def test_a_fit_keeps_an_angle_as_it_is_and_says_what_it_did():
    rng = np.random.default_rng(0)
    phase = (memory(rng, 0.2, 1) + 0.7 * np.arange(ROWS)) % TURN
    values = np.column_stack([phase, rng.normal(size=(ROWS, 2)) + np.arange(ROWS)[:, None] / 30])
    series = prepared(gccore.read(values), Preparation(), [])
    recipe = gccore.analysis.resolve(Settings(), series.outline())
    steady = Prepared(series, recipe).steady.series
    assert np.allclose(steady.values[:, 0] % TURN, phase) and steady.values[:, 1].std() < 1.2
    result = gccore.fit(values)
    assert "Taken as angles, and unwrapped: 'x0' in radians." in " ".join(result.notes)
    assert "Angles (x0) were unwrapped." in paragraph(result)
    assert "Taken as angles" in gccore.analysis.describe(gccore.read(values))["notes"][0]
