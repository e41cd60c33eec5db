"""The manual's reference, from the code. `python -m tests.acceptance.reference` writes it."""

from pathlib import Path

from typer.main import get_command

from gccore import Settings
from gccore.models.catalog import MODELS
from gccore.readers import ReadOptions
from gccore.report.figures.catalog import FIGURES
from gccore.results.measures import MEASURES, PAIR
from gclab.cli import app

PAGE = Path(__file__).parents[2] / "docs" / "reference.md"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    escaped = ([cell.replace("|", r"\|").replace("*", r"\*") for cell in it] for it in lines)
    return "\n".join(f"| {' | '.join(cells)} |".replace("|  |", "| |") for cells in escaped)


def described(field):
    kinds = field.get("anyOf", [field])
    words = [
        word for it in kinds for word in it.get("enum", [it["const"]] if "const" in it else [])
    ]
    choices = f": {', '.join(f'`{it}`' for it in words)}" if len(kinds) <= 2 and words else ""
    default = field.get("default")
    usual = "" if default in (None, False, []) else f". By default `{str(default).lower()}`"
    return field["description"] + choices * ("auto" not in field["description"]) + usual


def taken_by(setting):
    takers = [name for name, model in MODELS.items() if setting in model.settings]
    others = [name for name in MODELS if name not in takers]
    if {*takers} == {name for name in MODELS if name.startswith(("cmlp", "clstm"))}:
        return "`cmlp…`, `clstm…`"
    names = ", ".join(f"`{it}`" for it in min(takers, others, key=len))
    return names and names if len(takers) <= len(others) or not others else f"All but {names}"


def commands(group, lead="gclab"):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{lead} {name}")
        elif not command.hidden:
            given = [it.name.upper() for it in command.params if it.param_type_name == "argument"]
            yield (
                f"`{' '.join([lead, name, *given])}`",
                " ".join(command.help.split("\n\n")[0].split()),
            )


def text():
    settings = [
        (f"`{name}`", described(field), taken_by(name))
        for name, field in Settings.model_json_schema()["properties"].items()
    ]
    options = ReadOptions.model_json_schema()["properties"].items()
    measures = [
        (
            f"`{name}`" + f" [{']['.join(it.axes)}]" * (it.axes != PAIR),
            it.description
            + "".join(f". {at} is `{word}`" for at, word in enumerate(it.labels or ())),
            f"`{it.column.key}`" if it.column else "",
        )
        for name, it in MEASURES.items()
    ]
    words = {"score": "score", "size": "strength", "colour": "", "unit": "subject"}
    figures = [(f"`{name}`", it.caption.format(**words)) for name, it in FIGURES.items()]
    return f"""# Settings, measures and commands

This page is generated from the code.

## Settings

Give them as `--set key=value`, or as keywords in Python. A list is written `a,b,c`, or in JSON
if a name holds a comma. One that is left unset is chosen from the data. Every model takes it,
unless the last column says otherwise.

{table(["Setting", "Does", "Models"], settings)}

## Read options

Give them as `--read key=value`, as `read={{...}}` in Python, or as query keys of an upload.

{table(["Option", "Says"], [(f"`{name}`", described(it)) for name, it in options])}

## Measures

These are the arrays of a [result](results.md). Each is `[target][source]`, or as it says.

{table(["Key", "Holds", "In an edge"], measures)}

## Figures

{table(["Figure", "Shows"], figures)}

## Commands

`gclab COMMAND --help` lists a command's flags.

{table(["Command", "Does"], commands(get_command(app)))}
"""


if __name__ == "__main__":
    PAGE.write_text(text())
