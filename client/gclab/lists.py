"""The commands that list, name and compare jobs and datasets."""

import json
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from gclab import display

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Limit = Annotated[int, typer.Option(min=1)]
Tags = Annotated[list[str] | None, typer.Option("--tag", help="Give it more than once for more.")]
Search = Annotated[str | None, typer.Option(help="Words in a name or a tag.")]

MOST_SETTING_CHARACTERS = 60


def jobs(
    limit: Limit = 20,
    state: Annotated[list[str] | None, typer.Option(help="Such as running or failed.")] = None,
    model: str | None = None,
    dataset: Annotated[str | None, typer.Option(help="An id from 'gclab datasets'.")] = None,
    tags: Tags = None,
    search: Search = None,
    as_json: Json = False,
) -> None:
    """List your jobs, newest first."""
    from gclab.client import Client

    listed = Client().jobs(state=state, model=model, dataset_id=dataset, tag=tags, search=search)
    rows = {
        "id": lambda job: job["id"],
        "state": lambda job: job["state"],
        "progress": lambda job: f"{job['progress']:.0%}",
        "model": lambda job: job["settings"]["model"],
        "dataset": lambda job: job["dataset_name"],
        "submitted (UTC)": lambda job: display.minute(job["created_at"]),
        "name": lambda job: job["name"] or "",
        "tags": lambda job: ",".join(job["tags"]),
        "settings": lambda job: _settings(job["settings"]),
        "note": lambda job: (
            job["error"] or job["waiting_for"] or display.time_left(job["seconds_left"])
        ),
    }
    _print([*islice(listed, limit)], rows, as_json)


def datasets(
    limit: Limit = 20, tags: Tags = None, search: Search = None, as_json: Json = False
) -> None:
    """List the datasets that you can fit, newest first."""
    from gclab.client import Client

    rows = {
        "id": lambda it: it["id"],
        "name": lambda it: it["name"],
        "tags": lambda it: ",".join(it["tags"]),
        "channels": lambda it: len(it["channels"]),
        "samples": lambda it: it["n_samples"],
        "subjects": lambda it: len(it["subjects"]) or "",
        "added (UTC)": lambda it: display.minute(it["created_at"]),
    }
    _print([*islice(Client().datasets(tag=tags, search=search), limit)], rows, as_json)


def rename(
    given_id: Annotated[str, typer.Argument(metavar="ID", help="A job's or a dataset's.")],
    name: Annotated[str | None, typer.Argument()] = None,
    tags: Annotated[str | None, typer.Option(help="As a,b. They replace any that it had.")] = None,
) -> None:
    """Give a job or a dataset a new name, or new tags."""
    from gccore import InputError
    from gclab.client import Client
    from gclab.connection import ServiceError

    if name is None and tags is None:
        raise InputError("Give a new name, or --tags.")
    client = Client()
    try:
        changed = client.change_job(given_id, name, tags)
    except ServiceError as error:
        if error.status != 404:
            raise
        changed = client.change_dataset(given_id, name, tags)
    display.table(
        ["id", "name", "tags"], [[given_id, changed["name"] or "", ",".join(changed["tags"])]]
    )


def compare(
    runs: Annotated[list[str], typer.Argument(help="Jobs' ids, or results that --out saved.")],
    as_json: Json = False,
) -> None:
    """Set runs side by side: the edges that they share, and those that they do not."""
    import gccore
    from gclab.client import Client

    if all(Path(run).exists() for run in runs):
        table = gccore.compare({run: gccore.Result.load(run) for run in runs})
    elif any(Path(run).exists() for run in runs):
        table = gccore.compare(
            {
                run: gccore.Result.load(run) if Path(run).exists() else Client().wait(run)
                for run in runs
            }
        )
    else:
        table = Client().compare(*runs)
    if as_json:
        print(table.to_json(orient="records", indent=2, double_precision=15))
    else:
        display.side_by_side(table)


def _print(items: list[dict[str, Any]], columns: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(items, indent=2))
    else:
        display.table([*columns], ([cell(item) for cell in columns.values()] for item in items))


def _settings(settings: dict[str, Any]) -> str:
    """A job holds only those that are not the defaults."""
    words = (
        f"{key}={json.dumps(value, ensure_ascii=False, separators=(',', ':'))}".replace('"', "")
        for key, value in settings.items()
        if key != "model"
    )
    most = MOST_SETTING_CHARACTERS
    return " ".join(word if len(word) <= most else f"{word[: most - 1]}…" for word in words)
