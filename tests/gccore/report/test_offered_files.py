"""Every file of every kind of result is offered to the page, and holds what its name says."""

import io

import numpy as np
import pandas as pd
import pytest

import gccore
from gccore import report
from gccore.report import EXPORTS, Listing, Selection

BY_FREQUENCY = {"model": "var", "max_lag": 1, "bands": "slow:0-0.2", "horizon": 2}


def recording(seed, coupling=0.8):
    """x drives y in the task alone."""
    x, y, z = np.random.default_rng(seed).normal(size=(3, 400))
    task = np.arange(400) // 50 % 2 == 1
    y += task * coupling * np.roll(x, 1)
    return pd.DataFrame({"x": x, "y": y, "z": z, "label": np.where(task, "task", "rest")})


def study(count):
    return {"data": [*map(recording, range(count))], "subjects": [*"abcdefgh"[:count]]}


KINDS = {
    "one graph": {"data": recording(0)},
    "blocks": {"data": recording(0), "blocks": "a:x,b:y+z", "horizon": None},
    "states": {"data": recording(0, 2), "by_label": True},
    "states in windows": {"data": recording(0, 2), "by_label": True, "window": 200},
    "a few subjects": study(2),
    "a population": study(6),
    "a population's conditions": study(6) | {"by_label": True},
    "a population's windows": study(6) | {"window": 200},
}
SLOW = ("a few subjects", "a population's conditions", "a population's windows")


@pytest.fixture(
    scope="module",
    params=[pytest.param(kind, marks=[pytest.mark.slow] * (kind in SLOW)) for kind in KINDS],
)
def result(request):
    return gccore.fit(**BY_FREQUENCY | KINDS[request.param])


def table(result, name):
    return pd.read_csv(io.BytesIO(b"".join(EXPORTS[name].write(result, Selection()))))


def test_the_page_is_offered_every_file(result):
    overview = report.overview(result, Selection())
    view = report.graph_view(result, Listing(window=overview["leading_window"]))
    figures = {figure["name"] for figure in view["figures"] + view["further_figures"]}
    offered = {*overview["files"], *(f"{it}.{form}" for it in figures for form in ("png", "svg"))}
    assert offered == {*report.names_for(result)}


def test_no_table_is_only_a_header(result):
    """But for the list of differences, if none is called."""
    tables = [name for name in report.names_for(result) if name.endswith(".csv")]
    empty = [name for name in tables if table(result, name).empty]
    assert empty == ["differences.csv"] * (result.differences == [])


def test_the_spectrums_table_holds_each_graphs_spectrum(result):
    rows = table(result, "spectrum.csv")
    source, target = result.channels[:2]
    ours = rows[(rows["source"] == source) & (rows["target"] == target)]
    spectra = [graph.spectrum for _, graph in result.graphs()]
    np.testing.assert_allclose(ours["value"], np.concatenate([it.values[1, 0] for it in spectra]))
    assert ours["low"].isna().all() == result.is_of_a_population
