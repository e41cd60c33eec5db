from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gccore
from benchmarks import systems
from gccore import report
from gccore.report.words.lags import spell_lag
from tests.gccore.report.claims import check_answer
from tests.gccore.report.kinds import HERTZ, KINDS, chain, of_kind


def graphs_in(graph):
    yield graph
    for key in ("windows", "states", "subjects"):
        for inner in graph.get(key) or ():
            yield from graphs_in(inner)


@pytest.mark.parametrize("kind", KINDS)
def test_each_claim_of_every_graphs_answer_holds_at_three_rates(kind):
    fitted = of_kind(kind)
    for result in (fitted.at_fdr(1e-6), fitted, fitted.at_fdr(0.3)):
        stored = result.to_dict()
        assert stored["answer"] == result.answer == gccore.Result.from_dict(stored).answer
        for graph in graphs_in(stored):
            assert check_answer(stored, graph)


def test_the_check_refuses_an_answer_that_is_of_another_rate():
    result = of_kind("default")
    stored = result.to_dict() | {"answer": result.at_fdr(1e-6).answer}
    with pytest.raises(AssertionError):
        check_answer(stored, stored)


def test_the_answer_leads_with_a_direct_edge_and_names_all_three_findings():
    edge, leader, predictor = check_answer(*2 * [of_kind("default").to_dict()])
    assert edge == "a → b (lag 2 samples) is a direct edge."
    assert leader.startswith("a leads") and predictor.startswith("b → c (lag 1 sample) is a pred")


def test_a_predictor_that_is_linked_directly_is_not_said_to_be_in_doubt():
    result = of_kind("default")
    link = {"channels": ["b", "c"], "probability": 1.0, "q_value": 0.0}
    linked = replace(result, graph=replace(result.graph, links=[link], flows=None))
    assert "not known to be direct" in result.answer
    assert "linked directly" in linked.answer and "is a predictor" in linked.answer
    assert "not known" not in linked.answer


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ("MS", "3 months"),
        ("QE", "3 quarters"),
        ("YS", "3 years"),
        ("W", "3 weeks"),
        ("B", "3 trading days"),
        ("D", "3 days"),
        ("2h", "6 hours"),
        ("30s", "1.5 minutes"),
        ("10ms", "30 ms"),
    ],
)
def test_a_lag_is_in_the_datas_own_time(step, said):
    dates = pd.date_range("1900-01-01", periods=120, freq=step)
    result = gccore.fit(chain(120).assign(date=dates), model="var", max_lag=1)
    assert spell_lag(result, 3) == said


def test_a_lag_follows_downsampling_and_a_result_that_stored_only_its_rate():
    result = gccore.fit(chain(), read=HERTZ, model="var", downsample=2)
    assert spell_lag(result, 1) == "20 ms"
    assert spell_lag(replace(result, provenance={"sampling_rate": 4}), 8, 2) == "0.5 to 2 s"


def test_an_effect_that_is_spread_out_gives_its_span():
    x, y = np.random.default_rng(0).normal(size=(2, 3000))
    y += 0.3 * sum(np.roll(x, lag) for lag in (3, 4, 5, 6))
    result = gccore.fit(pd.DataFrame({"x": x, "y": y}), read=HERTZ)
    assert result.answer.startswith("x → y (lag 30 to 60 ms) is a direct edge.")


def late(lag, rows=4000, size=0.5):
    frame = chain(rows, size=0)
    return frame.assign(b=frame.b + size * np.roll(frame.a, lag))


def bent():
    frame = chain(size=0)
    return frame.assign(b=frame.b + np.abs(np.roll(frame.a, 1)))


@pytest.mark.parametrize(
    ("label", "data", "given"),
    [
        ("Look back 126 samples", late(70), {}),
        ("Look back 1.26 s", late(70), {"read": HERTZ}),
        ("Look back 9 samples", late(7), {"max_lag": 3}),
        ("Look back 30 samples", late(22), {"model": "var"}),
        ("Allow non-linear effects", bent(), {"model": "var"}),
        (
            "Fit lag 1 alone",
            late(1, 50, size=2),
            {"model": "var", "max_lag": 12},
        ),
    ],
)
def test_following_the_advice_finds_what_the_fit_missed(label, data, given):
    advice = report.on_calling_nothing(gccore.fit(data, **given))
    settings = given | dict(advice.next_fits)[label]
    again = gccore.fit(data, **{key: it for key, it in settings.items() if it is not None})
    assert ("a", "b") in [(it["source"], it["target"]) for it in again.edges + again.predictors]


def test_wider_windows_are_advised_and_are_twice_as_wide():
    ((label, changes),) = report.on_calling_nothing(of_kind("windows of noise")).next_fits
    assert label == "Fit windows of 600 samples"
    assert gccore.fit(chain(size=0), **changes).windows[0]["stop"] == 600


def test_a_clock_is_advised_only_where_it_would_lift_the_check_in_reversed_time():
    values = systems.mixed(np.random.default_rng(0)).values
    assert "a minute or more apart" in report.on_calling_nothing(gccore.fit(values)).why
    assert gccore.fit(values, read={"sampling_rate": 0.0167}).predictors
    advice = report.on_calling_nothing(gccore.fit(values, read=HERTZ))
    assert not advice.why
    assert [it.settings for it in advice.next_fits] == [{"components": "auto"}]


def test_edges_that_chance_gives_among_many_windows_are_not_named():
    result = of_kind("many windows")
    assert result.adjacency().any() and "none is surer than chance" in result.answer
