"""Which part goes to which worker, and what a worker or a job is refused."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from sqlalchemy import select, update

from gccore import InputError
from gclab_store import holds, leases, routing, users, versions, work, workers
from gclab_store.bells import Bell
from gclab_store.broker import Broker
from gclab_store.database import locked
from gclab_store.errors import TooLargeError
from gclab_store.tables import Fact, Hold, Job, User, new_id
from tests.store.test_jobs import CPU, GPU, STAGE, claim, finish, lapse, now, submit

TEST = {"kind": "RunEdgeTest", "share": 0.1, "can_use_gpu": False}


def arrive(store, *identities):
    for identity in identities:
        workers.beat(store, identity, busy=False)


def sent(store):
    with store.database.write() as session:
        return routing.choose(store, session)


def test_one_part_is_sent_for_each_free_worker_and_a_doubled_message_does_nothing(store, owner):
    submit(store, owner("ada"))
    work.add_page(store, claim(store), STAGE)
    assert not sent(store)
    arrive(store, CPU, other := replace(CPU, id="d"))
    first, second = sent(store)
    assert (first.queue, first.kind, sent(store)) == (CPU.queues[0], "Search", [])
    assert leases.claim(store, CPU, first.part_id)
    assert not leases.claim(store, other, first.part_id) and not sent(store)
    lapse(store)  # the first's worker is silent, and the second's message is lost
    leases.recover(store)
    assert not leases.claim(store, other, second.part_id)
    assert [it.part_id for it in sent(store)] == [first.part_id]


@pytest.mark.skipif(sys.platform != "linux", reason="a bell is a socket of Linux's")
@pytest.mark.parametrize("backend", [{}], ids=["embedded"])
def test_a_free_worker_is_woken_when_its_broker_is_a_file(store, owner):
    arrive(store, worker := replace(CPU, id=new_id()), replace(CPU, id="one with no bell"))
    bell = Bell(worker.id)
    submit(store, owner("ada"))
    Broker(store).dispatch()
    began = time.monotonic()
    bell.wait(30)
    assert time.monotonic() - began < 10


def test_a_gpu_jobs_other_parts_go_to_the_cpus_unless_there_are_none(store, owner):
    job = submit(store, owner("ada"), device="cuda")
    arrive(store, CPU)
    assert (sent(store), now(store, job).state) == ([], "queued")
    work.add_page(store, claim(store, GPU), [TEST, TEST, STAGE[0]])
    arrive(store, GPU, replace(GPU, id="h"))
    assert {(it.queue, it.kind) for it in sent(store)} == {
        (GPU.queues[0], "Search"),
        (CPU.queues[0], TEST["kind"]),
    }
    workers.leave(store, CPU)
    assert [(it.queue, it.kind) for it in sent(store)] == [(GPU.queues[0], TEST["kind"])]


def test_a_job_is_admitted_by_the_largest_worker_and_runs_only_where_it_fits(store, owner):
    dataset, small = owner("ada"), replace(CPU, id="s", memory_bytes=2**29)
    large = {"model": "clstm", "hidden_units": 256, "max_lag": 200, "epochs": 1}
    arrive(store, small)
    with pytest.raises(
        InputError, match=r"GiB of memory, and can have 0.5 GiB here. Lower (max_lag|hidden)"
    ):
        submit(store, dataset, **large)
    arrive(store, CPU)
    submit(store, dataset, **large)
    (message,) = sent(store)
    assert message.queue in CPU.queues and message.queue not in small.queues
    submit(store, dataset)
    (fits_both,) = sent(store)
    assert fits_both.queue in {*CPU.queues} & {*small.queues} and not sent(store)
    assert not leases.claim(store, small, message.part_id)
    assert leases.claim(store, CPU, message.part_id)


def test_a_job_that_cannot_end_in_time_is_refused_with_what_to_lower(store, owner):
    with pytest.raises(InputError, match=r"days of workers' time.* 86,400 s. Lower epochs, lower"):
        submit(store, owner("ada"), model="cmlp", hidden_units=256, layers=8, epochs=10**6)


def test_only_another_users_small_job_is_a_guest(store, owner):
    submit(store, ada := owner("ada"))
    host = claim(store)
    submit(store, ada), submit(store, bo := owner("bo"), model="cmlp", epochs=10**6)
    assert not leases.claim_guest(store, CPU, host)
    small = submit(store, bo)
    assert leases.claim_guest(store, CPU, host).job_id == small.id


def test_a_worker_of_another_version_gets_nothing_and_a_new_version_starts_jobs_again(store, owner):
    job, old = submit(store, owner("ada")), replace(CPU, id="o", version="0.0.1")
    with store.database.write() as session:
        session.add(Fact(name="version", value=old.version))
    work.add_page(store, claim(store, old), STAGE)
    finish(store, claim(store, old))
    held = claim(store, old)
    versions.announce(store)
    arrive(store, old)
    assert not (leases.renew(store, held) or sent(store) or claim(store, old))
    assert not {*old.queues} & {*CPU.queues}
    assert (work.describe(store, claim(store)).part, now(store, job).progress) == (None, 0)


def test_uploads_under_way_count_towards_the_quota(store, owner):
    dataset = owner("ada")
    user, store.config.quota_bytes = dataset.user_id, dataset.stored_bytes + 1000
    with ThreadPoolExecutor(8) as pool:
        tries = [pool.submit(holds.take, store, user, str(at), 300) for at in range(8)]
    assert sum(isinstance(each.exception(), TooLargeError) for each in tries) == 5
    with store.database.write() as session:
        session.execute(update(Hold).values(until=0))  # as after a crash of the API
    holds.take(store, user, "again", 1000)


def test_a_write_that_hangs_on_postgresql_holds_up_no_other_user(store, owner):
    if store.database.embedded:
        pytest.skip("SQLite has one writer at a time")
    job, bo = submit(store, owner("ada")), owner("bo")
    lease = claim(store)
    with store.database.write() as session:
        session.scalar(locked(Job, Job.id == job.id))
        users.lock(session, job.user_id)
        assert leases.renew(store, lease)
        other = submit(store, bo)
        work.succeed(store, claim(store), {}, [("result.json", b"")])
        assert session.scalar(select(User.name).filter_by(id=job.user_id))  # it is still open
    assert now(store, other).state == "succeeded"


def test_many_workers_on_one_job_plan_its_next_stage_once(store, owner):
    submit(store, owner("ada"))
    work.add_page(store, claim(store), STAGE * 3)
    held = [claim(store) for _ in STAGE * 3]
    store.job_folder(held[0].job_id).create()
    with ThreadPoolExecutor(6) as pool:
        [*pool.map(lambda lease: work.finish_part(store, lease, "blob"), held)]
    assert claim(store) and not claim(store)
