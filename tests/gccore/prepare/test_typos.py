"""A lone wild value is taken as missing, and a real extreme is not."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import gccore
from benchmarks.recordings import pulses
from gccore import report
from gccore.data.series import Series
from gccore.prepare.steps import prepared
from gccore.settings.preparation import Preparation

SEEDS = 40


def driven(rng, rows=200, channels=3, noise=None, memory=0.5):
    """Around a level of 50, x0 drives x1."""
    noise = rng.normal(size=(rows, channels)) if noise is None else noise
    noise[1:, 1] += 0.5 * noise[:-1, 0]
    return 50 + signal.lfilter([1], [1, -memory], noise, axis=0)


def found(values, trial_starts=(0,), **how):
    series = Series(values, tuple(f"x{at}" for at in range(values.shape[1])), trial_starts)
    cells = prepared(series, Preparation(**how), []).mistyped
    return {(trial_starts[it["trial"]] + it["sample"], int(it["channel"][1:])) for it in cells}


BACKGROUNDS = {
    "plain": driven,
    "long and wide": lambda rng: driven(rng, 1500, 20),
    "short": lambda rng: driven(rng, 30) + 50,
    "trending": lambda rng: driven(rng) + 3 * np.arange(200)[:, None],
    "a walk": lambda rng: driven(rng, memory=1) + 100,
    "smooth": lambda rng: driven(rng) / 100 + 50 + 10 * np.sin(np.arange(200) / 9)[:, None],
    "rounded": lambda rng: (driven(rng, memory=0.95) / 5 + 20).round(),
    "with holes": lambda rng: np.where(np.arange(600).reshape(200, 3) % 37, driven(rng), np.nan),
}
SLIPS = {
    "times 10": lambda it: it * 10,
    "over 10": lambda it: it / 10,
    "times 1000": lambda it: it * 1000,
    "the other sign": lambda it: -it,
    "a sentinel": lambda it: -999,
}


@pytest.mark.parametrize("slip", SLIPS)
@pytest.mark.parametrize("background", BACKGROUNDS)
def test_one_typo_is_found_and_nothing_else(background, slip):
    right = 0
    for rng in map(np.random.default_rng, range(SEEDS)):
        values = BACKGROUNDS[background](rng)
        row = int(rng.choice([0, len(values) - 1, rng.integers(len(values))]))
        values[row, 1] = SLIPS[slip](np.nan_to_num(values[row, 1], nan=50))
        right += found(values) == {(row, 1)}
    assert right >= 0.85 * SEEDS


def test_several_are_found_even_where_two_channels_have_them_side_by_side():
    values, cells = driven(np.random.default_rng(0)), [(20, 0), (90, 0), (150, 0), (91, 1), (20, 2)]
    values[tuple(zip(*cells, strict=True))] *= [10, 0.1, 1000, 10, -1]
    assert found(values) == {*cells}


@pytest.mark.parametrize("how", [{"difference": 1}, {"log": True}, {"start_time": 50}], ids=str)
def test_the_users_own_steps_neither_hide_one_nor_move_it(how):
    values = driven(np.random.default_rng(0))
    values[90, 2] *= 10
    assert found(values, **how) == {(90, 2)} and not found(values, clean=False, **how)


def garch(rng):
    noise, variance = rng.normal(size=(1000, 3)), np.ones(3)
    for row in noise:
        row *= variance**0.5
        variance = 0.05 + 0.15 * row**2 + 0.8 * variance
    return noise


def changed(place, by, memory=0.5):
    def make(rng):
        values = driven(rng, 500, memory=memory)
        values[place] += by
        return values

    return make


def answered(delay, memory, rows=(100,)):
    def make(rng):
        noise = rng.normal(size=(500, 3))
        noise[[*rows], 0] += 60
        noise[np.add(rows, delay), 2] += 30
        return noise + signal.lfilter([0, memory], [1, -memory], noise, axis=0) * [0, 0, 1]

    return make


REAL = {
    "pulses": lambda rng: pulses(rng)[0].values,
    "one pulse, answered": answered(2, 0),
    "one pulse, answered late": answered(8, 0.5),
    "pulses with lone answers": answered(7, 0, (50, 180, 400)),
    "a pulse that its channel echoes": changed((slice(100, 104), 2), [60, 18, 5, 1]),
    "a level shift": changed((slice(200, None), 2), 80),
    "a switch": changed(([30, *range(200, 300)], 2), 80),
    "a season": changed((slice(50, None, 120), 2), 80),
    "spikes in noise": changed(([5, 60, 90, 200, 260, 333, 410, 470], 2), 80),
    "sparse counts": lambda rng: rng.poisson(0.1, (500, 3)) * rng.geometric(0.2, (500, 3)) * 1.0,
    "t(3)": lambda rng: rng.standard_t(3, (1500, 3)),
    "short t(3)": lambda rng: 20 + rng.standard_t(3, (60, 3)),
    "log-normal": lambda rng: rng.lognormal(size=(300, 3)),
    "GARCH": garch,
}


@pytest.mark.parametrize("kind", REAL)
def test_what_is_real_stays(kind):
    made = map(REAL[kind], map(np.random.default_rng, range(SEEDS)))
    assert sum(bool(found(values)) for values in made) <= SEEDS / 20


def test_a_peak_at_one_time_in_each_replicate_stays():
    values = driven(np.random.default_rng(0), 120)
    values[[7, 67], 2] += 200
    assert not found(values, (0, 60))


def test_a_fit_finds_the_edge_and_names_the_cells():
    frame = pd.DataFrame(driven(np.random.default_rng(0)), columns=[*"abc"]).round(1)
    frame.loc[90, "a"], frame.loc[100, "b"] = 503.0, 498.0
    result = gccore.fit(frame)
    assert [(it["source"], it["target"]) for it in result.edges] == [("a", "b")]
    assert np.nanmax(result.strengths_high) < 1
    assert "503 in 'a' in row 91; 498 in 'b' in row 101." in report.key_notes(result)[0]
    first = {"kind": "mistyped value", "channel": "a", "value": 503, "trial": 0, "sample": 90}
    assert result.removed[0] == first | {"time": None} and len(result.removed) == 2
    dated = frame.assign(date=pd.date_range("2020", periods=200))
    windowed = gccore.fit(dated, window=100, model="var")
    assert "503 in 'a' at time 2020-03-31" in windowed.notes[0] and len(windowed.removed) == 2


def test_a_code_that_reading_kept_is_not_said_to_be_kept_once_it_is_gone():
    values = driven(np.random.default_rng(0)) + 850
    values[100, 0] = 999
    assert "was kept" in gccore.read(values).notes[0]
    (note,) = gccore.fit(values, model="var").notes
    assert "mistyped" in note
