"""What a figure or a message shows can be read."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import gccore
from gccore.evaluation import simulate
from gccore.readers import ReadOptions
from gccore.report.exploring import Listing, edge_view, graph_view
from gccore.report.figures.fonts import fonts_for
from gccore.report.selection import Selection


def overprints(figure, axes):
    figure.draw_without_rendering()
    boxes = [it.get_window_extent() for it in axes.get_xticklabels() if it.get_text()]
    assert len(boxes) > 1
    return any(first.overlaps(second) for first, second in pairwise(boxes))


def test_dates_do_not_overprint(driven):
    dated = driven.set_axis(pd.date_range("2020-01-01", periods=len(driven), freq="h"))
    figure = gccore.fit(dated, window=100).plot("windows", source="x", target="y")
    assert not overprints(figure, figure.axes[0])


def test_long_names_of_groups_do_not_overprint():
    names = ["healthy age-matched", "treatment-resistant", "first episode, untreated"]
    traits = {f"s{n}": {"arm": names[n % 3]} for n in range(9)}
    values = simulate.var(9 * 150, 3)[0].values.reshape(9, 150, 3)
    result = gccore.fit(values, subjects=[*traits], participants=traits, compare="arm")
    figure = result.plot("subjects")
    assert not overprints(figure, figure.axes[0])


@pytest.mark.skipif(not fonts_for("温"), reason="needs a font for Chinese and Japanese")
def test_a_png_has_chinese_and_japanese_names(driven, tmp_path):
    result = gccore.fit(driven.iloc[:, :2].set_axis(["温度", "ひかり"], axis=1))
    result.plot("network").savefig(tmp_path / "a.png")  # matplotlib warns of a missing letter
    assert (tmp_path / "a.png").stat().st_size


def test_a_bands_caption_promises_no_colours(driven):
    result = gccore.fit(driven, bands="slow:0.05-0.2")
    captions = [
        next(
            it
            for it in graph_view(result, Listing(band=band))["figures"]
            if it["name"] == "network"
        )
        for band in (None, "slow")
    ]
    assert ["colour" in it["caption"] for it in captions] == [True, False]


@pytest.mark.parametrize("model", ["auto", "var"])
def test_every_edge_at_a_looser_rate_has_a_response(model):
    result = gccore.fit(simulate.var(120, 10, seed=1)[0], model=model, fdr=0.01)
    looser = result.at_fdr(0.3).edges
    assert len(looser) > len(result.edges)
    for edge in looser:
        view = edge_view(result, Selection(fdr=0.3, source=edge["source"], target=edge["target"]))
        assert "responses" in [it["name"] for it in view["figures"]]


@pytest.mark.parametrize("kind", [gccore.Settings, ReadOptions])
def test_no_refusal_is_in_the_validators_own_words(kind):
    raw = re.compile(r"should|valid \w+|Input|\w\.\d+[.:]|function-|constrained-|\w\[")
    slips = ["", "x:y-z", "a:1-", -1, 1.5, 1e30, [], [[]], [None], [1, "a"], {"a": {}}, "x," * 3000]
    messages = set()
    for name in kind.model_fields:
        for slip in slips:
            try:
                kind.parse({name: slip})
            except gccore.InputError as error:
                messages.add(str(error))
    assert len(messages) > len(kind.model_fields) and not [it for it in messages if raw.search(it)]


def test_two_factors_that_are_nearly_the_same_are_not_said_to_show_no_difference():
    traits = {f"s{n}": {"arm": "ab"[n > 5], "site": "cd"[n > 6]} for n in range(12)}
    values = np.random.default_rng(0).normal(size=(12, 100, 3))
    study = {"subjects": [*traits], "participants": traits, "compare": "arm"}
    both, alone = (gccore.fit(values, **study, **it) for it in ({"adjust_for": "site"}, {}))
    assert "cannot be told whether any pair differs" in both.answer
    assert "'arm', 'site' divide the subjects nearly alike" in both.notes[0].replace(" and", ",")
    assert "No pair clearly differs" in alone.answer
