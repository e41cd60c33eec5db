"""`gclab serve`: the API in this process, and usually one worker beside it."""

import fcntl
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import uvicorn

from gccore.base import GclabError
from gccore.evaluation import find_system
from gccore.report import write_simulation
from gclab.client import Client
from gclab_api.app import create_app
from gclab_store import datasets, tokens
from gclab_store.broker import Broker
from gclab_store.config import LOOPBACK, Config
from gclab_store.logs import set_up_logging
from gclab_store.store import Store

DEFAULT_PORT = 8000
DATABASE_SECONDS = STOP_SECONDS = 10
WORKER_RESTART_SECONDS = 2


def serve(config: Config, host: str, port: int | None, demo: bool, with_worker: bool) -> None:
    set_up_logging()
    everywhere = host in ("0.0.0.0", "::")
    if host not in LOOPBACK:
        names = [socket.gethostname()] if everywhere else [host]
        config.allowed_hosts = [*config.allowed_hosts, *names]
    with ExitStack() as stack:
        store = stack.enter_context(closing(Store(config, DATABASE_SECONDS)))
        if config.database_url:
            datasets.require_files(store)
        if with_worker:
            _lock(stack, config)
        listener = _listen(host, port)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms
        name = "127.0.0.1" if everywhere else f"[{host}]" if ":" in host else host
        url = f"http://{name}:{listener.getsockname()[1]}"
        token = tokens.admin_token(store)
        broker = Broker(store)
        threading.Thread(target=broker.answers, daemon=True).start()  # for its warning
        settings = uvicorn.Config(
            create_app(store, broker), log_level="warning", timeout_graceful_shutdown=3
        )
        server = uvicorn.Server(settings)
        # uvicorn raises the signal again once it has stopped; the clean-up must still run.
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(stop, server.handle_exit)
        if with_worker:
            (worker := Worker(config)).start()
            stack.callback(worker.stop)
        config.url_file.write_text(url + "\n")
        threading.Thread(target=_greet, args=(config, url, token, demo), daemon=True).start()
        server.run(sockets=[listener])
        with suppress(FileNotFoundError):
            if with_worker and config.url_file.read_text().strip() == url:  # else it may be in use
                config.url_file.unlink()


def _lock(stack: ExitStack, config: Config) -> None:
    lock = stack.enter_context((config.data_dir / "lock").open("w"))
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise GclabError(
            f"A service is already running on {config.data_dir}. Stop it, or use --data-dir, or "
            "add a second API with --no-worker."
        ) from None


def _listen(host: str, port: int | None) -> socket.socket:
    """With no port asked for: the usual one, or any that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if port is None:
        with suppress(OSError):
            return socket.create_server((host, DEFAULT_PORT), family=family)
    try:
        return socket.create_server((host, port or 0), family=family)
    except OSError as error:
        raise GclabError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None


def _greet(config: Config, url: str, token: str, demo: bool) -> None:
    """The token is printed only with the demo, since a service's output often goes to a log."""
    if demo:
        with Client(url, token) as client:
            if next(client.jobs(), None) is None:
                _queue_example(client)
    link = f"{url}/#token={token}" if demo else url
    print(f"gclab is running at {link}", flush=True)
    print(f"Its data and token are in {config.data_dir}. Ctrl-C stops it.", file=sys.stderr)


def _queue_example(client: Client) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path, truth = Path(folder) / "simulated example.csv", Path(folder) / "truth.csv"
        write_simulation(*find_system("eeg")(2000), path, truth)
        client.submit(client.upload(path)["id"], truth=truth)


class Worker(threading.Thread):
    """Keeps one worker process alive. It ends when its stdin closes, so it never outlives this."""

    def __init__(self, config: Config) -> None:
        super().__init__(daemon=True)
        self._command = [sys.executable, "-P", "-m", "gclab_worker"]
        self._environment = os.environ | {"GCLAB_DATA_DIR": str(config.data_dir)}
        self._stopping = threading.Event()

    def run(self) -> None:
        while not self._stopping.is_set():
            with subprocess.Popen(
                self._command,
                env=self._environment,
                stdin=subprocess.PIPE,
                stdout=sys.stderr,
                start_new_session=True,  # so that Ctrl-C reaches it once, from here
            ) as process:
                while process.poll() is None and not self._stopping.is_set():
                    time.sleep(0.1)
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(STOP_SECONDS)
                process.kill()
            if not self._stopping.wait(WORKER_RESTART_SECONDS):
                print("The worker stopped, and is being started again.", file=sys.stderr)

    def stop(self) -> None:
        self._stopping.set()
        self.join()
