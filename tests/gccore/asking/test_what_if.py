from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gccore
from benchmarks import what_ifs
from gccore import InputError
from gccore.mechanisms.system.system import System
from tests.gccore.asking.systems import A_B, A_C, B_C, MEMORY, chain, fitted, wide

STEPS = 6


def truth(meddle):
    """The effect in the true system, which is linear."""
    effect = np.zeros((STEPS + 2, 4))
    for now in range(2, len(effect)):
        last = effect[now - 1]
        effect[now] = MEMORY * last + [
            0,
            A_B * last[0],
            B_C * last[1] + A_C * effect[now - 2, 0],
            0,
        ]
        meddle(now - 2, effect[now])
    return effect[2:]


def test_a_push_follows_the_true_system_and_leaves_the_rest_alone():
    table = fitted().what_if(STEPS, push={"A": 2})
    expected = truth(lambda step, row: np.put(row, 0, row[0] + 2 * (step == 0)))
    assert [*table] == ["step", "channel", "effect", "low", "high"]
    assert_allclose(wide(table, "effect"), expected, atol=0.12)
    assert (
        np.mean((wide(table, "low") <= expected + 1e-9) & (expected - 1e-9 <= wide(table, "high")))
        > 0.85
    )
    assert not wide(table, "effect").d.any()
    assert table.attrs["answer"].startswith("Pushing a by 2 raises b by 1.")


def test_holding_sets_a_channel_and_cuts_what_would_pass_through_it():
    table, plain = fitted().what_if(STEPS, hold={"b": 1}), wide(fitted().forecast(STEPS), "mean")
    assert_allclose(plain.b + wide(table, "effect").b, 1)
    both = wide(fitted().what_if(STEPS, hold={"b": 1}, push={"a": 1}), "effect") - wide(
        table, "effect"
    )
    direct = truth(lambda step, row: np.put(row, [0, 1], [row[0] + (step == 0), 0]))
    assert_allclose(both, direct, atol=0.06)


def test_a_curve_is_followed():
    values = np.random.default_rng(0).normal(size=(2000, 3))
    values[1:, 1] += 1.5 * np.abs(values[:-1, 0])
    result = gccore.fit(values)
    for value in (-2, 0, 2):
        effect = wide(result.what_if(2, hold={"x0": value}), "effect").x1[2]
        assert effect == pytest.approx(1.5 * (abs(value) - np.sqrt(2 / np.pi)), abs=0.3)


@pytest.mark.parametrize("link", [what_ifs.hum, what_ifs.mixing, what_ifs.common_driver])
def test_what_only_predicts_has_no_effect(link):
    assert what_ifs.unlinked(link, 0)["holds"][0]


def test_effects_are_in_the_files_units_after_logs_and_differences():
    levels = 100 * np.exp(0.01 * chain(800).cumsum())
    result, last = gccore.fit(levels, log=True, difference=1), levels.iloc[-1]
    effect = wide(result.what_if(STEPS, push={"a": 0.01 * last.a}), "effect")
    assert effect.a[1] == pytest.approx(0.01 * last.a)
    expected = truth(lambda step, row: np.put(row, 0, row[0] + (step == 0))).cumsum(axis=0)
    assert_allclose(effect / last / 0.01, expected, atol=0.45)
    held = wide(result.what_if(STEPS, hold={"a": last.a}), "effect").a
    assert_allclose(held + wide(result.forecast(STEPS), "mean").a, last.a, rtol=1e-3)


def test_a_total_moves_with_its_parts():
    data = chain(800)
    effect = wide(
        gccore.fit(data.assign(total=data.sum(axis=1))).what_if(4, push={"a": 1}), "effect"
    )
    assert_allclose(effect.pop("total"), effect.sum(axis=1), atol=1e-5)


