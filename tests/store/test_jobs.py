import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sqlalchemy import select, update

from gccore import Result, Settings
from gccore.parts import Part
from gclab_store import datasets, jobs, owned, results
from gclab_store.broker import Broker
from gclab_store.errors import ConflictError
from gclab_store.tables import Job, PartRow

STAGE = [Part("search", 0.2, start=at, stop=at + 1) for at in range(4)]


@pytest.fixture
def job(store, user, dataset):
    return jobs.submit(store, user, dataset.id, Settings())


def queued(store, *more):
    query = select(PartRow.id).where(PartRow.state == "queued", *more).order_by(PartRow.position)
    with store.database.read() as session:
        return list(session.scalars(query))


def claim(store):
    return jobs.claim(store, queued(store)[0])[0]


def now(store, job):
    return owned.get(store, Job, job.user_id, job.id)


def test_of_many_claims_one_wins(store, job):
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda part: jobs.claim(store, part), queued(store) * 8))
    assert sum(found is not None for found in claims) == 1
    assert now(store, job).state == "running"


def test_a_lost_lease_writes_nothing(store, job):
    stale = claim(store)
    jobs.expire_leases(store)
    assert not queued(store)
    with store.database.write() as session:
        session.execute(update(PartRow).values(lease_until=time.time() - 1))
    jobs.expire_leases(store)
    fresh = claim(store)
    assert not jobs.renew(store, stale, 0.5)
    jobs.fail(store, stale, "too late")
    jobs.start_stage(store, stale, STAGE)
    jobs.succeed(store, stale, {}, [("result.json", b"")])
    assert (now(store, job).state, queued(store)) == ("running", [])
    assert jobs.renew(store, fresh, 0.5)


def test_the_next_stage_is_planned_when_the_last_part_ends(store, job):
    jobs.start_stage(store, claim(store), STAGE)
    for at, lease in enumerate([claim(store) for _ in STAGE]):
        assert not queued(store)
        jobs.finish_part(store, lease, f"blob{at}")
    assert now(store, job).progress == pytest.approx(0.8)
    _, work = jobs.claim(store, *queued(store))
    assert (work.part, work.finished[3]) == (None, (STAGE[3], "blob3"))


def test_three_crashes_fail_the_job_and_handing_back_does_not(store, job):
    for crash in [None, None, None, "signal 9", "signal 9"]:
        jobs.hand_back(store, claim(store), crash)
    assert now(store, job).state == "running"
    jobs.hand_back(store, claim(store), "signal 9")
    assert now(store, job).state == "failed"
    assert "died 3 times (signal 9)" in now(store, job).error


def test_cancel_takes_the_lease_and_frees_the_dataset(store, job, dataset):
    lease = claim(store)
    with pytest.raises(ConflictError, match=job.id):
        datasets.delete(store, job.user_id, dataset.id)
    jobs.cancel(store, job.user_id, job.id)
    assert not jobs.renew(store, lease, 0.1)
    datasets.delete(store, job.user_id, dataset.id)
    assert not list(store.files.glob("*/*"))


def test_a_large_result_comes_back_whole_from_its_pieces(store, job, monkeypatch):
    monkeypatch.setattr(results, "PIECE_BYTES", 101)
    result = Result([f"é{at}" for at in range(9)], np.random.default_rng(0).random((9, 9)))
    jobs.succeed(store, claim(store), {}, results.pack(result))
    pieces = list(results.stream(store, job.user_id, job.id, "result.json"))
    assert len(pieces) > 10
    assert b"".join(pieces).decode() == "".join(result.json_pieces())


def test_only_a_few_parts_of_a_job_wait_in_the_broker(store, job):
    jobs.start_stage(store, claim(store), STAGE)
    broker = Broker(store)
    broker.dispatch()
    broker.dispatch()
    assert queued(store, PartRow.sent_at.is_not(None)) == queued(store)[:2]
