"""A reply in each form that it is given in."""

import json
from typing import Any, Literal

import pandas as pd

from gccore.report.exports.tables import line
from gccore.report.figures.catalog import draw_reply
from gccore.report.words.replies import reply_summary, reply_words
from gccore.results.replies import Reply

Form = Literal["json", "csv", "png", "svg"]
MEDIA_TYPES = {
    "json": "application/json",
    "csv": "text/csv; charset=utf-8",
    "png": "image/png",
    "svg": "image/svg+xml",
}


def reply_as(form: str, reply: Reply) -> bytes:
    if form == "csv":
        return "".join(map(line, [reply.table.columns, *_cells(reply.table)])).encode()
    if form != "json":
        return draw_reply(reply).to_bytes(form)
    summary = reply_summary(reply)
    columns = [*reply.table.columns]
    whole = reply_words(reply) | {
        "columns": columns,
        "rows": [dict(zip(columns, it, strict=True)) for it in _cells(reply.table)],
        "summary": vars(summary) | {"rest": summary.rest},
    }
    return json.dumps(whole, allow_nan=False).encode()


def _cells(table: pd.DataFrame) -> list[list[Any]]:
    """With dates in ISO form, and None for what is missing."""
    dated = {
        name: it.astype(str).str.replace(" ", "T")
        for name, it in table.select_dtypes("datetime").items()
    }
    return table.assign(**dated).astype(object).where(table.notna(), None).to_numpy().tolist()  # type: ignore[no-any-return]
