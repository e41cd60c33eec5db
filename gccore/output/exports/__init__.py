"""The files that a result is given as. The libraries that write them load only when needed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path

from gccore.base.errors import InputError, listed
from gccore.output import figures
from gccore.output.selection import Focus
from gccore.results.result import Result


@dataclass(frozen=True)
class Export:
    media_type: str
    write: Callable[[Result, Focus], Iterable[bytes]]
    stored: bool = False  # it is made with the result, and not on request


def _by(module: str, function: str, result: Result, focus: Focus) -> Iterable[bytes]:
    made = getattr(import_module(f"gccore.output.exports.{module}"), function)(
        focus.recalled(result)
    )
    return [made] if isinstance(made, bytes) else map(str.encode, made)


def _figure(name: str, form: str, result: Result, focus: Focus) -> Iterable[bytes]:
    return [figures.draw(result, name, focus).to_bytes(form)]


RESULT_FILE, CSV = "result.json", "text/csv; charset=utf-8"
EXPORTS = {
    RESULT_FILE: Export(
        "application/json",
        lambda result, focus: map(str.encode, focus.recalled(result).json_pieces()),
        stored=True,
    ),
    "edges.csv": Export(CSV, partial(_by, "tables", "edges"), stored=True),
    "scores.csv": Export(CSV, partial(_by, "tables", "scores"), stored=True),
    "result.npz": Export("application/zip", partial(_by, "arrays", "npz")),
    "result.mat": Export("application/x-matlab-data", partial(_by, "arrays", "mat")),
    "graph.graphml": Export("application/graphml+xml", partial(_by, "graphs", "graphml")),
    "report.html": Export("text/html; charset=utf-8", partial(_by, "report", "html")),
    **{
        f"{name}.{form}": Export(media_type, partial(_figure, name, form))
        for name in figures.FIGURES
        for form, media_type in (("png", "image/png"), ("svg", "image/svg+xml"))
    },
}


def names_for(result: Result) -> list[str]:
    absent = figures.FIGURES.keys() - figures.available(result)
    return [name for name in EXPORTS if name.partition(".")[0] not in absent]


def write(result: Result, name: str, focus: Focus, path: Path) -> None:
    pieces = EXPORTS[name].write(result, focus)  # a refusal comes before the file is touched
    with path.open("wb") as file:
        file.writelines(pieces)


def save(result: Result, path: Path) -> list[str]:
    """Every file into a folder, or one file in the format of its ending. Returns their names."""
    if path.is_dir() or not path.suffix:
        path.mkdir(parents=True, exist_ok=True)
        for name in (names := names_for(result)):
            write(result, name, Focus(), path / name)
        return names
    alike = [name for name in EXPORTS if name.endswith(path.suffix.lower())]
    if not alike:
        endings = dict.fromkeys(Path(name).suffix for name in EXPORTS)
        raise InputError(f"Save to a folder, or to a file that ends in {listed(endings)}.")
    write(result, path.name if path.name in alike else alike[0], Focus(), path)
    return [path.name]
