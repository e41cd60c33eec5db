"""The table of the files that a result is given as."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from gccore.base.errors import InputError, listed
from gccore.report.exports import (
    arrays,
    differences,
    effects,
    findings,
    graphs,
    report,
    studies,
    tables,
)
from gccore.report.figures import catalog as figures
from gccore.report.selection import Selection
from gccore.results.graph import Graph
from gccore.results.result import Result


@dataclass(frozen=True)
class Export:
    media_type: str
    write: Callable[[Result, Selection], Iterable[bytes]]
    stored: bool = False  # it is made with the result, and not on request
    takes: tuple[str, ...] = ("fdr",)  # of a Selection's keys
    applies: Callable[[Result], object] = lambda result: True
    table: effects.Table | None = None  # its rows, if it is a tidy table


def _whole(
    make: Callable[[Result], bytes | Iterable[str]], result: Result, selection: Selection
) -> Iterable[bytes]:
    """A file that covers every window and state, and so follows only the selection's rate."""
    made = make(selection.recalled(result))
    return [made] if isinstance(made, bytes) else map(str.encode, made)


def _figure(name: str, form: str, result: Result, selection: Selection) -> Iterable[bytes]:
    return [figures.draw(result, name, selection).to_bytes(form)]


def _tidy(table: effects.Table, applies: Callable[[Result], object]) -> Export:
    return Export(CSV, partial(_whole, partial(tables.as_csv, table)), applies=applies, table=table)


def _in_any_graph(has: Callable[[Graph], object]) -> Callable[[Result], bool]:
    return lambda result: any(has(graph) for _, graph in result.graphs())


RESULT_FILE, CSV = "result.json", "text/csv; charset=utf-8"
EXPORTS = {
    RESULT_FILE: Export("application/json", partial(_whole, Result.json_pieces), stored=True),
    "edges.csv": Export(CSV, partial(_whole, tables.edges), stored=True),
    "predictors.csv": _tidy(
        findings.predictors, lambda it: it.has("predictor_p_values") or it.graph.bands
    ),
    "changes.csv": _tidy(findings.changes, _in_any_graph(Graph.changes_of_edges)),
    "leaders.csv": _tidy(findings.leaders, figures.FIGURES["leaders"].applies),
    "scores.csv": Export(CSV, partial(_whole, tables.scores), stored=True),
    "pairs.csv": _tidy(effects.pairs, _in_any_graph(lambda graph: True)),
    "spectrum.csv": _tidy(effects.spectrum, _in_any_graph(lambda graph: graph.spectrum)),
    "bands.csv": _tidy(effects.bands, _in_any_graph(lambda graph: graph.bands)),
    "coefficients.csv": _tidy(effects.coefficients, lambda result: result.has("coefficients")),
    "impulses.csv": _tidy(effects.impulses, lambda result: result.has("impulse_responses")),
    "history.csv": _tidy(effects.history, figures.FIGURES["history"].applies),
    "relations.csv": _tidy(
        effects.relations,
        _in_any_graph(lambda it: it.listings.get("cointegration", {}).get("relations")),
    ),
    "components.csv": _tidy(findings.components, lambda result: result.components),
    "subjects.csv": _tidy(studies.subjects, lambda result: result.graph.subjects),
    "contrasts.csv": _tidy(studies.contrasts, lambda result: result.contrasts),
    "differences.csv": _tidy(differences.table, lambda result: result.differences is not None),
    "leader_contrasts.csv": _tidy(findings.leader_contrasts, lambda it: it.leader_contrasts),
    "result.npz": Export("application/zip", partial(_whole, arrays.npz)),
    "result.mat": Export("application/x-matlab-data", partial(_whole, arrays.mat)),
    "graph.graphml": Export("application/graphml+xml", partial(_whole, graphs.graphml)),
    "report.html": Export("text/html; charset=utf-8", partial(_whole, report.html)),
    **{
        f"{name}.{form}": Export(
            media_type, partial(_figure, name, form), takes=kind.takes, applies=kind.applies
        )
        for name, kind in figures.FIGURES.items()
        for form, media_type in (("png", "image/png"), ("svg", "image/svg+xml"))
    },
}


def names_for(result: Result) -> list[str]:
    return [name for name, export in EXPORTS.items() if export.applies(result)]


def tidy(result: Result, name: str) -> pd.DataFrame:
    """The table of the file with that name, such as "pairs"."""
    if name == "differences" and result.differences is not None:
        return pd.json_normalize(result.differences)
    known = {Path(it).stem: table for it in names_for(result) if (table := EXPORTS[it].table)}
    if name not in known:
        raise InputError(
            f"This result has no table {name[:40]!r}. It has {listed(['edges', *known])}."
        )
    header, *rows = known[name](result)
    return pd.DataFrame(rows, columns=header)


def write(result: Result, name: str, selection: Selection, path: Path) -> None:
    pieces = EXPORTS[name].write(result, selection)  # a refusal comes before the file is touched
    with path.open("wb") as file:
        file.writelines(pieces)


def save(result: Result, path: Path) -> list[str]:
    """Every file into a folder, or one file in the format of its ending. Returns their names."""
    if path.is_dir() or not path.suffix:
        path.mkdir(parents=True, exist_ok=True)
        needing = figures.FIGURES.keys() - figures.unselected(result)
        names = [
            it for it in names_for(result) if it.endswith(".csv") or Path(it).stem not in needing
        ]
        for name in names:
            write(result, name, Selection(), path / name)
        return names
    alike = [name for name in EXPORTS if name.endswith(path.suffix.lower())]
    if not alike:
        endings = dict.fromkeys(Path(name).suffix for name in EXPORTS)
        raise InputError(f"Save to a folder, or to a file that ends in {listed(endings)}.")
    if path.name in alike and path.name not in names_for(result):
        raise InputError(f"This result has no {path.name}. It has {listed(names_for(result), 40)}.")
    usual = next((name for name in alike if Path(name).stem == "network"), alike[0])
    write(result, path.name if path.name in alike else usual, Selection(), path)
    return [path.name]
