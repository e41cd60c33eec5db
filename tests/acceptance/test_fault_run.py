"""Many jobs through two workers, while everything is broken in turn. --fault-jobs sets how many."""

import json
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

import gccore
from gccore.evaluation import simulate
from tests.service import Service, until

LEASE = 3
KINDS = [
    {"model": "var"},
    {"model": "cmlp_s", "restarts": 2, "epochs": 1000},
    {"model": "var", "window": 100, "max_lag": 2},
    {},
]


class Faults:
    def __init__(self, service, servers, chance):
        self.service, (self.postgresql, self.redis), self.chance = service, servers, chance
        self.all = [
            self.kill_worker,
            self.kill_fit,
            self.kill_api,
            self.freeze_worker,
            self.empty_redis,
            self.crash_postgresql,
        ]

    def worker(self):
        return self.chance.choice(self.service.workers[-2:])

    def kill_worker(self):
        (worker := self.worker()).kill()
        worker.wait()
        self.service.workers.remove(worker)
        self.service.add_worker()

    def kill_fit(self):
        until(
            lambda: len([*self.service.client.workers()]) == len(self.service.fit_processes()) == 2
        )
        with suppress(psutil.NoSuchProcess):
            self.chance.choice(self.service.fit_processes()).kill()

    def kill_api(self):
        self.service.kill()
        self.service.start()

    def freeze_worker(self):
        (worker := self.worker()).send_signal(signal.SIGSTOP)
        time.sleep(2.5 * LEASE)
        worker.send_signal(signal.SIGCONT)

    def empty_redis(self):
        self.redis.stop()
        time.sleep(self.chance.uniform(0, 2))
        self.redis.start()

    def crash_postgresql(self):
        self.postgresql.stop()
        time.sleep(self.chance.uniform(0, 2 * LEASE))
        self.postgresql.start()


def without_provenance(result):
    return json.loads("".join(result.json_pieces())) | {"provenance": None}


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_every_accepted_job_ends_with_the_one_right_result(tmp_path, lab, servers, pytestconfig):
    count, chance = pytestconfig.option.fault_jobs, random.Random(pytestconfig.option.fault_seed)
    data = simulate.var(400, channels=4, seed=chance.randrange(1000))[0].values
    wanted = [KINDS[at % len(KINDS)] | {"seed": at} for at in range(count)]
    with Service(tmp_path, "--no-worker", lease_seconds=LEASE, **lab) as service:
        faults, done = Faults(service, servers, chance), []
        service.add_worker(), service.add_worker()
        dataset = service.client.upload(data)["id"]
        until(lambda: len([*service.client.workers()]) == 2)

        def paced():
            """So that submits, and not only fits, meet every fault."""
            for at, settings in enumerate(wanted):
                until(lambda: len(done) >= at * len(faults.all) * max(1, count // 50) / count, 120)  # noqa: B023
                yield {"dataset_id": dataset, **settings}

        with ThreadPoolExecutor() as pool:
            results = pool.submit(
                lambda: service.client.gather(service.client.submit_many(paced()))
            )
            while not results.done() and len(done) < 10 * count:
                for fault in chance.sample(faults.all, len(faults.all)):
                    done.append(fault.__name__)
                    time.sleep(chance.uniform(0.2, 1))
                    fault()
                    time.sleep(chance.uniform(0, 2))
                    if results.done():
                        break
        print(len(done), "faults")
        assert len(set(done)) == len(faults.all)
        assert service.sql("SELECT state, count(*) FROM jobs GROUP BY 1") == [("succeeded", count)]
        assert service.sql("SELECT count(*) FROM result_pieces WHERE name = 'result.json'") == [
            (count,)
        ]
    for settings, result in zip(wanted, results.result(), strict=True):
        assert without_provenance(result) == without_provenance(
            gccore.fit(data, device="cpu", **settings)
        )
