import json

import numpy as np
import pandas as pd
import pytest

from gccore import InputError
from gccore.data.outline import Outline
from gccore.evaluation.metrics import against_truth
from gccore.evaluation.truth import Truth
from gccore.readers.truth import as_truth

OUTLINE = Outline(["a", "b", "c"], ["a", "b", "c"], [])
A_DRIVES_B = [[0, 0, 0], [1, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    "text",
    [
        "a b\n",
        "a\tb\t1\r\nb\ta\t0\r\nc\ta\t0\r\n",
        "Source;Target\na;b\n",
        "target,source\nb,a\n",
        "0,0,0\n1,0,0\n0,0,0\n",
        ",b,a,c\nb,0,1,0\na,0,0,0\nc,0,0,0\n",
    ],
)
def test_truth_files(tmp_path, text):
    (tmp_path / "truth.txt").write_text(text)
    np.testing.assert_array_equal(
        as_truth(tmp_path / "truth.txt").aligned(OUTLINE, [*"abc"]), A_DRIVES_B
    )


@pytest.mark.parametrize("given", [[("a", "b")], A_DRIVES_B, np.array(A_DRIVES_B, dtype=bool)])
def test_a_truth_follows_the_channels_that_were_kept(given):
    np.testing.assert_array_equal(as_truth(given).aligned(OUTLINE, [*"abc"]), A_DRIVES_B)
    assert as_truth(given).aligned(Outline([*"ab"], [*"abc"], []), [*"ab"]).tolist() == [
        [0, 0],
        [1, 0],
    ]


@pytest.mark.parametrize(("given", "cause"), [([("a", "q")], "'q'"), (np.eye(2), "3 × 3")])
def test_a_truth_of_other_channels_is_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        as_truth(given).aligned(OUTLINE, [*"abc"])


def test_self_edges_do_not_flatter_the_first_figures():
    truth = np.array(A_DRIVES_B, dtype=bool) | np.eye(3, dtype=bool)
    found = against_truth(truth, np.eye(3), called=np.eye(3, dtype=bool))
    assert (found["auroc"], found["aupr"], found["f1"]) == pytest.approx((0.5, 1 / 6, 0))
    assert found["with_self_edges"]["auroc"] == pytest.approx(7 / 8)
    assert found["with_self_edges"]["best_f1"] == pytest.approx(6 / 7)


def test_a_truth_with_no_edges_has_no_figures():
    assert against_truth(np.eye(3, dtype=bool), np.ones((3, 3)))["auroc"] is None


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(A_DRIVES_B, [*"abc"], [*"abc"]).iloc[::-1, ::-1] > 0,
        pd.DataFrame({"source": ["a"], "target": ["b"]}),
        pd.DataFrame(A_DRIVES_B),
    ],
)
def test_a_frame_is_read_by_its_names(frame):
    np.testing.assert_array_equal(as_truth(frame).aligned(OUTLINE, [*"abc"]), A_DRIVES_B)


@pytest.mark.parametrize(
    ("given", "channels", "columns"),
    [
        ([("a", "b"), ("c", "a")], "abc", "abc"),
        (A_DRIVES_B, "abc", "abc"),  # as large as the channels
        (A_DRIVES_B, "ab", "abc"),  # as the columns
        ([[0, 0], [1, 0]], "ab", "abc"),  # as the channels and the nodes: the file's order holds
        ([[0, 1], [0, 0]], "abc", "abc"),  # only as the nodes
    ],
)
def test_a_truth_comes_in_the_order_of_the_nodes(given, channels, columns):
    aligned = as_truth(given).aligned(Outline([*channels], [*columns], []), ["b", "a"])
    assert aligned.tolist() == [[0, 1], [0, 0]]


def test_each_states_graph_comes_in_the_order_of_the_nodes():
    aligned = as_truth([A_DRIVES_B, np.transpose(A_DRIVES_B)]).aligned(OUTLINE, [*"cba"])
    assert np.argwhere(aligned).tolist() == [[0, 1, 2], [1, 2, 1]]


@pytest.mark.parametrize(
    "given",
    [
        {"edges": [], "matrix": None},
        {"edges": [["c", "a"], ["a", "b"], ["c", "a"]], "matrix": None},
        {"edges": None, "matrix": [[0.0, 0.0, -0.5], [1.0, 0.0, 0.0], [0.0, 0.0, 0.0]]},
        {"edges": None, "matrix": [A_DRIVES_B, [[True] * 3] * 3]},
    ],
)
def test_a_truth_is_the_same_once_stored_or_sent(given):
    truth = Truth.parse(given)
    for form in (truth.packed(), truth.model_dump()):
        again = Truth.parse(json.loads(json.dumps(form)))
        assert again.packed() == truth.packed()
        np.testing.assert_array_equal(
            again.aligned(OUTLINE, [*"abc"]), truth.aligned(OUTLINE, [*"abc"])
        )
