from pathlib import Path

from gccore import Settings
from gccore.analysis import Analysis
from gccore.evaluation import simulate
from gclab_store import parts
from gclab_store.work import Work
from gclab_worker.fitting import _plan_or_combine


def searches(has_gpu, **settings):
    settings = Settings(model="clstm", preset="paper", **settings)
    work = Work(Path(), Path(), {}, 5, has_gpu=has_gpu)
    planned = _plan_or_combine(work, Analysis(simulate.var(1500, 20)[0], settings))
    return sum(part["kind"] == "Search" for part in planned.parts), planned.has_more


def test_parts_have_a_gpus_size_if_a_worker_has_one_and_the_job_may_use_it(monkeypatch):
    assert searches(True) == (1, False)
    assert searches(True, device="cpu") == searches(False) > (3, False)
    monkeypatch.setattr(parts, "MOST_AT_ONCE", 3)  # the later pages must follow the same plan
    assert searches(True) == searches(False) == (3, True)
