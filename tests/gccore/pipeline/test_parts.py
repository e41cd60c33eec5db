"""A fit's parts, and what they find, go through JSON and files on their way between workers."""

import json
from pathlib import Path

import numpy as np
import pytest

import gccore
from gccore import Settings
from gccore.analysis import MODELS, Outcome, part_from_json
from tests.gccore.models.quick import quick

QUICK = {"epochs": 3, "fdr": 0.01}


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "auto"},
        {"model": "auto", "call_by": "test", "by_label": True},
        {"model": "sparse"},
        {"model": "lekvar"},
        {"model": "var", "window": 200, "by_label": True},
        {"model": "cmlp_s", "by_label": True},
        {"model": "redcliff", "restarts": 2, "n_states": 3},
    ],
    ids=str,
)
def test_parts_that_are_stored_and_run_apart_give_the_same_result(driven, tmp_path, settings):
    series = gccore.read(driven.assign(label=np.arange(400) // 100 % 2))
    settings = quick(**settings, **QUICK)
    asked, finished = Settings(**settings), []
    while parts := gccore.plan(series, asked, finished):
        for planned in parts:
            part = part_from_json(json.loads(json.dumps(planned.to_json())))
            assert part == planned
            with (tmp_path / "found").open("wb") as file:
                gccore.run(series, asked, part).save(file)
            finished.append((part, Outcome.load(part, tmp_path / "found")))
    apart, whole = gccore.combine(series, asked, finished), gccore.fit(series, **settings)
    assert apart.to_dict() | {"provenance": None} == whole.to_dict() | {"provenance": None}
    assert sum(part.share for part, _ in finished) == pytest.approx(1)


def test_every_setting_belongs_to_some_model():
    assert set().union(*(model.settings for model in MODELS.values())) == {*Settings.model_fields}


def test_gccore_keeps_its_modules_in_its_layers():
    """import-linter holds the layers, and would allow any number of modules beside them."""
    assert len([*Path(gccore.__file__).parent.glob("*.py")]) <= 4
