"""Results side by side, whatever they are called."""

from dataclasses import replace

import pytest

import gccore
from gccore import report
from gccore.results.graph import Graph
from tests.gccore.report.test_exploring import calling


def in_one_state(*pairs):
    state = calling(["x", "y", "z"], pairs, "rest")
    return gccore.Result(replace(Graph.mean_of([state]), states=[state]))


@pytest.mark.parametrize(
    ("names", "columns"),
    [
        (["a", "b", "band"], ["a", "b", "band"]),  # these results have no column of bands
        (["source", "shared", "state"], ["source (run 1)", "shared (run 2)", "state (run 3)"]),
        (["a: q_value", "a", "a: effect"], ["a: q_value (run 1)", "a", "a: effect (run 3)"]),
        (["target", "target (run 1)", "b"], ["target (run 1) (run 1)", "target (run 1)", "b"]),
        (
            ["target", "target (run 1): strength", "b"],
            ["target (run 1) (run 1)", "target (run 1): strength", "b"],
        ),
    ],
)
def test_a_name_never_takes_the_place_of_another_column(names, columns):
    results = [in_one_state("xy"), in_one_state("xy", "yz"), in_one_state("xy")]
    table = gccore.compare(dict(zip(names, results, strict=True)))
    numbers = [f"{name}: {kind}" for name in columns for kind in ("q_value", "strength")]
    assert [*table.columns] == ["state", "source", "target", "shared", *columns, *numbers]
    assert table.iloc[:, :7].to_numpy().tolist() == [
        ["rest", "x", "y", True, True, True, True],
        ["rest", "y", "z", False, False, True, False],
    ]
    shared, unshared = report.side_by_side(table)
    assert shared.header == ["state", "source", "target", *columns]
    assert unshared.rows == [["rest", "y", "z", "not called", "called", "not called"]]
