"""The child that draws figures, writes files, gives views of a result and answers questions to it.

Results come to it over its socket, and what it makes goes back that way, so it writes no file.
"""

import gc
import json
from functools import lru_cache
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any

from gccore import InputError, Result, asking, readers, report
from gccore.base import read_json
from gccore.report import EXPORTS, RESULT_FILE, Listing, Selection
from gclab_api.forking import serve
from gclab_store import pieces

_kept: list[Result] = []  # its job's result, so that moving a slider costs only the drawing


def render(order: dict[str, Any]) -> dict[str, Any]:
    """The order's `results` give the name of each stored file that came, and its count of pieces.

    A child's first order begins with its own job's. Any others are to be compared with that.
    """
    arrived = iter(order["pieces"])
    results = (_load(name, [*islice(arrived, count)]) for name, count in order["results"])
    if not _kept:
        _kept.append(next(results))
        gc.freeze()  # it lasts as long as this process, so no collection need walk it
    view, name = order["view"], order["name"]
    if view == "reply":
        return {"pieces": pieces.compressed([_reply(**order["asked"])])}
    selection = (Listing if view == "graph" else Selection).parse(order["selection"])
    if name is not None and not _has(f"{name}.svg" if view == "figure" else name, selection):
        return {"missing": report.names_for(_kept[0])}
    result = _at_rate(selection.fdr)
    if view == "file":
        return {"pieces": pieces.compressed(EXPORTS[name].write(result, selection))}
    shown = json.dumps(_view(result, selection, order, [*results]), allow_nan=False)
    return {"pieces": pieces.compressed([shown.encode()])}


def _reply(name: str, given: dict[str, Any], data: str | None, form: str) -> bytes:
    """data is the path of a stored series. The API has checked that its user may see it."""
    try:
        series = None if data is None else readers.load(Path(data))
    except FileNotFoundError:
        raise InputError("The dataset has just been deleted.", "data") from None
    return report.reply_as(form, asking.ask(_kept[0], asking.QUESTIONS[name].parse(given), series))


def _has(name: str, selection: Selection) -> bool:
    """A subject may have a figure that the population lacks."""
    export = EXPORTS.get(name)
    return bool(export and any(map(export.applies, (_kept[0], selection.of_subject(_kept[0])))))


def _view(result: Result, selection: Any, order: dict[str, Any], others: list[Result]) -> Any:
    match order["view"]:
        case "overview":  # it gives the fit's own rate too
            own = {"own_rate": _kept[0].settings["fdr"], "questions": asking.offer(result)}
            return report.overview(result, selection) | own
        case "graph":
            return report.graph_view(result, selection)
        case "edge":
            return report.edge_view(result, selection)
        case "figure":
            return report.draw(result, order["name"], selection).to_map()
    results = dict(zip(order["labels"], [result, *others], strict=True))
    return {"tables": [*map(report.as_json, report.side_by_side(report.compare(results)))]}


@lru_cache(maxsize=1)
def _at_rate(fdr: float | None) -> Result:
    return Selection(fdr=fdr).recalled(_kept[0])


def _load(name: str, compressed: list[bytes]) -> Result:
    """The collector would walk a large result's lists again and again while they are built."""
    file = BytesIO()
    file.writelines(pieces.expanded(compressed))
    file.seek(0)
    gc.disable()
    try:
        if name == RESULT_FILE:
            return Result.from_dict(read_json(file.getvalue()))
        return Result.from_packed(file)
    finally:
        gc.enable()


if __name__ == "__main__":
    report.load_drawing()
    serve(render)
