"""What the command prints: tables to stdout; progress, the answer and the notes to stderr.

Functions import gccore for themselves, so that --help does not wait for it.
"""

import sys
import textwrap
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len
from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

if TYPE_CHECKING:
    from gccore import Result
    from gccore.report import Summary

MOST_ROWS = 12  # of a table, unless all are asked for
LOG_SECONDS = 2.0
PROSE_WIDTH = 100


def printable(text: object) -> str:
    from gccore import base

    return base.printable(text)


def show(line: str) -> None:
    print(printable(line))


def say(message: str) -> None:
    sys.stdout.flush()  # so that the two keep their order in one log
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
        f"{trials} trial{'s' * (trials != 1)}"
        + (f", {' to '.join(dates)}" if (dates := dataset.get("dates")) else "")
        + (f", {rate:g} Hz" if rate else "")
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

    for summary in report.side_by_side(edges):
        show(summary.title)
        if summary.rows:
            table(summary.header, summary.rows)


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


def opening(found: "Result", everything: bool = False, again: str = "Add --all") -> None:
    """The answer, and then the notes. `again` tells how to ask for those that are left out."""
    from gccore.report import Opening

    said = Opening.of(found)
    say(f"Answer: {said.answer}")
    if said.why_no_edge:
        say(said.why_no_edge)
    notes(said.key_notes + said.other_notes * everything)
    if said.other_notes and not everything:
        say(f"{again} to see {said.folded}.")


def result(found: "Result", everything: bool = False) -> None:
    """The tables that follow the opening."""
    from gccore import report

    most, used = sys.maxsize if everything else MOST_ROWS, found.settings
    several = [f"{len(found.graph.windows or ())} windows"] * bool(found.graph.windows)
    several += [f"{len(names)} conditions"] if len(names := found.state_names()) > 1 else []
    fit = ", ".join([*several, f"model {used['model']}"])
    print(f"\nFindings at {report.rule_in_words(found)} ({fit}).")
    if compared := report.comparison(found):
        show(compared)
    tables = [
        *report.differences(found, most),
        *report.findings(found, most),
        *report.summaries(found, most),
    ]
    for each in tables:
        summary(each)
    if any(each.rest for each in tables):
        print("\n--out DIR writes those files, and --all prints every row.")
    if found.metrics.keys() & {"label_accuracy", "auroc", "mean_over_states"}:
        print()
    if found.metrics.get("label_accuracy") is not None:
        print(f"Labels told correctly on held-out rows: {found.metrics['label_accuracy']:.1%}.")
    if "auroc" in found.metrics:
        print(f"Against the truth, without self-edges: {_metrics(found.metrics)}")
        print(f"With self-edges: {_metrics(found.metrics['with_self_edges'])}")
    if "mean_over_states" in found.metrics:
        print(f"Mean over the conditions' graphs: {_metrics(found.metrics['mean_over_states'])}")


def summary(shown: "Summary") -> None:
    header, rows = [cell.lower() for cell in shown.header], shown.rows
    if "source" in shown.keys:
        at = shown.keys.index("source")
        header, *rows = (
            [*row[:at], " -> ".join(row[at : at + 2]), *row[at + 2 :]] for row in [header, *rows]
        )
    print(f"\n{printable(shown.title)}")
    if shown.about:
        print(textwrap.fill(printable(shown.about), PROSE_WIDTH))
    if rows:
        table(header, rows)
    if shown.rest:
        print(shown.rest)


def _metrics(metrics: dict[str, Any]) -> str:
    names = {"auroc": "AUROC", "aupr": "AUPR", "f1": "F1", "best_f1": "best F1"}
    known = [
        f"{name} {metrics[key]:.3f}" for key, name in names.items() if metrics[key] is not None
    ]
    return ", ".join(known) or "undefined, since the truth has no such edges"
