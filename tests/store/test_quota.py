"""A user's storage stays within their quota, whatever their jobs hold and however many they are."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select

from gccore import Settings
from gccore.evaluation.truth import Truth
from gclab_store import jobs, owned, users, work
from gclab_store.errors import TooLargeError
from gclab_store.tables import Job, ResultPiece
from tests.store.test_jobs import STAGE, claim, finish, now, submit


@pytest.fixture
def dataset(owner):
    return owner("ada")


def used(store, dataset):
    """Besides the dataset."""
    return users.get(store, dataset.user_id).stored_bytes - dataset.stored_bytes


def leave_room(store, dataset, size):
    store.config.quota_bytes = dataset.stored_bytes + size


def test_a_jobs_settings_truth_and_tags_count_for_as_long_as_it_is_kept(store, dataset):
    leave_room(store, dataset, 100_000)
    settings = Settings(forbid=[("z", "y")] * 5000, mechanisms=False)  # so its result is small
    truth = Truth.parse({"edges": [["x", "y"]]})
    job = jobs.submit(store, dataset.user_id, dataset.id, settings, truth)
    jobs.cancel(store, job.user_id, job.id)
    given = len(json.dumps([job.settings, truth.packed()]))
    size = used(store, dataset)
    assert given < size < given + 200
    with pytest.raises(TooLargeError, match=r"settings.*storage quota.*Delete datasets or jobs"):
        jobs.submit(store, dataset.user_id, dataset.id, settings)

    leave_room(store, dataset, size + 100)
    with pytest.raises(TooLargeError):
        owned.change(store, Job, job.user_id, job.id, tags=["a" * 100])
    for name in ("a" * 80, "a"):
        owned.change(store, Job, job.user_id, job.id, name=name)
        assert used(store, dataset) == size + len(f', "{name}"')
    jobs.remove(store, job.user_id, job.id)
    assert used(store, dataset) == 0


def test_jobs_whose_results_will_not_fit_are_refused_at_submit(store, dataset):
    held = (first := submit(store, dataset, spectrum=True)).stored_bytes
    assert held > 8 * 3 * 3 * 100  # a value for each pair and frequency
    leave_room(store, dataset, 3.5 * held)
    with ThreadPoolExecutor(8) as pool:
        tries = [pool.submit(submit, store, dataset, spectrum=True) for _ in range(8)]
    assert sum(isinstance(each.exception(), TooLargeError) for each in tries) == 6
    jobs.cancel(store, first.user_id, first.id)
    assert submit(store, dataset, spectrum=True)


def test_of_results_that_are_larger_than_expected_only_those_that_fit_are_stored(store, dataset):
    leave_room(store, dataset, 1_000_000)
    queued = [submit(store, dataset) for _ in range(6)]
    held, result = [claim(store) for _ in queued], [("result.json", bytes(400_000))]
    with ThreadPoolExecutor(6) as pool:
        [*pool.map(lambda lease: work.succeed(store, lease, {}, result), held)]
    ended = [now(store, job) for job in queued]
    errors = [job.error for job in ended if job.state == "failed"]
    assert len(errors) == 4
    assert all("result" in it and "storage quota" in it and "Delete" in it for it in errors)
    with store.database.read() as session:
        assert session.scalar(select(func.sum(func.length(ResultPiece.data)))) == 800_000
    assert 800_000 < used(store, dataset) == sum(job.stored_bytes for job in ended) < 803_000


def test_a_job_whose_working_files_outgrow_the_quota_fails_before_its_next_stage(store, dataset):
    leave_room(store, dataset, 100_000)
    job = submit(store, dataset)
    for stage in (1, 2):
        work.add_page(store, claim(store), STAGE[:1])
        finish(store, claim(store))
        (store.job_folder(job.id).path / str(stage)).write_bytes(bytes(60_000))
    assert 60_000 < used(store, dataset) < 61_000
    work.add_page(store, claim(store), STAGE[:1])
    assert "storage quota" in now(store, job).error and not claim(store)
    assert used(store, dataset) < 1000 and not store.job_folder(job.id).path.exists()
