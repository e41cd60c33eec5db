"""The replies to `what_if` and `paths`, and the refusal of a change that nothing vouches for."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from gccore.asking.asked import Asked, by_step
from gccore.base.arrays import Array
from gccore.base.errors import InputError, listed
from gccore.data.lookup import find_name
from gccore.mechanisms.questions.paths import routes
from gccore.mechanisms.questions.what_if import Change, Rerun, rerun, route_chances, what_if
from gccore.mechanisms.system.columns import Columns
from gccore.mechanisms.system.system import Recent, System
from gccore.results.replies import OTHER_ROUTES, UNSURE_ROUTE, Reply
from gccore.settings.questions import Paths, WhatIf

ROOM = 0.1  # of the range that was seen, by which a value that is held may lie outside it
MOST_ROUTES = 50


def reply_with_effects(asked: Asked, question: WhatIf) -> Reply:
    columns = asked.system.columns
    change = Change(
        _by_column(columns, question.push, "push"), _by_column(columns, question.hold, "hold")
    )
    if both := [columns.name_of(it) for it in change.push if it in change.hold]:
        raise InputError(f"{listed(both)} cannot be both pushed and held.", "push")
    run = _rerun(asked, question.steps, change)
    for column, value in change.hold.items():
        _check_hold(run, column, value)
    for column, value in change.push.items():
        _check_push(run, column, value)
    found = what_if(run, asked.rng)
    table = by_step({"step": np.arange(1, question.steps + 1)}, asked.readings, found._asdict())
    push, hold = ({columns.name_of(at): value for at, value in it.items()} for it in change)
    unmoved = {*table.channel} - {*table.channel[table.effect != 0]}
    helped = (it["target"] for it in asked.graph.predictors if it["source"] in push | hold)
    remarks = {
        "only predicted": [it for it in dict.fromkeys(helped) if it in unmoved],
        "covariates": columns.channels[columns.nodes :],
    }
    step_and_column = run.first_outside()
    outside = step_and_column and (step_and_column[0], columns.name_of(step_and_column[1]))
    question = question.changed(push=push, hold=hold)
    return Reply(asked.result, question, table, outside=outside, remarks=remarks)


def reply_with_paths(asked: Asked, question: Paths) -> Reply:
    columns = asked.system.columns
    source = _column(columns, question.source, "source")
    if (target := _column(columns, question.target, "target")) == source:
        raise InputError("A path is between two different channels.", "target")
    run = _rerun(asked, question.steps, Change({source: 1.0}, {}))
    if _largest_push(run, source) < 1 or run.first_outside():
        run = replace(
            run, change=Change({source: usual_push(asked.system, asked.recent, source)}, {})
        )
    if outside := run.first_outside():
        raise InputError(
            f"Even a usual push takes {columns.name_of(outside[1])[:60]!r} outside what was "
            f"seen, at step {outside[0]}. Ask for fewer steps.",
            "steps",
        )
    (parts, whole), push = routes(run, target), run.change.push[source]
    strongest = sorted(parts, key=lambda it: -abs(parts[it]))[:MOST_ROUTES]
    rows = [(" → ".join(columns.channels[at] for at in it), parts[it]) for it in strongest]
    if abs(rest := whole - sum(effect for _, effect in rows)) > 1e-6 * abs(whole):
        rows.append((OTHER_ROUTES, rest))
    chance = float(route_chances(asked.system, run.change)[columns.owners[target]])
    rows *= not UNSURE_ROUTE[0] < chance < UNSURE_ROUTE[1]
    effects = np.array([effect for _, effect in rows], dtype=float)
    names = pd.Series([path for path, _ in rows], dtype=str)
    table = pd.DataFrame(
        {"path": names, "effect": effects / push, "share": effects / (whole or np.nan)}
    )
    question = question.changed(source=columns.name_of(source), target=columns.name_of(target))
    return Reply(asked.result, question, table, route_probability=chance, scaled_push=push)


def usual_push(system: System, recent: Recent, column: int) -> float:
    """The size of the column's own shocks, to one digit. Its whole spread may be far more."""
    columns, ours = system.columns, np.array([column])
    seen = recent.original[column][np.isfinite(recent.original[column])]
    start = seen[-1] if len(seen) else columns.means[column] * (not columns.differences[column])
    ends = start + np.array([[0, system.forecaster.spreads[column] * columns.units[column]]])
    return float(f"{np.ptp(columns.without_logs(ends, ours)):.1g}")


def _rerun(asked: Asked, steps: int, change: Change) -> Rerun:
    if not {"probabilities", "p_values"} & asked.graph.measures.keys():
        raise InputError(
            "The fit could not judge its edges, so no effect is known. Its notes say why."
        )
    return rerun(asked.system, asked.recent, steps, change, asked.rng)


def _column(columns: Columns, name: str, option: str) -> int:
    if (channel := find_name(name, columns.channels, option, "channels")) >= columns.nodes:
        raise InputError(
            f"{name[:60]!r} is a covariate, whose edges were not looked for. Fit it as a channel.",
            option,
        )
    if not columns.is_amount(channel):
        raise InputError(
            f"{option} takes amounts, and {name[:60]!r} is an angle or a category.", option
        )
    return columns.of_channel(channel)[0]


def _by_column(columns: Columns, numbers: Mapping[str, float], option: str) -> dict[int, float]:
    found = {_column(columns, name, option): value for name, value in numbers.items()}
    if len(found) < len(numbers):  # in two spellings
        raise InputError(f"{option}: Give each channel once.", option)
    return found


def _expected(run: Rerun, column: int) -> Array:
    """(step,): the column's mean path with nothing done, before any log is undone."""
    ours, paths = np.array([column]), run.paths
    values = run.system.columns.summed(
        paths.values[ours, run.system.depth :], paths.before[ours], ours
    )
    return np.asarray(values[0].mean(axis=1))


def _largest_push(run: Rerun, column: int, upwards: bool = True) -> float:
    """As far as the width of what was seen of the column, which may be its steps or its log."""
    columns, start = run.system.columns, _expected(run, column)[0]
    width = (columns.highs[column] - columns.lows[column]) * columns.units[column]
    ends = np.array([[start, start + width if upwards else start - width]])
    return float(np.ptp(columns.without_logs(ends, np.array([column]))))


def _check_push(run: Rerun, column: int, value: float) -> None:
    if abs(value) > (most := _largest_push(run, column, value > 0)):
        name = run.system.columns.name_of(column)[:60]
        raise InputError(
            f"A push of {value:g} takes {name!r} outside what was seen, so its effect is not "
            f"known. Push it by up to {np.sign(value) * most:.3g}.",
            "push",
        )


def _check_hold(run: Rerun, column: int, value: float) -> None:
    """A channel that trends may also be held where it is heading."""
    columns = run.system.columns
    ahead = columns.without_logs(_expected(run, column)[None], np.array([column]))[0]
    low, high = min(columns.least[column], ahead.min()), max(columns.greatest[column], ahead.max())
    if columns.differences[column]:  # what was seen is its steps, so it cannot be set far off
        low = ahead[0] - _largest_push(run, column, upwards=False)
        high = ahead[0] + _largest_push(run, column)
    room = ROOM * (high - low)
    if not low - room <= value <= high + room or value + columns.log_offsets[column] <= 0:
        raise InputError(
            f"{value:g} is outside what was seen of {columns.name_of(column)[:60]!r}, so its "
            f"effect is not known. Hold it between {low:.6g} and {high:.6g}.",
            "hold",
        )
