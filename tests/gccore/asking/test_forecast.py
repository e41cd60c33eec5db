from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import gccore
from benchmarks import worlds
from gccore import InputError
from gccore.evaluation import simulate
from tests.gccore.asking.systems import A_B, MEMORY, chain, fitted, monthly, wide


def test_the_first_step_is_the_true_systems_with_its_noise():
    table, last = fitted().forecast(3), chain().iloc[-1]
    assert [*table] == ["step", "time", "channel", "mean", "low", "high"]
    assert table.time.unique().tolist() == [2000, 2001, 2002]
    assert wide(table, "mean").b[1] == pytest.approx(MEMORY * last.b + A_B * last.a, abs=0.15)
    assert_allclose((table.high - table.low)[:4], 2 * 1.96, rtol=0.1)
    ours, own = table.attrs["errors"]["b"]
    assert ours < 0.7 * own and "own past alone for" in table.attrs["answer"]


def test_the_intervals_cover_new_data():
    new, covered = chain(1300, seed=1), []
    for origin in range(20, 1290, 8):
        table, truth = fitted().forecast(4, new[origin - 20 : origin]), new[origin : origin + 4]
        covered.append(
            (table.low <= truth.to_numpy().ravel()) & (truth.to_numpy().ravel() <= table.high)
        )
    assert 0.92 < np.mean(covered) < 0.98


def test_units_and_the_channels_order_do_not_matter():
    other = gccore.fit(chain()[[*"dcba"]] * [1e-9, 1e6, 1, 3] + [0, 5e6, 0, -7])
    mean = (wide(other.forecast(3), "mean") - [-7, 0, 5e6, 0]) / [3, 1, 1e6, 1e-9]
    assert_allclose(mean, wide(fitted().forecast(3), "mean"), atol=0.02)


def seasonal(samples=480):
    time = np.arange(samples)[:, None]
    clock = 6 * np.sin(2 * np.pi * time / 12 + np.arange(4)) + 0.1 * time
    return chain(samples) + clock, clock


@pytest.mark.parametrize("settings", [{}, {"detrend": True}])
def test_a_trend_and_a_season_go_on_in_the_files_dates(settings):
    data, clock = seasonal()
    table = gccore.fit(monthly(data)[:444], **settings).forecast(36)
    assert table.time.iloc[[0, -1]].tolist() == [pd.Timestamp("1997-01"), pd.Timestamp("1999-12")]
    assert np.abs(wide(table, "mean") - clock[444:])[6:].to_numpy().max() < 1.5


@pytest.mark.parametrize("start", [0, 400, 421])
def test_data_with_no_dates_find_their_place_in_the_season(start):
    data, clock = seasonal()
    table = gccore.fit(data[:400].to_numpy()).forecast(18, data[start:455].to_numpy())
    assert np.abs(wide(table, "mean") - clock[455:473])[6:].to_numpy().max() < 2.5


@pytest.mark.parametrize(
    ("index", "following"),
    [
        (pd.date_range("2001-01-31", periods=200, freq="ME"), ["2017-09-30", "2017-10-31"]),
        (pd.bdate_range(end="2024-03-01", periods=200), ["2024-03-04", "2024-03-05"]),
        (
            pd.date_range(end="2024-03-01 23:30", periods=200, freq="15min"),
            ["2024-03-01 23:45", "2024-03-02 00:00"],
        ),
    ],
)
def test_the_dates_follow_the_calendar(index, following):
    assert [*gccore.fit(chain(200).set_axis(index)).forecast(2).time.unique()] == [
        *map(pd.Timestamp, following)
    ]


@pytest.mark.parametrize("times", [1, 2])
def test_logs_and_differences_are_put_back(times):
    steps = 0.01 + 0.002 * chain(400)
    logs = 5 + (steps.cumsum() if times == 1 else 0.01 * (steps - 0.01).cumsum().cumsum())
    levels = np.exp(logs)
    result = gccore.fit(levels[:390], log=True, difference=times)
    for table in (result.forecast(5), result.forecast(5, levels[370:390])):
        assert_allclose(wide(table, "mean"), levels[390:395], rtol=0.05)
        assert (np.diff(wide(table, "high") - wide(table, "low"), axis=0) > 0).all()


def test_a_last_value_that_is_missing_widens_only_what_depends_on_it():
    ragged = chain()[-40:].copy()
    ragged.iloc[-1, 0] = np.nan
    widths = [
        (it.high - it.low).to_numpy() for it in (fitted().forecast(1, ragged), fitted().forecast(1))
    ]
    assert_allclose(widths[0] / widths[1], [np.hypot(1, MEMORY), np.hypot(1, A_B), 1, 1], rtol=0.1)


def test_curves_forecast_chaos_and_never_blow_up():
    values = worlds.henon_maps(np.random.default_rng(0), 1000, 3)
    result = gccore.fit(values[:900])
    errors = [
        result.forecast(1, values[it - 10 : it])["mean"] - values[it] for it in range(900, 1000, 5)
    ]
    assert np.std(errors) < 0.15 * values.std()
    lorenz = simulate.lorenz96(600, 6)[0].values
    for table, seen in ((result.forecast(300), values), (gccore.fit(lorenz).forecast(100), lorenz)):
        assert table[["low", "high"]].abs().to_numpy().max() < 2.5 * np.abs(seen).max()


