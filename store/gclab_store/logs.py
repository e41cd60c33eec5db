"""One form for the log lines of every process."""

import logging


def set_up_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    for package in ("gclab_api", "gclab_worker"):
        logging.getLogger(package).setLevel(logging.INFO)
