import zlib
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest
from sqlalchemy import update

from gccore import Result, Settings
from gccore.data.outline import Outline
from gccore.evaluation.truth import Truth
from gccore.results.graph import Graph
from gclab_store import datasets, jobs, leases, owned, results, users, work, workers
from gclab_store.errors import ConflictError, NotFoundError, TooLargeError, TooManyError
from gclab_store.tables import Dataset, Job, PartRow

STAGE = [{"kind": "Search", "share": 0.2, "restart": at, "can_use_gpu": True} for at in range(4)]
CPU = workers.Identity("c", "here:1", "cpu", 2**33, 2)
GPU = workers.Identity("g", "here:2", "cuda:0 (Big)", 2**33, 2)


@pytest.fixture
def dataset(owner):
    return owner("ada")


@pytest.fixture
def job(store, dataset):
    return submit(store, dataset)


def submit(store, dataset, **settings):
    return jobs.submit(store, dataset.user_id, dataset.id, Settings(**settings))


def claim(store, worker=CPU):
    leases.recover(store)
    return leases.claim_next(store, worker)


def given(store):
    return work.describe(store, claim(store))


def finish(store, lease, seconds=0):
    """As if the part had taken that long."""
    with store.database.write() as session:
        session.execute(update(PartRow).values(charged_at=PartRow.charged_at - seconds))
    (folder := store.job_folder(lease.job_id)).create()
    blob = folder.put(lambda file: file.write(lease.part_id.encode()))
    work.finish_part(store, lease, blob)
    return blob


def lapse(store):
    with store.database.write() as session:
        session.execute(update(PartRow).where(PartRow.lease_until > 0).values(lease_until=1))


def now(store, job):
    return owned.get(store, Job, job.user_id, job.id)


def test_of_many_claims_one_wins(store, job):
    with ThreadPoolExecutor(8) as pool:
        assert sum(map(bool, pool.map(claim, [store] * 8))) == 1
    assert now(store, job).state == "running"


def test_a_lost_lease_writes_nothing(store, job):
    stale = claim(store)
    lapse(store)
    fresh = claim(store)
    assert not leases.renew(store, stale) and not work.report(store, stale, 0.5)
    work.fail(store, stale, "too late")
    work.add_page(store, stale, STAGE)
    work.succeed(store, stale, {}, [("result.json", b"")])
    assert (now(store, job).state, claim(store)) == ("running", None)
    assert leases.renew(store, fresh)


def test_the_next_stage_is_planned_when_the_last_part_ends(store, job):
    work.add_page(store, claim(store), STAGE)
    for lease in [claim(store) for _ in STAGE]:
        assert not claim(store)
        blob = finish(store, lease)
    finish(store, lease)  # as after a commit whose answer was lost
    assert now(store, job).progress == pytest.approx(0.8)
    planning = given(store)
    assert (planning.part, planning.finished[3], claim(store)) == (None, (STAGE[3], blob), None)


def test_a_job_whose_outputs_are_gone_starts_again(store, job):
    work.add_page(store, claim(store), STAGE)
    blobs = [finish(store, claim(store)) for _ in STAGE]
    (store.job_folder(job.id).path / blobs[2]).unlink()
    assert given(store) is None
    planning = given(store)
    assert (planning.part, planning.finished, now(store, job).progress) == (None, [], 0)


def test_a_long_stage_is_planned_a_page_at_a_time(store, job):
    work.add_page(store, claim(store), STAGE[:2], has_more=True)
    finish(store, claim(store)), finish(store, claim(store))
    page = work.describe(store, lease := claim(store))
    assert (page.part, page.finished, page.skip) == (None, [], 2)
    work.add_page(store, lease, STAGE[2:])
    finish(store, claim(store)), finish(store, claim(store))
    assert [part for part, _ in given(store).finished] == STAGE


def test_a_slice_keeps_only_its_last_state_and_forgives_earlier_crashes(store, job):
    work.add_page(store, claim(store), STAGE[:1])
    (folder := store.job_folder(job.id)).create()
    for state in (b"1", b"2", b"3"):
        work.hand_back(store, claim(store), "signal 9")
        blob = folder.put(lambda file: file.write(state))  # noqa: B023
        work.finish_slice(store, claim(store), blob, 0.5)
    assert [given(store).saved_blob] == [blob] == [path.name for path in folder.path.iterdir()]
    assert now(store, job).progress == pytest.approx(0.1)


def test_three_crashes_fail_the_job_and_handing_back_does_not(store, job):
    for crash in [None, None, None, "signal 9", "signal 9"]:
        work.hand_back(store, claim(store), crash)
    assert now(store, job).state == "running"
    work.hand_back(store, claim(store), "signal 9")
    assert now(store, job).state == "failed"
    assert "died 3 times (signal 9)" in now(store, job).error


def test_an_error_that_quotes_a_nul_or_a_lone_surrogate_is_stored(store, job):
    work.fail(store, claim(store), "No a\0b, and no c\udcb5d.")
    assert now(store, job).error == "No a b, and no c d."


