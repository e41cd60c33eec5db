"""The tables of channels: their net flows, and how those differ between conditions or groups."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from gccore.base.arrays import Array
from gccore.report.selection import Selection, rate_of, spans_by_start
from gccore.report.shown import Shown
from gccore.report.words.cells import (
    BAND,
    Field,
    Q,
    Row,
    Summary,
    shared_out,
    text,
    with_interval,
)
from gccore.results.result import Result

LEADS = (
    "A channel's net flow is the strength that it sends, less what it receives, in nats. "
    "It leads if that is clearly above 0, allowing for the number of channels."
)
MIXED = (
    " The channels may share a signal, which moves a net flow and its interval. So a leader "
    "must also pass time reversal, and a large flow need not lead."
)
CHANNEL = text("channel", "Channel")
FIELDS = (
    *(BAND, CHANNEL),
    Field("net", "Net flow (95% interval)", partial(with_interval, key="net", ends="")),
    Q,
    text("verdict", "Leads"),
    text("windows", "Windows led"),
)


def leaders(result: Result, selection: Selection, most: int) -> Iterator[Summary]:
    """Of the graphs that are selected, and with windows, of the mean over all of them."""
    holder = selection.window_of(result) or result.graph
    if not holder.windows:
        shown = Shown.each(result, selection)
        if holder.states and selection.state is None:
            shown += Shown.each(result, selection, overall=True)
        yield from _table(result, "Leaders", shown, [], most)
    if result.graph.windows:
        whole = selection.model_copy(update={"window": None, "state": None})
        title = "Leaders over all the windows" + " and conditions" * bool(result.state_names())
        # Beside one window's table, a count over all the windows would be redone at each step.
        windows = Shown.each(result, whole) if holder.windows else []
        yield from _table(result, title, Shown.each(result, whole, overall=True), windows, most)


def _table(
    result: Result, title: str, shown: Sequence[Shown], windows: Sequence[Shown], most: int
) -> Iterator[Summary]:
    """Leaders get their rows first. Beside all frequencies, a band gives only its leaders."""
    has_whole = any(not it.band for it in shown)
    groups = [
        [row for row in _rows(it, windows) if row["leads"] or not (it.band and has_whole)]
        for it in shown
    ]
    every = [row for group in groups for row in group]
    called = shared_out([[row for row in group if row["leads"]] for group in groups], most)
    others = [[row for row in group if not row["leads"]] for group in groups]
    kept = {*map(id, called), *map(id, shared_out(others, most - len(called)))}
    if rows := _with_all([row for row in every if id(row) in kept]):
        about = LEADS + MIXED * any(it.may_be_mixed for it in shown)
        fields = (text("state", result.state_noun.title()), *FIELDS)
        yield Summary.of(
            title, fields, rows, kind="leaders", count=len(every), file="leaders.csv", about=about
        )


def _rows(shown: Shown, windows: Sequence[Shown]) -> Iterator[Row]:
    band, names, leading = shown.band and shown.band.name, shown.whole.channels, shown.leading
    led: dict[int | None, list[Array]] = {}  # a window may have several conditions
    for it in windows:
        if (it.band and it.band.name) == band:
            led.setdefault(it.start, []).append(it.leading)
    counts = np.sum([np.any(each, axis=0) for each in led.values()], axis=0)
    places = {name: at for at, name in enumerate(names)}
    flows = shown.graph.flows
    held = flows.large(shown.fdr) & shown.may_be_mixed if flows else leading
    verdicts = np.where(leading, "yes", np.where(held, "no, by time reversal", "no")).tolist()
    for leader in shown.graph.leaders:
        if shown.channels[at := places[leader["channel"]]]:
            row = leader | {"state": shown.whole.name, "band": band, "leads": bool(leading[at])}
            row["verdict"] = verdicts[at]
            yield row | ({"windows": f"{counts[at]} of {len(led)}"} if led else {})


def contrasts(result: Result, selection: Selection, most: int) -> Iterator[Summary]:
    """Those that are called, surest first."""
    wanted = {}
    if selection.channel:
        wanted["channel"] = result.channels[selection.place_of(result, selection.channel)]
    if (at := selection.band_place(result)) is not None:
        wanted["band"] = (result.graph.bands or [])[at].name
    rows: list[Row] = [
        row
        for row in result.leader_contrasts or ()
        if row["q_value"] <= rate_of(result) and wanted.items() <= row.items()
    ]
    fields = (
        *(text("contrast", "Contrast"), BAND),
        text("start", "Window", spans_by_start(result).__getitem__),
        *(CHANNEL, text("direction", "Net flow is"), text("nets", "Net flows", _nets)),
        *(Field("effect", "Effect (95% interval)", partial(with_interval, key="effect")), Q),
    )
    if rows:
        where = {"kind": "leader_contrasts", "count": len(rows), "file": "leader_contrasts.csv"}
        yield Summary.of("Net flows that differ", fields, _with_all(rows[:most]), **where)


def _nets(nets: dict[str, float]) -> str:
    return ", ".join(f"{net:.2g} in {side}" for side, net in nets.items())


def _with_all(rows: list[Row]) -> list[Row]:
    """Beside rows of a condition or a band, a row of none in particular is of "all"."""
    for key in ("state", "band"):
        if any(row.get(key) is not None for row in rows):
            rows = [{**row, key: "all"} if row.get(key) is None else row for row in rows]
    return rows