def test_counts_angles_and_categories_stay_what_they_are():
    rng, data = np.random.default_rng(0), chain(800)
    data["count"] = rng.poisson(0.7, 800)
    data["wind"] = (355 + 8 * data.pop("d")) % 360
    data["state"] = np.where(np.roll(data.a, 1) > 1, "high", np.where(data.b > 0, "middle", "low"))
    table = gccore.fit(data, categories="state", angles="wind").forecast(8, data[-50:])
    last = table[table.step == 8].set_index("channel")
    assert last.low["count"] == 0 and last["mean"]["count"] == pytest.approx(0.7, abs=0.2)
    assert (
        last["mean"]["wind"] == pytest.approx(355, abs=3)
        and last.high["wind"] - last.low["wind"] < 50
    )
    assert last["mean"].filter(like="state=").sum() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("ending", ["json", "npz"])
def test_a_saved_result_gives_the_same_replies(tmp_path, ending):
    fitted().save(path := tmp_path / f"result.{ending}")
    loaded = gccore.Result.load(path)
    for ask in (
        lambda it: it.forecast(3),
        lambda it: it.what_if(3, push={"a": 1}),
        lambda it: it.root_causes(chain(50, 1)),
    ):
        pd.testing.assert_frame_equal(ask(loaded), ask(fitted()))


def test_a_condition_a_subject_or_a_window_has_to_be_chosen():
    data = pd.concat([chain(400), chain(400, 1) + 20], ignore_index=True)
    fits = {
        "state": (
            gccore.fit(data.assign(label=["low"] * 400 + ["high"] * 400), by_label=True),
            "high",
        ),
        "window": (gccore.fit(data, window=400, mechanisms=True), 1),
        "subject": (
            gccore.fit([chain(150, it) + 5 * it for it in range(5)], subjects=[*"vwxyz"]),
            "z",
        ),
    }
    for key, (result, name) in fits.items():
        with pytest.raises(InputError, match=f"Choose .*{key}"):
            result.forecast(1)
        assert wide(result.forecast(20, **{key: name}), "mean").d[20] == pytest.approx(20, abs=1)


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"window": 200}, "mechanisms=true, or no window"),
        ({"blocks": "x:a+b,y:c"}, "without blocks"),
        ({"mechanisms": False}, "mechanisms=true."),
    ],
)
def test_a_result_with_no_mechanisms_says_how_to_get_them(settings, why):
    with pytest.raises(InputError, match=why):
        gccore.fit(chain(400), **settings).forecast(1)


def test_data_that_are_not_like_the_fits_are_refused():
    with pytest.raises(InputError, match="The data lack 'b'"):
        fitted().forecast(1, chain(50).drop(columns="b"))
    with pytest.raises(InputError, match="step of 1 day, and the fit's was 1 month"):
        gccore.fit(monthly(chain(200))).forecast(
            1, chain(50).set_axis(pd.date_range("2000", periods=50))
        )
    with pytest.raises(InputError, match="steps: Give 1,000 or less"):
        fitted().forecast(1001)


def test_data_may_come_in_another_order_case_or_with_no_names():
    data, expected = chain(30, 1), fitted().forecast(2, chain(30, 1))
    for given in (
        data[[*"dcba"]].rename(columns=str.upper).assign(more=data.a**2 + data.d),
        data.to_numpy(),
    ):
        pd.testing.assert_frame_equal(fitted().forecast(2, given), expected)
    assert wide(fitted().forecast(1, data.to_numpy()[-1]), "mean").b[1] == pytest.approx(
        expected["mean"][1], abs=0.15
    )


def test_sources_are_forecast_from_new_sensors():
    sensors = replace(
        gccore.read(chain(1500).to_numpy() @ np.random.default_rng(0).normal(size=(4, 6))),
        sampling_rate=100,
    )
    result = gccore.fit(sensors, components=3)
    own, again = result.forecast(2), result.forecast(2, sensors.values[-60:])
    assert own.channel.unique().tolist() == result.channels and own.time[0] == pytest.approx(15)
    assert_allclose(again["mean"], own["mean"], atol=1e-6)


def test_an_interval_widens_in_a_burst_where_large_errors_follow_each_other():
    rng, values, variances = np.random.default_rng(0), np.zeros((3000, 3)), np.ones(3)
    for now in range(1, len(values)):
        variances = 0.05 + 0.12 * values[now - 1] ** 2 + 0.83 * variances
        values[now] = np.sqrt(variances) * rng.normal(size=3)
    result = gccore.fit(values)
    calm, wild = (result.forecast(1, data=it * rng.normal(size=(40, 3))) for it in (0.7, 3))
    assert ((wild.high - wild.low) > 1.5 * (calm.high - calm.low)).all()
