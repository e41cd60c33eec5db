import numpy as np
import pandas as pd
import pytest

import gccore
from benchmarks import root_causes
from tests.gccore.asking.systems import chain, fitted, monthly

ONSET = 60


def broken(change, seed=1):
    return chain(150, seed, lambda now, row: now >= ONSET and change(row))


def called(table):
    return table.channel[table.q_value <= 0.05].tolist()


def test_a_shift_is_found_where_it_began_though_a_follower_moves_more():
    data = broken(lambda row: np.put(row, 0, row[0] + 1.5))
    assert (data[ONSET:].mean() / chain().std()).idxmax() == "b"
    table = fitted().root_causes(data)
    assert [*table] == ["channel", "surprise", "onset", "q_value", "explained_by"]
    assert called(table) == ["a"] and abs(table.onset[0] - ONSET) <= 3
    explained = table.set_index("channel").explained_by
    assert (explained.a, explained.b, explained.d) == (None, "a", None)
    assert table.attrs["answer"].startswith(
        "a is the likeliest cause: its own mechanism broke from row"
    )


@pytest.mark.parametrize("kind", root_causes.KINDS)
def test_each_kind_of_fault_is_put_down_to_its_channel(kind):
    found = root_causes.simulated(kind, 0.05, seed=0)
    assert sum(found[fault][0] for fault in root_causes.FAULTS) >= len(root_causes.FAULTS) - 1


def test_normal_stretches_seldom_call_a_cause():
    stretches = np.split(chain(6000, 2).to_numpy(), 60)
    assert np.mean([bool(called(fitted().root_causes(it))) for it in stretches]) <= 0.08


@pytest.mark.parametrize("seed", [12, 16, 22])  # in each, a bend could rest on three samples
def test_chaos_that_leaves_the_range_of_a_short_fit_is_no_fault(seed):
    values = root_causes.AWKWARD["Lorenz-96"](np.random.default_rng(seed), (1050, 6))
    result = gccore.fit(values[:300])
    assert not any(called(result.root_causes(it)) for it in np.split(values[300:], 5))


def test_two_faults_are_both_called():
    table = fitted().root_causes(broken(lambda row: np.put(row, [0, 3], row[[0, 3]] + 2)))
    assert sorted(called(table)) == ["a", "d"]


def test_a_channel_that_is_stuck_throughout_is_not_lost_in_reading(tmp_path):
    chain(40, 1).assign(b=0.25).to_csv(path := tmp_path / "new.csv", index=False)
    table = fitted().root_causes(path)
    assert called(table) == ["b"] and "stuck at one value" in table.attrs["answer"]


def test_one_wild_value_is_not_cleaned_away():
    data = chain(300, 1)
    data.loc[200, "d"] = 1000
    table = fitted().root_causes(data)
    assert called(table) == ["d"] and table.onset[0] == 200


def test_a_handful_of_samples_with_a_hole_will_do_and_the_onset_is_a_date():
    result, data = gccore.fit(monthly(chain(600))), monthly(chain(50, 1)[-5:], "2020-01")
    data.iloc[3:, 2] += 9
    data.iloc[2, 0] = np.nan
    table = result.root_causes(data)
    assert called(table) == ["c"] and table.onset[0] == pd.Timestamp("2020-04")


def test_an_effect_within_one_sample_is_not_taken_for_a_cause():
    def services(seed, fault=0):
        values = np.random.default_rng(seed).normal(size=(600, 4))
        values[-3:, 1] += fault
        values[:, 1] += values[:, 0]
        values[:, 2] = 0.7 * values[:, 2] + 2 * values[:, 1]
        return values

    table = gccore.fit(services(0)).root_causes(services(1, 10)[-5:])
    assert called(table) == ["x1"] and table.set_index("channel").explained_by["x2"] == "x1"


def test_a_channel_that_is_missing_is_named_and_not_judged():
    table = fitted().root_causes(chain(60, 1).assign(d=np.nan))
    assert table.channel.iloc[-1] == "d" and np.isnan(table.q_value.iloc[-1]) and not called(table)
    assert table.attrs["notes"] == ["The data have too few values to judge d."]


def test_real_incidents(shared):
    tennessee, petshop = (
        root_causes.real(shared / "incidents" / f"{it}.npz") for it in ("tennessee", "petshop")
    )
    assert tennessee[1] == "3 of 3"
    assert int(petshop[1].split()[0]) >= 8 and int(petshop[2].split()[0]) >= 12


def test_a_later_fault_downstream_is_a_cause_of_its_own():
    def two_faults(now, row):
        row[0] += 3 * (now >= ONSET)
        row[1] += 3 * (now >= ONSET + 50)

    assert {*called(fitted().root_causes(chain(170, 1, two_faults)))} == {"a", "b"}


@pytest.mark.parametrize("name", ["Random walks", "Log-normal", "Counts, 0.1 a sample"])
def test_a_short_fit_of_awkward_data_seldom_calls_a_cause(name):
    shares = [root_causes.with_no_fault(name, seed)["shares"][0] for seed in range(4)]
    assert np.mean(shares) <= 0.1


@pytest.mark.parametrize("fault", ["drift", "jump"])
def test_a_fault_in_a_random_walk_is_still_found(fault):
    steps = np.random.default_rng(0).normal(size=(450, 4))
    steps[360 : None if fault == "drift" else 361, 2] += 1.5 if fault == "drift" else 20
    walks = steps.cumsum(axis=0)
    assert called(gccore.fit(walks[:300]).root_causes(walks[300:])) == ["x2"]
