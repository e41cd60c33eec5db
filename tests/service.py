"""A real `gclab serve`, for tests to start, use and kill."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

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
    def __init__(self, folder, *arguments, command=GCLAB, **settings):
        self.folder, self.command, self.arguments = folder, command, arguments
        self.data_dir = folder / "data"
        outside = {k: v for k, v in os.environ.items() if not k.startswith(("GCLAB", "PYTHONPATH"))}
        settings = {"data_dir": self.data_dir, **settings}
        self.environment = outside | {f"GCLAB_{k.upper()}": str(v) for k, v in settings.items()}

    def __enter__(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [self.command, "serve", "--port", "0", *self.arguments],
                cwd=self.folder,
                env=self.environment,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                start_new_session=True,
            )
        greeting = self.process.stdout.readline()
        assert greeting, (self.folder / "log").read_text()
        self.link = greeting.split()[-1]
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
        self.process.send_signal(signal.SIGINT)
        self.process.communicate(timeout=30)

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def fit_processes(self):
        found = []
        for process in self.descendants():
            with suppress(psutil.Error):
                if "spawn_main" in " ".join(process.cmdline()):
                    found.append(process)
        return found

    def gclab(self, *arguments):
        return subprocess.run(
            [self.command, *map(str, arguments)],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=300,
        )
