"""The `gclab` command. Each command imports what it needs, so that --help is quick."""

import gc
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gclab import admin, display, lists, questions
from gclab.lists import Json, Tags
from gclab.typed import Read, pairs
from gclab_store.exiting import without_teardown

if TYPE_CHECKING:
    from gccore import Result

app = typer.Typer(
    help="Find which signals drive which.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.add_typer(admin.token, name="token")
app.add_typer(admin.user, name="user")
app.add_typer(admin.queue, name="queue")

DataDir = Annotated[Path | None, typer.Option(help="Where datasets, results and the token live.")]
Files = Annotated[list[Path], typer.Argument(help="One recording, several, or a folder of them.")]
Labels = Annotated[str | None, typer.Option(help="One for each file, as a,b,c.")]
Subjects = Annotated[str | None, typer.Option(help="One for each file or trial, or one for all.")]
Participants = Annotated[
    list[str] | None,
    typer.Option(
        metavar="TABLE",
        help="A table of the subjects' groups and scores: a file, or JSON such as "
        '{"sub-01": {"group": "a"}}. A further one corrects those before it.',
    ),
]
Out = Annotated[Path | None, typer.Option(help="A folder for the report, figures and tables.")]
Everything = Annotated[bool, typer.Option("--all", help="Print every note, and every row.")]
JobId = Annotated[str, typer.Argument(metavar="JOB", help="An id from 'gclab jobs'.")]


@app.command()
def serve(
    data_dir: DataDir = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="8000, if it is free.")] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    demo: Annotated[bool, typer.Option("--demo", help="Queue a simulated example.")] = False,
    no_worker: Annotated[bool, typer.Option("--no-worker", help="Run the API alone.")] = False,
) -> None:
    """Run the API, the page and one worker."""
    from gclab import service
    from gclab_store.config import load_config

    service.serve(load_config(data_dir), host, port, demo, not no_worker)


@app.command()
def worker(
    data_dir: DataDir = None,
    device: Annotated[str | None, typer.Option(help="cpu, or a GPU such as cuda:0.")] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Only ask whether one is alive on this host.")
    ] = False,
) -> None:
    """Run one more worker."""
    from gclab_store.config import load_config
    from gclab_worker.app import check_worker, run_worker

    check_worker(load_config(data_dir)) if check else run_worker(load_config(data_dir), device)


@app.command()
def migrate(data_dir: DataDir = None) -> None:
    """Bring the database up to this version, as starting the API or a worker also does."""
    from gclab_store.config import load_config
    from gclab_store.store import Store

    Store(load_config(data_dir), patience=10).close()
    print("The database is up to date.")


@app.command()
def move_database(data_dir: DataDir = None) -> None:
    """Move everything from SQLite to the empty PostgreSQL database at GCLAB_DATABASE_URL."""
    from gclab_store.config import load_config
    from gclab_store.moving import move

    counts = move(load_config(data_dir))
    moved = ", ".join(f"{name}: {counts[name]:,}" for name in ("users", "datasets", "jobs"))
    print(f"Moved all {moved}. Keep GCLAB_DATABASE_URL set. The old file is now gclab.db.moved.")


app.command()(admin.workers)


@app.command()
def fit(
    files: Files,
    model: Annotated[str | None, typer.Option(help="Such as var or cmlp.")] = None,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A setting.")
    ] = None,
    read: Read = None,
    labels: Labels = None,
    subjects: Subjects = None,
    participants: Participants = None,
    name: Annotated[str | None, typer.Option(help="For the job, in the service's lists.")] = None,
    tags: Tags = None,
    truth: Annotated[Path | None, typer.Option(help="An edge list or matrix to score on.")] = None,
    out: Out = None,
    as_json: Json = False,
    everything: Everything = False,
    local: Annotated[bool, typer.Option("--local", help="Fit here, with no service.")] = False,
) -> None:
    """Fit a recording or a study, and print its answer and findings."""
    from gccore import Settings
    from gccore.analysis import find_model
    from gccore.readers import as_truth

    settings = pairs([*(assignments or ()), *([f"model={model}"] if model else [])], "--set")
    find_model(Settings.parse(settings).model)
    known, options = as_truth(truth), pairs(read, "--read")
    if out:
        out.mkdir(parents=True, exist_ok=True)  # if it cannot be made, say so before the wait
    design = _design(labels, subjects, participants)
    if local:
        found, again = _fit_here(files, options, design, known, settings), "Add --all"
    else:
        found, job_id = _fit_on_service(
            files, options, design, known, settings | {"name": name, "tags": tags}
        )
        again = f"Use 'gclab result {job_id} --all'"
    _show(found, out, as_json, everything, again)


@app.command()
def inspect(
    files: Files,
    read: Read = None,
    labels: Labels = None,
    subjects: Subjects = None,
    participants: Participants = None,
    as_json: Json = False,
) -> None:
    """Show how a file or a study is read, with no service."""
    from gccore import analysis, readers

    data = readers.read_data(
        files, pairs(read, "--read"), **_design(labels, subjects, participants)
    )
    dataset = {"name": files[0].resolve().name, **analysis.describe(data)}
    if as_json:
        print(json.dumps(dataset, indent=2))
        return
    display.show(display.size(dataset))
    display.show("Channels: " + ", ".join(dataset["channels"]))
    if dataset["labels"]:
        display.show("Labels: " + ", ".join(dataset["labels"]))
    if events := dataset["events"]:
        display.show("Events: " + ", ".join(f"{name} ({count})" for name, count in events.items()))
    display.subjects(dataset)
    display.notes(dataset["notes"])


