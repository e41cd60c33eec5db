import numpy as np
import pytest

import gccore
from gccore.analysis import Analysis, Unfinished
from gccore.networks.checkpoint import Checkpoint
from gccore.readers import read_data

BRIEF = {"epochs": 3, "batch_size": 128, "max_lag": 2, "penalties": [0.01], "call_by": "test"}


def finish(analysis, run):
    finished = []
    while parts := analysis.plan(finished):
        finished += [(part, run(part)) for part in parts]
    return {**analysis.combine(finished).to_dict(), "provenance": None}


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "sparse"},
        {"model": "var"},
        {"model": "lekvar"},
        {"model": "cmlpwf"},
        {"model": "clstm"},
        {"model": "cmlp_s", "optimiser": "proximal"},
        {"model": "redcliff", "restarts": 1, "n_states": 2},
        {"model": "cmlp_s", "window": 200},
        {"model": "cmlp_s", "subjects": 5, "epochs": 2},
    ],
    ids=str,
)
def test_a_fit_that_stops_after_every_step_equals_one_that_never_does(driven, settings, tmp_path):
    asked, pauses = BRIEF | settings, []
    count = asked.pop("subjects", None)
    data = read_data(np.split(driven.to_numpy(), count) if count else driven)
    asked = gccore.Settings.parse(asked)

    def in_slices(part):
        """Each slice has only the file, as on another worker."""
        before = None
        while isinstance(found := sliced.run_slice(part, 0, before), Unfinished):
            with (tmp_path / "state").open("wb") as file:
                found.save(file)
            pauses.append(before := Unfinished.load(tmp_path / "state"))
        return found

    whole, sliced = Analysis(data, asked), Analysis(data, asked)
    assert finish(sliced, in_slices) == finish(whole, whole.run)
    assert len(pauses) > 5


def test_blocks_on_several_cores_all_keep_their_steps(driven, monkeypatch):
    steps, before = [], Checkpoint.before

    def counted(self, step):
        before(self, step)
        steps.append(step)

    monkeypatch.setattr("gccore.networks.sizing.BLOCK_WEIGHTS", 1)
    monkeypatch.setattr(Checkpoint, "before", counted)
    analysis = Analysis(read_data(driven), gccore.Settings.parse(BRIEF | {"model": "cmlp_s"}))
    part, found = analysis.plan()[0], None
    while isinstance(found := analysis.run_slice(part, 0, found), Unfinished):
        pass
    assert sorted(steps) == sorted([*range(9)] * 3)
