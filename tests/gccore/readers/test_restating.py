"""FRED-MD's transformations, one thing under several names, and samples with numbered names."""

import numpy as np
import pandas as pd
import pytest

import gccore
from gccore import InputError
from gccore.report.words import methods

RNG = np.random.default_rng(0)
MONTHS = pd.date_range("1990", periods=240, freq="MS", name="sasdate")
LEVELS = pd.DataFrame(
    100 * np.exp(RNG.normal(0, 0.02, (240, 7)).cumsum(axis=0)), MONTHS, [*"abcdefg"]
)


@pytest.mark.parametrize(
    "rows", ["Transform:,1,2,3,4,5,6,7", "factors,1,0,1,1,0,1,1\ntransform,1,2,3,4,5,6,7"]
)
def test_each_of_fred_mds_codes_is_applied(tmp_path, rows):
    header, body = LEVELS.to_csv(date_format="%m/%d/%Y").split("\n", 1)
    (path := tmp_path / "current.csv").write_text(f"{header}\n{rows}\n{body},,,,,,,\n")
    a, b, c, d, e, f, g = (LEVELS[it] for it in LEVELS)
    right = [a, b.diff(), c.diff().diff(), np.log(d), np.log(e).diff(), np.log(f).diff().diff()]
    np.testing.assert_allclose(
        gccore.read(path).values.T, [*right, g.pct_change().diff()], atol=1e-9
    )
    np.testing.assert_allclose(gccore.read(path, {"transform": False}).values, LEVELS)
    assert "McCracken and Ng" in methods.paragraph(gccore.fit(path))
    path.write_text(path.read_text().replace(",6,7", ",6,9"))
    with pytest.raises(InputError, match=r"codes are 1 to 7. Correct those of 'g'"):
        gccore.read(path)


def test_a_level_its_log_and_its_differences_are_fitted_as_one():
    level = LEVELS["a"]
    forms = {
        "growth": 100 * level.pct_change(),
        "gdp": level,
        "log": np.log(level),
        "change": level.diff(),
    }
    frame = pd.DataFrame(forms | {"yearly": level.diff(12), "other": LEVELS["b"]})
    frame = frame.round({"growth": 2, "gdp": 2, "log": 4, "change": 2, "yearly": 1})
    result = gccore.fit(frame)
    assert result.channels == ["gdp", "other"] and "log is the log of gdp" in result.notes[0]
    assert gccore.fit(frame, channels="other,growth,change").channels == ["other", "growth"]
    assert len(gccore.fit(frame, model="var", max_lag=1, clean=False).channels) == 6


def test_a_channel_that_closely_follows_a_difference_is_its_own():
    near = LEVELS["a"].diff() + RNG.normal(0, 0.1, 240)
    assert not gccore.read(LEVELS.assign(near=near, late=LEVELS["a"].shift())).restated


@pytest.mark.parametrize(
    ("prefix", "across", "options"),
    [("D", True, {}), ("2-D", True, {"axes": "channels,time"}), ("D", False, {}), ("S", False, {})],
)
def test_numbered_samples_go_in_their_numbers_order(tmp_path, prefix, across, options):
    frame = pd.DataFrame(
        RNG.random((30, 3)), [f"{prefix}{at}" for at in range(30)], ["p", "q", "r"]
    )
    as_text = frame.sort_index()
    (as_text.T if across else as_text).to_csv(
        tmp_path / "a.csv", index_label="taxon" if across else "sample"
    )
    series = gccore.read(tmp_path / "a.csv", options)
    np.testing.assert_allclose(series.values, frame)
    assert "order of the numbers" in " ".join(series.notes)


@pytest.mark.parametrize(("columns", "rows"), [("S", "taxon "), ("D", "sample ")])
def test_it_asks_where_nothing_shows_that_columns_are_times(tmp_path, columns, rows):
    names = [f"{rows}{at}" for at in range(10)], [f"{columns}{at}" for at in range(30)]
    pd.DataFrame(RNG.random((10, 30)), *names).to_csv(tmp_path / "a.csv")
    with pytest.raises(InputError, match="axes=channels,time"):
        gccore.read(tmp_path / "a.csv")


def test_days_down_the_side_are_times_and_labels_drawn_by_lot_are_not():
    frame, days = (
        pd.DataFrame(RNG.random((30, 2)), columns=["p", "q"]),
        [*range(25), *range(30, 65, 7)],
    )
    assert gccore.read(frame.assign(sample=[f"D{it}" for it in days])).times.tolist() == days
    by_lot = frame.assign(sample=[f"S{it}" for it in RNG.permutation(30)])
    np.testing.assert_allclose(gccore.read(by_lot).values, frame)