def test_a_part_that_takes_every_worker_down_fails_its_job(store, job):
    for _ in range(leases.MOST_LAPSES):
        assert claim(store)
        lapse(store)
    assert not claim(store)
    assert "went silent" in now(store, job).error


def test_a_deleted_dataset_serves_its_jobs_and_is_then_freed(store, job, dataset):
    datasets.delete(store, job.user_id, dataset.id)
    for again in (submit, lambda *_: owned.get(store, Dataset, job.user_id, dataset.id)):
        with pytest.raises(NotFoundError):
            again(store, dataset)
    assert work.describe(store, lease := claim(store)).series.exists()
    jobs.cancel(store, job.user_id, job.id)
    assert not leases.renew(store, lease)
    assert not list(store.files.glob("*/*"))
    assert users.get(store, job.user_id).stored_bytes == now(store, job).stored_bytes < 200


def test_a_large_result_comes_back_whole_and_counts_as_storage(store, job, dataset, monkeypatch):
    monkeypatch.setattr("gclab_store.pieces.PIECE_BYTES", 101)
    monkeypatch.setattr("gclab_store.pieces.HELD_BYTES", 500)
    result = Result(
        Graph([f"é{at}" for at in range(9)], {"scores": np.random.default_rng(0).random((9, 9))})
    )
    work.succeed(store, claim(store), {}, results.pack(result))
    pieces = list(results.stream(store, job.user_id, job.id, "result.json"))
    assert len(pieces) > 10
    assert b"".join(pieces).decode() == "".join(result.json_pieces())
    assert users.get(store, job.user_id).stored_bytes > dataset.stored_bytes > 0
    jobs.remove(store, job.user_id, job.id)
    assert users.get(store, job.user_id).stored_bytes == dataset.stored_bytes


def test_quotas_hold_against_requests_that_race(store, dataset, owner):
    store.config.quota_jobs = 3
    with ThreadPoolExecutor(8) as pool:
        submits = [pool.submit(submit, store, dataset) for _ in range(8)]
        wait(submits)
        in_use = users.get(store, dataset.user_id).stored_bytes
        store.config.quota_bytes = in_use + 1.5 * dataset.stored_bytes
        uploads = [pool.submit(owner, "ada") for _ in range(4)]
    assert sum(isinstance(each.exception(), TooManyError) for each in submits) == 5
    assert sum(isinstance(each.exception(), TooLargeError) for each in uploads) == 3
    assert len(list(store.files.glob("*/*"))) == 2
    assert submit(store, owner("bo"))


def test_users_take_turns_however_many_jobs_each_has(store, dataset, owner):
    for _ in range(5):
        submit(store, dataset)
        work.add_page(store, claim(store), STAGE)
    for _ in range(6):
        finish(store, claim(store), seconds=10)
    late = submit(store, owner("bo"))
    leases = [claim(store), claim(store)]
    work.add_page(store, next(each for each in leases if each.job_id == late.id), STAGE)
    turns = []
    for _ in range(6):
        finish(store, lease := claim(store), seconds=10)
        turns.append(lease.job_id == late.id)
    assert [sum(turns[at : at + 2]) for at in (0, 2, 4)] == [1, 1, 1]


def test_a_new_job_overtakes_a_large_one_of_the_same_user(store, job, dataset):
    work.add_page(store, claim(store), STAGE)
    finish(store, claim(store), seconds=5)
    small = submit(store, dataset)
    work.add_page(store, claim(store), STAGE)
    assert [claim(store).job_id for _ in range(5)] == [small.id] * 4 + [job.id]


def test_a_truth_stored_as_plain_lists_reaches_the_worker_and_matches_its_key(store, dataset):
    """Version 0.1.0 stored them so."""

    def with_truth(edges):
        truth = Truth.parse({"edges": edges})
        return jobs.submit(store, dataset.user_id, dataset.id, Settings(), truth, None, "key")

    job = with_truth([["x", "y"]])
    with store.database.write() as session:
        session.execute(update(Job).values(truth={"edges": [["x", "y"]], "matrix": None}))
    assert with_truth([["x", "y"]]).id == job.id
    with pytest.raises(ConflictError):
        with_truth([["y", "x"]])
    truth = Truth.parse(given(store).truth)
    assert truth.aligned(Outline(**dataset.outline), ["y", "x"]).tolist() == [[0, 1], [0, 0]]


def test_a_result_that_has_begun_to_stream_outlasts_its_job(store, job):
    pieces = [("result.json", zlib.compress(bytes([at]))) for at in range(9)]
    work.succeed(store, claim(store), {}, pieces)
    stream = results.stream(store, job.user_id, job.id, "result.json")
    jobs.remove(store, job.user_id, job.id)
    assert b"".join(stream) == bytes(range(9))
    with pytest.raises(NotFoundError):
        results.stream(store, job.user_id, job.id, "result.json")
