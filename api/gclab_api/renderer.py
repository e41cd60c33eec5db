"""The child that draws figures, writes files and gives views of a result, on request."""

import gc
import json
from functools import lru_cache
from pathlib import Path
from typing import Any

from gccore import Result, output
from gccore.output import Listing, Selection
from gclab_api.forking import serve

_kept: list[Result] = []  # the last result, so that moving a slider costs only the drawing


def render(order: dict[str, Any]) -> dict[str, Any]:
    if order["source"]:
        _kept[:] = [_load(order["source"])]
        _at_rate.cache_clear()
    view, name, path = order["view"], order["name"], Path(order["file"])
    selection = (Listing if view == "graph" else Selection).parse(order["selection"])
    names = output.names_for(_kept[0]) + output.names_for(selection.of_subject(_kept[0]))
    if name and (f"{name}.svg" if view == "figure" else name) not in names:
        return {"missing": output.names_for(_kept[0])}
    result = _at_rate(selection.fdr)
    if view == "file":
        output.write(result, name, selection, path)
    else:
        path.write_text(json.dumps(_view(result, selection, order), allow_nan=False))
    return {}


def _view(result: Result, selection: Any, order: dict[str, Any]) -> Any:
    match order["view"]:
        case "overview":  # it gives the fit's own rate too
            return output.overview(result, selection) | {"own_rate": _kept[0].settings["fdr"]}
        case "graph":
            return output.graph_view(result, selection)
        case "edge":
            return output.edge_view(result, selection)
        case "figure":
            return output.draw(result, order["name"], selection).to_map()
    results = dict(zip(order["labels"], [result, *map(_load, order["others"])], strict=True))
    return {"tables": [it._asdict() for it in output.side_by_side(output.compare(results))]}


@lru_cache(maxsize=1)
def _at_rate(fdr: float | None) -> Result:
    return Selection(fdr=fdr).recalled(_kept[0])


def _load(path: str) -> Result:
    """The collector would walk a large result's lists again and again while they are built."""
    gc.disable()
    try:
        return Result.load(path)
    finally:
        gc.freeze()
        gc.enable()


if __name__ == "__main__":
    output.load_drawing()
    serve(render)
