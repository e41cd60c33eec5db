"""A few new rows show less than the fit's file did, and are read as that was."""

import numpy as np
import pandas as pd

import gccore
from tests.gccore.asking.systems import chain, fitted


def test_the_fits_order_of_dates_and_missing_code_hold_for_a_few_rows(tmp_path):
    data = (chain(400) + 20).rename(columns={"d": "T"}).round(3)
    data.loc[[50, 51, 90], "a"] = -200
    data.insert(0, "date", pd.date_range("2020-01-01", periods=400).strftime("%d/%m/%Y"))
    data.to_csv(whole := tmp_path / "whole.csv", index=False)
    few = data[31:37].assign(a=-200, T=[19, 19.1, 19.7, 20, 20.9, 21])
    few.to_csv(new := tmp_path / "new.csv", index=False)
    result = gccore.fit(whole)
    table = result.root_causes(new).set_index("channel")
    assert table.surprise.isna().to_dict() == {"a": True, "b": False, "c": False, "T": False}
    assert result.forecast(1, data=new).time[0] == pd.Timestamp("2020-02-07")


def test_a_channel_that_copies_another_in_the_new_data_is_still_judged():
    data = chain(100, 1).assign(d=lambda it: 3 * it.a + 8)
    assert fitted().root_causes(data).channel[0] == "d"


def test_an_array_may_have_the_columns_that_the_fit_left_out():
    def with_a_copy(frame):
        return frame.assign(copy=frame.a)[["a", "copy", *"bcd"]]

    new = with_a_copy(chain(100, 1))
    new.loc[50:, "d"] += 5
    assert gccore.fit(with_a_copy(chain())).root_causes(new.to_numpy()).channel[0] == "d"
    assert gccore.fit(with_a_copy(chain()).to_numpy()).root_causes(new).channel[0] == "x4"


def test_new_data_may_be_fewer_than_a_fit_needs_once_they_are_resampled():
    data = chain().set_axis(pd.date_range("2020", periods=2000, freq="h"))
    table = gccore.fit(data, resample="2h").forecast(1, data=data[:20])
    assert np.isfinite(table["mean"]).all() and table.time[0] == pd.Timestamp("2020-01-01 20:00")
