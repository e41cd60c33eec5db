"""A PostgreSQL and a Redis of the tests' own, on loopback."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.service import until

DEBIANS = ":".join(map(str, Path("/usr/lib/postgresql").glob("*/bin")))


def program(name):
    return shutil.which(name, path=f"{DEBIANS}:{os.environ['PATH']}")


def installed():
    return program("initdb") and program("redis-server")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Server:
    def __enter__(self):
        self.port, self.password = free_port(), secrets.token_hex(8)
        self.folder = Path(tempfile.mkdtemp(prefix="gclab-test-"))
        self.prepare()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def prepare(self):
        pass

    def run(self, *command, **how):
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen(
                [*map(str, command)], cwd=self.folder, stdout=log, stderr=log, **how
            )


class PostgreSQL(Server):
    account = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root

    def prepare(self):
        (self.folder / "password").write_text(self.password)
        if self.account:
            shutil.chown(self.folder, self.account)
        options = ["--username=gclab", "--auth=password", "--pwfile=password", "--encoding=UTF8"]
        assert not self.run(
            program("initdb"), "--no-sync", *options, "data", user=self.account
        ).wait()

    def start(self):
        where = ["-h", "127.0.0.1", "-p", self.port, "-k", self.folder]
        self.process = self.run(program("postgres"), "-D", "data", *where, user=self.account)
        until(lambda: not subprocess.call([program("pg_isready"), "-q", *map(str, where[:4])]))

    def stop(self):
        """As in a crash: it recovers from its log at the next start."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def url(self, database):
        return f"postgresql://gclab:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)


class Redis(Server):
    def start(self):
        where = ["--bind", "127.0.0.1", "--port", self.port]
        self.process = self.run(
            program("redis-server"), *where, "--save", "", "--requirepass", self.password
        )
        until(self.listens)

    def listens(self):
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", self.port))

    def stop(self):
        self.process.kill()
        self.process.wait()

    def url(self):
        return f"redis://:{self.password}@127.0.0.1:{self.port}/0"
