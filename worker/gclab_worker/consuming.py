"""Celery's side of a worker: it takes one message at a time, and the next without delay.

The task runs in a thread, so that Celery can answer `inspect` and Flower meanwhile. A worker that
fetched ahead would hold a part that a free one could run, so it fetches only when it has no task.
Celery's loop would not notice that moment for up to a second, so the pool rings a bell.
"""

import warnings
from contextlib import suppress
from threading import Event
from typing import Any

from celery import bootsteps
from celery.concurrency.thread import TaskPool
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning
from celery.signals import worker_shutting_down
from celery.worker import state

from gclab_store.bells import Bell
from gclab_store.broker import TASK
from gclab_worker.runner import Runner

SQLITE_SECONDS = 0.1  # between looks at a broker that is a file, unless the bell rings


def consume(runner: Runner, connected: Event) -> None:
    """Until SIGTERM or SIGINT. `connected` is set while the broker is."""
    celery, identity, bell = runner.broker.celery, runner.identity, Bell(runner.identity.id)
    on_redis = bool(runner.store.config.broker_url)

    def part(part_id: str, job: str, kind: str) -> str:
        """The job and the kind are there for Celery's tools to show."""
        return "ran" if runner.run_named(part_id) else "passed over"

    class Pool(TaskPool):  # type: ignore[misc]
        def on_apply(self, *given: Any, **named: Any) -> Any:
            running = super().on_apply(*given, **named)
            running.f.add_done_callback(bell.ring)
            return running

    class Listening(bootsteps.StartStopStep):  # type: ignore[misc]
        requires = ("celery.worker.consumer.tasks:Tasks",)

        def start(self, consumer: Any) -> None:
            # On each lost connection Celery warns of late acknowledgement, which is not used. It
            # turns that warning on as it starts, so it can be turned off only now.
            warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)
            if on_redis:
                consumer.hub.add_reader(bell.ear, bell.wait)
            else:
                _read_only_when_free(consumer.connection.transport, bell)
            connected.set()

        def stop(self, consumer: Any) -> None:
            connected.clear()

    def stop(**_: Any) -> None:
        runner.ledger.stopping.set()
        bell.ring()

    celery.task(name=TASK)(part)
    celery.steps["consumer"].add(Listening)
    worker_shutting_down.connect(stop, weak=False)
    # Celery's warning about running as root is about pickle, and these messages are JSON.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    host, _, process = identity.name.rpartition(":")
    celery.Worker(
        hostname=f"gclab-{process}@{host}",
        queues=[*identity.queues],
        pool_cls=Pool,
        concurrency=1,
        quiet=True,
        loglevel="WARNING",
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=not on_redis,
    ).start()


def _read_only_when_free(transport: Any, bell: Bell) -> None:
    """Celery's own `worker_disable_prefetch` is for Redis alone."""
    look = transport.drain_events

    def drain_events(connection: Any, timeout: float | None = None) -> None:
        if not state.reserved_requests:
            with suppress(TimeoutError):
                look(connection, timeout=0)
                return
        bell.wait(SQLITE_SECONDS)
        raise TimeoutError

    transport.drain_events = drain_events