def test_an_unsure_edge_gets_an_interval_and_no_number():
    kept = deepcopy(fitted().mechanisms)
    direct = kept["direct"]
    direct["probabilities"] = np.where(
        (direct["targets"] == 1) & (direct["sources"] == 0), 0.5, direct["probabilities"]
    )
    result = replace(fitted(), graph=replace(fitted().graph, mechanisms=kept))
    table = result.what_if(2, push={"a": 1})
    assert wide(table, "effect").b.isna().all() and "too unsure" in table.attrs["answer"]
    assert wide(table, "low").b[2] == 0 and wide(table, "high").b[2] == pytest.approx(A_B, abs=0.1)
    assert result.paths("a", "b", 4).empty


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"hold": {"a": 50}}, "50 is outside what was seen of 'a'.*Hold it between -"),
        ({"push": {"a": -50}}, "outside what was seen.*Push it by up to -"),
        ({"push": {"e": 1}}, "push names 'e'"),
        ({"push": {"a": 1}, "hold": {"a": 1}}, "both pushed and held"),
        ({"push": {"a": np.nan}}, "a plain number"),
        ({}, "Give push or hold"),
    ],
)
def test_a_change_that_nothing_vouches_for_is_refused(change, why):
    with pytest.raises(InputError, match=why):
        fitted().what_if(3, **change)


def test_each_path_is_the_product_of_its_edges():
    system = System.from_dict(fitted().mechanisms)
    terms, units, sums = system.direct.terms, system.columns.units, np.zeros((4, 4))
    np.add.at(sums, (terms.targets, terms.columns), system.direct.likeliest(system.columns)[:, 0])
    weights, echoes = sums * units[:, None] / units, 1 / (1 - sums.diagonal())
    table = fitted().paths("a", "c", 200).set_index("path")
    assert table.effect["a → b → c"] == pytest.approx(
        weights[1, 0] * weights[2, 1] * echoes[:3].prod()
    )
    assert table.effect["a → c"] == pytest.approx(weights[2, 0] * echoes[0] * echoes[2])
    assert_allclose(
        table.effect, [A_B * B_C / (1 - MEMORY) ** 3, A_C / (1 - MEMORY) ** 2], rtol=0.15
    )
    assert table.share.sum() == pytest.approx(1)
    assert fitted().paths("c", "a", 5).attrs["answer"].startswith("No likely route")


def test_the_paths_add_up_through_loops_products_and_effects_within_a_sample():
    def meddle(now, row):
        row[3] += 0.9 * row[1] + 0.3 * history[-1][0] * history[-1][1]
        row[0] -= 0.15 * history[-1][2]
        history.append(row)

    history = [np.zeros(4)]
    result = gccore.fit(chain(meddle=meddle), assume="complete,separate_sensors")
    table, whole = (
        result.paths("a", "d", 10),
        wide(result.what_if(10, push={"a": 1}), "effect").d.sum(),
    )
    assert "a → b → d" in [*table.path] and "other routes" not in [*table.path]
    assert table.effect.sum() == pytest.approx(whole)
    assert wide(result.what_if(1, push={"b": 1}), "effect").d[1] == pytest.approx(0.9, abs=0.15)


def test_no_effect_is_given_once_a_change_has_left_what_was_seen():
    """a swings too fast for b to follow it far, and so b was never where holding a takes it."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(2000, 3)) * [1, 0.3, 1]
    for now in range(1, len(values)):
        values[now] += [-0.6 * values[now - 1, 0], values[now - 1, :2] @ [1, 0.9], 0]
    table = gccore.fit(values).what_if(20, hold={"x0": 3})
    effects = wide(table, "effect")
    assert effects.x1[2] > 0 and effects.x1[10:].isna().all() and (effects.x2 == 0).all()
    assert "takes x1 outside what was seen, so no effect is given" in table.attrs["answer"]


def test_a_covariate_and_a_channel_given_twice_are_refused_by_name():
    result = gccore.fit(chain(500), covariates=["d"])
    with pytest.raises(InputError, match="'d' is a covariate"):
        result.what_if(3, push={"d": 1})
    with pytest.raises(InputError, match="each channel once"):
        result.what_if(3, push="a=1,a=2")
    assert "nothing passes through d" in result.what_if(3, push={"a": 1}).attrs["notes"][-1]