@app.command()
def simulate(
    system: Annotated[str, typer.Argument(help="Such as eeg, genes, economy, study or var.")],
    out: Annotated[Path | None, typer.Option(help="A .csv to write; SYSTEM.csv if not.")] = None,
    samples: Annotated[int | None, typer.Option(min=1)] = None,
    channels: Annotated[int | None, typer.Option(min=2)] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    force: Annotated[bool, typer.Option("--force", help="Replace existing files.")] = False,
) -> None:
    """Write a simulated series, and its true edges beside it."""
    from gccore.base import DEFAULT_LIMITS, InputError
    from gccore.evaluation import find_system
    from gccore.report import write_simulation

    DEFAULT_LIMITS.check_size(samples or 0, channels or 20)
    if system == "study":
        _simulate_study(out or Path(system), samples, channels, seed, force)
        return
    make = find_system(system)
    path = out or Path(f"{system}.csv")
    if path.suffix.lower() != ".csv":
        raise InputError("--out must name a file that ends in .csv.")
    sizes = {key: size for key, size in [("samples", samples), ("channels", channels)] if size}
    series, truth = make(seed=seed, **sizes)
    truth_path = path.with_name(f"{path.stem}-truth.{'csv' if truth.ndim == 2 else 'npy'}")
    for existing in filter(Path.exists, () if force else (path, truth_path)):
        raise InputError(f"{existing} exists. Choose another --out, or use --force.")
    write_simulation(series, truth, path, truth_path)
    print(path, truth_path, sep="\n")


for question in (questions.forecast, questions.what_if, questions.paths, questions.root_causes):
    app.command()(question)
for command in (lists.jobs, lists.datasets, lists.rename, lists.compare):
    app.command()(command)


@app.command()
def result(
    job_id: JobId,
    fdr: Annotated[float | None, typer.Option(help="Call its findings at this rate.")] = None,
    out: Out = None,
    as_json: Json = False,
    everything: Everything = False,
) -> None:
    """Print a job's result, waiting for it if need be."""
    from gclab.client import Client

    with display.progress_bar("Fitting") as progress:
        found = Client().wait(job_id, progress, display.say, progress.time_left)
    _show(found if fdr is None else found.at_fdr(fdr), out, as_json, everything, "Add --all")


@app.command()
def cancel(job_id: JobId) -> None:
    """Stop a queued or running job."""
    from gclab.client import Client

    print(f"Job {Client().cancel(job_id)['id']} is cancelled.")


@without_teardown()
def main() -> None:
    gc.set_threshold(50_000)  # at the usual 700, collecting takes a fifth of the time to load
    try:
        app()
    except OSError as error:
        display.say(f"Error: {error.strerror}" + (f": {error.filename}" if error.filename else ""))
        sys.exit(1)
    except Exception as error:
        from gccore import GclabError

        if not isinstance(error, GclabError):
            raise
        display.say(f"Error: {error}")
        sys.exit(1)


def _simulate_study(
    folder: Path, samples: int | None, channels: int | None, seed: int, force: bool
) -> None:
    from gccore.base import InputError
    from gccore.evaluation import EXAMPLE, example_study
    from gccore.report import write_example_study

    truth_path = folder.resolve().with_name(f"{folder.resolve().name}-truth.csv")
    if channels not in (None, EXAMPLE.channels):
        raise InputError(f"That system always has {EXAMPLE.channels} channels.")
    for existing in filter(Path.exists, () if force else (folder, truth_path)):
        raise InputError(f"{existing} exists. Choose another --out, or use --force.")
    write_example_study(
        example_study(samples or 1000, seed=seed), EXAMPLE.truth(), folder, truth_path
    )
    print(folder, truth_path, sep="\n")


def _design(
    labels: str | None, subjects: str | None, participants: list[str] | None
) -> dict[str, Any]:
    """A list may be JSON, for names that hold commas."""
    from gccore.base import as_list

    lists = {"labels": labels, "subjects": subjects}
    given = {
        key: as_list(it) if it.startswith("[") else it.split(",") for key, it in lists.items() if it
    }
    return given | {"participants": participants or None}


def _fit_here(
    files: list[Path],
    options: dict[str, Any],
    design: dict[str, Any],
    truth: Any,
    settings: dict[str, Any],
) -> "Result":
    import gccore

    series = gccore.readers.read_data(files, options, **design)
    display.say(display.size({"name": files[0].resolve().name, **series.describe()}))
    with display.progress_bar("Fitting") as progress:
        return gccore.fit(series, truth=truth, progress=progress, **settings)


def _fit_on_service(
    files: list[Path],
    options: dict[str, Any],
    design: dict[str, Any],
    truth: Any,
    settings: dict[str, Any],
) -> tuple["Result", str]:
    """The result, and its job's id."""
    from gclab.client import Client

    client = Client()
    dataset = client.upload(files, options, **design)
    display.say(display.size(dataset))
    job = client.submit(dataset["id"], truth=truth, **settings)
    job_id, estimate = job["id"], display.duration(job["estimated_seconds"])
    display.say(f"Job {job_id} is queued. It should take one worker about {estimate}.")
    try:
        with display.progress_bar("Fitting") as progress:
            return client.wait(job_id, progress, display.say, progress.time_left), job_id
    except KeyboardInterrupt:
        display.say(f"The job goes on. Use 'gclab result {job_id}' or 'gclab cancel {job_id}'.")
        raise


def _show(found: "Result", out: Path | None, as_json: bool, everything: bool, again: str) -> None:
    try:
        display.opening(found, everything, again)
        if as_json:
            sys.stdout.writelines(found.json_pieces())
        else:
            display.result(found, everything)
    finally:  # a reader that stops early, as `head` does, must not cost the files
        if out:
            out.mkdir(parents=True, exist_ok=True)
            display.say(f"Wrote {len(found.save(out))} files to {out}. Open report.html first.")
