"""What the command prints: results to stdout, progress and notes to stderr.

Functions import gccore for themselves, so that --help does not wait for it.
"""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len
from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

if TYPE_CHECKING:
    from gccore import Result

FLOWS = 10  # of a graph that calls no edge
MOST_EDGES = 200
LOG_SECONDS = 2.0
# Scripts read these columns, so they are numbers, and in ASCII.
TERMINAL_SPELLINGS: dict[str, Callable[[Any], str]] = {
    "score": "{:.4f}".format,
    "sign": "{:+d}".format,
}


def printable(text: object) -> str:
    from gccore import base

    return base.printable(text)


def show(line: str) -> None:
    print(printable(line))


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def notes(items: Iterable[str]) -> None:
    for note in items:
        say(f"Note: {note}")


def minute(time: str) -> str:
    return time[:16].replace("T", " ")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[printable(cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (c + " " * (width - cell_len(c)) for c, width in zip(line, widths, strict=True))
        print("  ".join(cells).rstrip())


def size(dataset: dict[str, Any]) -> str:
    trials, rate = dataset["n_trials"], dataset["sampling_rate"]
    return (
        f"{dataset['name']}: {len(dataset['channels'])} channels, {dataset['n_samples']} samples, "
        f"{trials} trial{'s' * (trials != 1)}" + (f", {rate:g} Hz" if rate else "")
    ) + (f". {dataset['design']}" if dataset.get("design") else "")


def subjects(dataset: dict[str, Any]) -> None:
    if not (rows := dataset.get("subjects")):
        return
    traits = [*dict.fromkeys(name for row in rows for name in row["traits"])]
    table(
        ["subject", "trials", "samples", "labels", *traits, "lacks"],
        (
            [row["name"], row["n_trials"], row["n_samples"], ", ".join(row["labels"])]
            + [row["traits"].get(name, "") for name in traits]
            + [", ".join(row["lacks"])]
            for row in rows
        ),
    )


def side_by_side(edges: Any) -> None:
    """A frame from `gccore.compare`."""
    from gccore import report

    for title, header, rows in report.side_by_side(edges):
        show(title)
        if rows:
            table(header, rows)


@contextmanager
def progress_bar(label: str) -> Iterator["Bar"]:
    """A bar on a terminal, and now and then a line in a log."""
    if not sys.stderr.isatty():
        yield Bar(label, None)
        return
    columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
    with Progress(
        *columns, "{task.fields[left]}", console=Console(stderr=True), transient=True
    ) as drawn:
        yield Bar(label, drawn)


class Bar:
    """It is called with the share that is done."""

    def __init__(self, label: str, drawn: Progress | None) -> None:
        self._label, self._drawn, self._left = label, drawn, ""
        self._shown, self._shown_at = -1, 0.0
        if drawn:
            self._task = drawn.add_task(label, total=1.0, left="")

    def time_left(self, seconds: float | None) -> None:
        self._left = time_left(seconds)

    def __call__(self, done: float) -> None:
        percent, is_due = round(100 * done), time.monotonic() - self._shown_at > LOG_SECONDS
        if self._drawn:
            self._drawn.update(self._task, completed=done, left=self._left)
        elif percent != self._shown and (percent == 100 or is_due):
            self._shown, self._shown_at = percent, time.monotonic()
            say(f"{self._label}: {percent}%" + f", {self._left}" * bool(self._left and done < 1))


def time_left(seconds: float | None) -> str:
    return "" if seconds is None else f"about {duration(seconds)} left"


def duration(seconds: float) -> str:
    from gccore.base import spell_seconds

    return spell_seconds(seconds)


def result(found: "Result") -> None:
    from gccore.report import comparison, differences, on_calling_nothing, summaries

    advice = on_calling_nothing(found)
    say(f"Answer: {found.answer}" + (f" {advice.why}" if advice else ""))
    if found.graph.windows:
        _windows(found)
    elif found.graph.states:
        _states(found)
    else:
        _one_graph(found)
    if compared := comparison(found):
        print(f"\n{printable(compared)}")
    for summary in (*differences(found), *summaries(found)):
        print(f"\n{printable(summary.title)}")
        if summary.rows:
            table([cell.lower() for cell in summary.header], summary.rows)
    if found.metrics.get("label_accuracy") is not None:
        print(f"Labels told correctly on held-out rows: {found.metrics['label_accuracy']:.1%}.")
    if "auroc" in found.metrics:
        print(f"Against the truth, without self-edges: {_metrics(found.metrics)}")
        print(f"With self-edges: {_metrics(found.metrics['with_self_edges'])}")
    if "mean_over_states" in found.metrics:
        print(f"Mean over the states' own graphs: {_metrics(found.metrics['mean_over_states'])}")


def _windows(found: "Result") -> None:
    from gccore.report import span

    windows, rows = found.graph.windows or [], []
    print(f"{len(windows)} windows ({_model(found)}). --out and --json give every edge.")
    for window in windows:
        for place, graph in window.leaves():
            strongest = ", ".join(f"{e['source']} -> {e['target']}" for e in graph.edges[:3])
            count = len(graph.edges) if graph.fitted else "not fitted"
            rows.append([f"{span(found, window)} {place.get('state', '')}", count, strongest])
    table(["window", "edges", "strongest"], rows)


def _states(found: "Result") -> None:
    print(f"{len(found.graph.states or ())} state(s) ({_model(found)}).")
    for state in found.graph.states or ():
        count = f"{len(state.edges)} edge(s)" if state.fitted else "not fitted"
        print(f"\nState {printable(state.name)}: {count}.")
        if state.edges:
            _edge_table(found, state.edges[:MOST_EDGES])


def _model(found: "Result") -> str:
    return f"{found.settings['model']}, max_lag={found.settings['max_lag']}"


def _one_graph(found: "Result") -> None:
    settings, count = found.settings, len(found.edges)
    rule = f"at a false discovery rate of {settings['fdr']:g}"
    if settings["threshold"] is not None:
        rule = f"at a min-max threshold of {settings['threshold']:g}"
    elif found.q_values is None:
        rule = "could be tested; the notes say why"
    print(f"{count or 'No'} edge{'s' * (count != 1)} {rule} ({_model(found)}).")
    if not count:
        print("The strongest flows, which may be chance:")
    _edge_table(found, found.edges[:MOST_EDGES] or [*islice(found.graph.strongest(), FLOWS)])
    if count > MOST_EDGES:
        print(f"And {count - MOST_EDGES} more, which --out and --json give.")


def _edge_table(found: "Result", edges: Sequence[dict[str, Any]]) -> None:
    from gccore import report

    columns = [
        (column.key, column.heading.lower(), TERMINAL_SPELLINGS.get(column.key, column.spell))
        for column in report.columns(found, edges)
    ]
    table(
        ["source -> target", *(heading for _, heading, _ in columns)],
        (
            [f"{edge['source']} -> {edge['target']}"]
            + ["" if edge[key] is None else spell(edge[key]) for key, _, spell in columns]
            for edge in edges
        ),
    )


def _metrics(metrics: dict[str, Any]) -> str:
    names = {"auroc": "AUROC", "aupr": "AUPR", "f1": "F1", "best_f1": "best F1"}
    known = [
        f"{name} {metrics[key]:.3f}" for key, name in names.items() if metrics[key] is not None
    ]
    return ", ".join(known) or "undefined, since the truth has no such edges"
