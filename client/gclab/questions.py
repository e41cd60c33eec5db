"""The commands that put a question to a result. They answer here, from a file or a job's result."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from gclab import display
from gclab.lists import Json
from gclab.typed import Read, pairs

Fitted = Annotated[
    str,
    typer.Argument(
        metavar="RESULT", help="A folder from --out, a result.json or .npz, or a job's id."
    ),
]
Steps = Annotated[int, typer.Option(help="How many samples ahead.")]
Start = Annotated[
    Path | None, typer.Option(help="Start from the end of this file, not of the fit's.")
]
State = Annotated[str | None, typer.Option(help="The condition to ask of.")]
Subject = Annotated[str | None, typer.Option(help="The subject to ask of.")]
Window = Annotated[int | None, typer.Option(help="The window to ask of, counted from 0.")]
Out = Annotated[
    Path | None,
    typer.Option(help="A .csv, .json, .png or .svg; or a folder for a table and a figure."),
]
Everything = Annotated[bool, typer.Option("--all", help="Print every row.")]
USUAL_STEPS = 12


def forecast(
    result: Fitted,
    steps: Steps = USUAL_STEPS,
    data: Start = None,
    read: Read = None,
    state: State = None,
    subject: Subject = None,
    window: Window = None,
    out: Out = None,
    as_json: Json = False,
    everything: Everything = False,
) -> None:
    """Forecast every channel, with 95% intervals."""
    given = {"steps": steps, "state": state, "subject": subject, "window": window}
    _show(_reply(result, "forecast", given, data, read), out, as_json, everything)


def what_if(
    result: Fitted,
    push: Annotated[
        list[str] | None, typer.Option(metavar="CHANNEL=NUMBER", help="Add this once, at step 1.")
    ] = None,
    hold: Annotated[
        list[str] | None,
        typer.Option(metavar="CHANNEL=NUMBER", help="Set it to this at every step."),
    ] = None,
    steps: Steps = USUAL_STEPS,
    data: Start = None,
    read: Read = None,
    state: State = None,
    subject: Subject = None,
    window: Window = None,
    out: Out = None,
    as_json: Json = False,
    everything: Everything = False,
) -> None:
    """Give the effect of pushing or holding a channel on all the others."""
    given = {"steps": steps, "state": state, "subject": subject, "window": window}
    _show(
        _reply(result, "what_if", given | {"push": push, "hold": hold}, data, read),
        out,
        as_json,
        everything,
    )


def paths(
    result: Fitted,
    source: Annotated[str, typer.Argument(help="The channel that is pushed by 1.")],
    target: Annotated[str, typer.Argument(help="The channel that it reaches.")],
    steps: Steps = USUAL_STEPS,
    state: State = None,
    subject: Subject = None,
    window: Window = None,
    out: Out = None,
    as_json: Json = False,
    everything: Everything = False,
) -> None:
    """Split an effect among the routes that carry it."""
    given = {"steps": steps, "state": state, "subject": subject, "window": window}
    _show(
        _reply(result, "paths", given | {"source": source, "target": target}),
        out,
        as_json,
        everything,
    )


def root_causes(
    result: Fitted,
    data: Annotated[Path, typer.Argument(help="The new data to explain.")],
    read: Read = None,
    state: State = None,
    subject: Subject = None,
    window: Window = None,
    out: Out = None,
    as_json: Json = False,
    everything: Everything = False,
) -> None:
    """Rank the channels whose own mechanism broke in some new data."""
    given = {"state": state, "subject": subject, "window": window}
    _show(_reply(result, "root_causes", given, data, read), out, as_json, everything)


def _reply(
    fitted: str,
    name: str,
    given: dict[str, Any],
    data: Path | None = None,
    read: list[str] | None = None,
) -> Any:
    from gccore import Result, asking
    from gclab_store.tables import is_id

    question = asking.QUESTIONS[name].parse(given)
    if is_id(fitted) and not Path(fitted).exists():
        from gclab.client import Client

        result = Client().wait(fitted, stalled=display.say)
    else:
        result = Result.load(fitted)
    series = None if data is None else asking.read_like(result, data, pairs(read, "--read") or None)
    return asking.ask(result, question, series)


def _show(reply: Any, out: Path | None, as_json: bool, everything: bool) -> None:
    from gccore import InputError, report

    name = reply.question.name
    files = (
        []
        if out is None
        else [out]
        if out.suffix and not out.is_dir()
        else [out / f"{name}.{it}" for it in ("csv", "png")]
    )
    if any(it.suffix[1:].lower() not in report.MEDIA_TYPES for it in files):
        raise InputError("--out takes a folder, or a file that ends in .csv, .json, .png or .svg.")
    for file in files:  # first, since a reader such as `head` may stop the printing
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(report.reply_as(file.suffix[1:].lower(), reply))
    words = report.reply_words(reply)
    display.say(f"Answer: {words['answer']}")
    display.notes(words["notes"])
    if as_json:
        print(report.reply_as("json", reply).decode())
    else:
        display.summary(
            report.reply_summary(reply, sys.maxsize if everything else display.MOST_ROWS)
        )
    for file in files:
        display.say(f"Wrote {file}.")
