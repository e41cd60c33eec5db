"""The child that reads a user's file under a cap on memory. It takes and gives JSON."""

import json
import resource
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gccore import readers
from gccore.errors import InputError
from gccore.limits import Limits
from gccore.readers.options import ReadOptions
from gccore.series import Series
from gclab_store.blobs import Folder


def parse(order: dict[str, Any]) -> dict[str, Any]:
    limits = Limits(**order["limits"])
    if "join" in order:
        pieces = [Series.load(Path(path)) for path in order["join"]]
        series = readers.join_trials(pieces, limits, order["labels"])
    else:
        options = ReadOptions.parse(order["options"])
        series = readers.read_file(Path(order["upload"]), order["name"], options, limits)
    return {
        "series_blob": Folder(Path(order["folder"])).put(series.save),
        "description": series.describe(),
        "outline": asdict(series.outline()),
    }


def main() -> None:
    order = json.load(sys.stdin)
    with suppress(ValueError):  # the system's own cap is lower
        resource.setrlimit(resource.RLIMIT_DATA, (order["memory"], order["memory"]))
    try:
        reply = parse(order)
    except InputError as error:
        reply = {"refused": str(error)}
    except MemoryError:
        reply = {"too_large": f"Reading the file takes more than {order['memory']:,} bytes."}
    except OSError as error:
        reply = {"errno": error.errno}
    json.dump(reply, sys.stdout)


if __name__ == "__main__":
    main()
