"""The child that draws figures and writes files on request."""

from pathlib import Path
from typing import Any

from gccore import Result, output
from gccore.output import Selection
from gclab_api.forking import serve

_kept: list[Result] = []  # the last result, so that moving a slider costs only the drawing


def render(order: dict[str, Any]) -> dict[str, Any]:
    if order["source"]:
        _kept[:] = [Result.load(order["source"])]
    if order["name"] not in output.names_for(_kept[0]):
        return {"missing": output.names_for(_kept[0])}
    output.write(_kept[0], order["name"], Selection.parse(order["selection"]), Path(order["file"]))
    return {}


if __name__ == "__main__":
    output.load_drawing()
    serve(render)
