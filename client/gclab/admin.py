"""The commands for tokens, users, workers and the queue."""

from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gclab import display

if TYPE_CHECKING:
    from gclab.client import Client

token = typer.Typer(help="Make, list and revoke tokens.", no_args_is_help=True)
user = typer.Typer(help="List users, and set their quotas.", no_args_is_help=True)
queue = typer.Typer(help="See and cancel every user's jobs. For an admin.", no_args_is_help=True)


def _client() -> "Client":
    from gclab.client import Client

    return Client()


@token.command()
def create(
    user: Annotated[str | None, typer.Argument(help="Yourself, if not given.")] = None,
    label: Annotated[str, typer.Option(help="What it is for.")] = "",
) -> None:
    """Print a new token. An admin may name another user, who is made if need be."""
    made = _client().create_token(user, label)
    display.say(f"Token {made['id']} is for {made['user']}. It is shown only this once.")
    print(made["token"])


@token.command("list")
def list_tokens() -> None:
    """List your tokens, or as an admin, everyone's."""
    display.table(
        ["id", "user", "made (UTC)", "label"],
        (
            [each["id"], each["user"], display.minute(each["created_at"]), each["label"] or ""]
            for each in _client().tokens()
        ),
    )


@token.command()
def revoke(
    token_id: Annotated[str, typer.Argument(metavar="ID", help="From 'gclab token list'.")],
) -> None:
    """End a token at once."""
    _client().revoke_token(token_id)
    print("The token is revoked.")


@user.command("list")
def list_users() -> None:
    """List the users, with their storage and quotas. For an admin."""
    _show(list(_client().users()))


@user.command("set")
def change(
    name: str,
    admin: Annotated[bool | None, typer.Option("--admin/--no-admin")] = None,
    quota_bytes: Annotated[int | None, typer.Option(min=0, help="Of datasets and jobs.")] = None,
    quota_jobs: Annotated[int | None, typer.Option(min=0, help="Unfinished at one time.")] = None,
) -> None:
    """Change a user. For an admin."""
    given = {"admin": admin, "quota_bytes": quota_bytes, "quota_jobs": quota_jobs}
    _show([_client().change_user(name, **{k: v for k, v in given.items() if v is not None})])


def workers() -> None:
    """List the workers that are alive."""
    rows = (
        [
            *(each["name"], each["device"]),
            ("busy" if each["busy"] else "idle") if each["takes_parts"] else "wrong version",
            *(each["cores"], _gibibytes(each["memory_bytes"]), each["version"]),
        ]
        for each in _client().workers()
    )
    display.table(["name", "device", "state", "cores", "memory for a job", "version"], rows)


@queue.command("list")
def list_queue(
    ended: Annotated[bool, typer.Option("--all", help="Those that have ended too.")] = False,
    owner: Annotated[str | None, typer.Option("--user", help="Only this user's.")] = None,
    limit: Annotated[int, typer.Option(min=1)] = 100,
) -> None:
    """List the unfinished jobs, newest first, with their owners and sizes."""
    jobs = _client().all_jobs(None if ended else ["queued", "running"], owner)
    rows = (
        [
            *(job["id"], job["owner"], job["state"], f"{job['progress']:.0%}", job["model"]),
            f"{job['n_channels']:,} × {job['n_samples']:,}" if job["n_channels"] else "",
            _gibibytes(job["estimated_bytes"]) if job["estimated_bytes"] else "",
            display.duration(job["estimated_seconds"]) if job["estimated_seconds"] else "",
            display.duration(job["seconds_spent"]) if job["seconds_spent"] else "",
            display.minute(job["created_at"]),
        ]
        for job in islice(jobs, limit)
    )
    sizes = ["channels × samples", "memory", "estimate", "spent"]
    display.table(["id", "owner", "state", "progress", "model", *sizes, "submitted (UTC)"], rows)


@queue.command()
def cancel(
    job_id: Annotated[str, typer.Argument(metavar="JOB", help="From 'gclab queue list'.")],
) -> None:
    """Stop anyone's job. Its owner is told that an admin did."""
    job = _client().cancel_any(job_id)
    print(f"Job {job['id']} of {job['owner']} is cancelled.")


def _gibibytes(count: int) -> str:
    return f"{count / 2**30:.1f} GiB"


def _show(users: list[dict[str, Any]]) -> None:
    counts = ["stored_bytes", "quota_bytes", "quota_jobs"]
    display.table(
        ["name", "admin", *counts],
        (
            [each["name"], "yes" * each["admin"], *(f"{each[key]:,}" for key in counts)]
            for each in users
        ),
    )
