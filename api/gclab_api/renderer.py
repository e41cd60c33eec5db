"""The child that draws figures and writes files on request. It takes and gives lines of JSON."""

import json
import select
import sys
from pathlib import Path
from typing import Any

from gccore import Result, output
from gccore.output import Selection
from gclab_api.children import answer, cap_memory
from gclab_store.exiting import without_teardown

IDLE_SECONDS = 300


def main() -> None:
    """It keeps the last result, so that moving a slider costs only the drawing."""
    cap_memory(int(sys.argv[1]))
    kept: list[Result] = []

    def render(order: dict[str, Any]) -> dict[str, Any]:
        if order["source"]:
            kept.clear()
            kept.append(Result.load(order["source"]))
        if order["name"] not in output.names_for(kept[0]):
            return {"missing": output.names_for(kept[0])}
        output.write(
            kept[0], order["name"], Selection.parse(order["selection"]), Path(order["file"])
        )
        return {}

    while select.select([sys.stdin], [], [], IDLE_SECONDS)[0] and (line := sys.stdin.readline()):
        print(json.dumps(answer(render, json.loads(line))), flush=True)


if __name__ == "__main__":
    with without_teardown():
        main()
