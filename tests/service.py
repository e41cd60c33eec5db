"""A real `gclab serve`, for tests to start, use and kill."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import httpx
import psutil
import psycopg

from gclab import Client

GCLAB = str(Path(sys.executable).with_name("gclab"))
SLOW = {"model": "cmlp_s", "epochs": 100_000}


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Service:
    def __init__(self, folder, *arguments, command=GCLAB, port=0, **settings):
        self.folder, self.command, self.arguments = folder, command, arguments
        self.data_dir, self.port, self.workers = folder / "data", port, []
        folder.mkdir(exist_ok=True)
        outside = {k: v for k, v in os.environ.items() if not k.startswith(("GCLAB", "PYTHONPATH"))}
        settings = {"data_dir": self.data_dir, **settings}
        self.environment = outside | {f"GCLAB_{k.upper()}": str(v) for k, v in settings.items()}

    def __enter__(self):
        self.start()
        self.url = (self.data_dir / "url").read_text().strip()
        self.token = (self.data_dir / "token").read_text().strip()
        self.client = Client(self.url, self.token)
        self.http = httpx.Client(
            base_url=self.url, headers={"Authorization": f"Bearer {self.token}"}, timeout=60
        )
        return self

    def __exit__(self, *_):
        self.client.close()
        self.http.close()
        for process in (*self.workers, self.process):
            process.send_signal(signal.SIGCONT)
            process.send_signal(signal.SIGINT if process is self.process else signal.SIGTERM)
        for process in (*self.workers, self.process):
            process.communicate(timeout=30)

    def start(self):
        self.process = self.spawn(
            "serve", "--port", self.port, *self.arguments, stdout=subprocess.PIPE
        )
        greeting = self.process.stdout.readline()
        assert greeting, self.log()
        self.link = greeting.split()[-1]
        self.port = httpx.URL(self.link).port

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def add_worker(self):
        """On one thread."""
        self.workers.append(
            self.spawn("worker", "--device", "cpu", threads={"OMP_NUM_THREADS": "1"})
        )
        return self.workers[-1]

    def spawn(self, *arguments, stdout=None, threads=None):
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen(
                [self.command, *map(str, arguments)],
                cwd=self.folder,
                env=self.environment | (threads or {}),
                stdout=stdout or log,
                stderr=log,
                text=True,
                start_new_session=True,
            )

    def log(self):
        return (self.folder / "log").read_text()

    def sql(self, statement):
        url = self.environment.get("GCLAB_DATABASE_URL")
        connection = (
            psycopg.connect(url) if url else sqlite3.connect(self.data_dir / "gclab.db", 30)
        )
        with closing(connection), connection:
            return connection.execute(statement).fetchall()

    def as_user(self, name):
        """An HTTP client with a new token of that user's."""
        token = self.client.create_token(name)["token"]
        return httpx.Client(
            base_url=self.url, headers={"Authorization": f"Bearer {token}"}, timeout=60
        )

    def processes_of(self, module):
        """Those whose command names the module, each with its parent."""
        parents = {}
        for each in self.descendants():
            with suppress(psutil.NoSuchProcess):  # an idle child may end at any moment
                if any(module in word for word in each.cmdline()):
                    parents[each] = each.parent()
        return parents

    def descendants(self):
        running = [each for each in (self.process, *self.workers) if each.poll() is None]
        return [child for each in running for child in psutil.Process(each.pid).children(True)]

    def fit_processes(self):
        return [*self.processes_of("multiprocessing.spawn")]

    def gclab(self, *arguments):
        return subprocess.run(
            [self.command, *map(str, arguments)],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=300,
        )
