"""What the command prints: results to stdout, progress and notes to stderr."""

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
    from gccore.result import Result

TOP_SCORES = 20
MOST_EDGES = 200
LOG_SECONDS = 2.0


def printable(text: object) -> str:
    """A name must not be able to send control codes to the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def notes(items: Iterable[str]) -> None:
    for note in items:
        say(f"Note: {note}")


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
    )


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """A bar on a terminal, and now and then a line in a log."""
    if sys.stderr.isatty():
        columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(label, total=1.0)
            yield lambda done: bar.update(task, completed=done)
        return
    shown, shown_at = -1, 0.0

    def log(done: float) -> None:
        nonlocal shown, shown_at
        percent = round(100 * done)
        if percent != shown and (percent == 100 or time.monotonic() - shown_at > LOG_SECONDS):
            shown, shown_at = percent, time.monotonic()
            say(f"{label}: {percent}%")

    yield log


def result(found: "Result") -> None:
    model = f"{found.settings['model']}, max_lag={found.settings['max_lag']}"
    if found.edges is None:
        edges = list(islice(found.ranked(), TOP_SCORES))
        print(f"Top {len(edges)} scores ({model}):")
    else:
        edges, count = found.edges[:MOST_EDGES], len(found.edges)
        rate = f"at a false discovery rate of {found.settings['fdr']:g}"
        if found.settings["threshold"] is not None:
            rate = f"at a min-max threshold of {found.settings['threshold']:g}"
        print(f"{count or 'No'} edge{'s' * (count != 1)} {rate} ({model}){':' if count else '.'}")
    formats = {"score": ".4f", "lag": "d", "sign": "+d", "p_value": ".2g", "q_value": ".2g"}
    rows: list[dict[str, Any]] = [dict(edge) for edge in edges]
    keys = [key for key in formats if any(row[key] is not None for row in rows)]
    if rows:
        table(
            ["source -> target", *keys],
            (
                [f"{row['source']} -> {row['target']}"]
                + ["" if row[key] is None else format(row[key], formats[key]) for key in keys]
                for row in rows
            ),
        )
    if found.edges and len(found.edges) > len(edges):
        print(f"And {len(found.edges) - len(edges)} more, which --out and --json give.")
    if "auroc" in found.metrics:
        print(f"Against the truth, without self-edges: {_metrics(found.metrics)}")
        print(f"With self-edges: {_metrics(found.metrics['with_self_edges'])}")


def _metrics(metrics: dict[str, Any]) -> str:
    names = {"auroc": "AUROC", "aupr": "AUPR", "f1": "F1", "best_f1": "best F1"}
    known = [
        f"{name} {metrics[key]:.3f}" for key, name in names.items() if metrics[key] is not None
    ]
    return ", ".join(known) or "undefined, since the truth has no such edges"
