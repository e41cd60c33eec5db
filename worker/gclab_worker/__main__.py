"""The worker that `gclab serve` starts. It ends when its standard input closes."""

import os
import signal
import sys
import threading

from gclab_store.config import Config
from gclab_worker.app import run_worker


def _stop_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    run_worker(Config())
