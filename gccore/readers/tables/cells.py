"""Numbers as people spell them in a table."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from gccore.base.arrays import Array
from gccore.base.errors import InputError
from gccore.readers.tables.table import no_words

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "none", "nd", "missing"}
    | {"-", "--", "–", "—", ".", "..", "...", ":", "?", "***", "****"}
    | {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
)
# These may as well name a condition, a genotype, a country or an element. They are kept as words
# until the whole column is known, and `trimming.py` then decides.
MAY_BE_NAMES = frozenset({"none", "null", "nd", "na", "-"})
# What loggers and statistical offices write for missing. Among other words these may be names.
MISSING_AMONG_NUMBERS = re.compile(
    r"(?i)[^\w\s]+|_+|mm?|x+|n[./ ]?[acdrs]\.?|nil|\([a-z]{1,2}\)|\.[a-z]|-?nan(\(ind\))?|unknown"
    r"|no ?data|not available|ice|eqp|ssn"
)
_FULL_WIDTH = {0xFEE0 + ord(mark): mark for mark in "0123456789.,+-"}
_DECORATION = str.maketrans({"−": "-", **dict.fromkeys("$€£¥%")}) | _FULL_WIDTH
_GROUPING = "'\u2019 \u00a0\u202f"
_SPELLING = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{other}{_GROUPING}]\d{{3}})+)"
        rf"([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_PLAIN = {".": r"-?[0-9]+(\.[0-9]+)?", ",": r"-?[0-9]+"}  # what pyarrow reads as it stands
# Never a number, and the only text of which there are millions of kinds.
_DATE = r"\d[-/:]\d+[-/:]\d"
_TO_PLAIN = {
    mark: str.maketrans({mark: ".", **dict.fromkeys(other + _GROUPING)})
    for mark, other in (".,", ",.")
}


@dataclass(frozen=True)
class Spelling:
    decimal: str = "."
    missing: frozenset[str] = MISSING
    may_be_names: frozenset[str] = MAY_BE_NAMES

    def number(self, cell: str) -> float | None:
        """The cell's value: NaN if it is missing, None if it is text."""
        cell = cell.strip().lower()
        if cell in self.missing or cell.lstrip("+-") in ("inf", "infinity"):
            return math.nan
        cell = cell.translate(_DECORATION).strip().removeprefix("'")
        cell = cell[:-1] if cell.endswith(("*", "#")) else cell  # the mark of an estimate
        if cell.startswith("(") and cell.endswith(")"):  # an accountant's minus
            cell = "-" + cell[1:-1]
        elif cell.endswith("-"):
            cell = "-" + cell[:-1]
        if not _SPELLING[self.decimal].fullmatch(cell):
            return None
        return float(cell.translate(_TO_PLAIN[self.decimal]))

    def parse(self, cells: Sequence[str]) -> tuple[Array, pd.Series]:
        """As `column`, and far quicker where every cell is a plain number or empty."""
        texts = pa.array(cells, pa.string())
        for tidy in (pa.array, _without_blanks) if self.decimal == "." else ():
            with suppress(pa.ArrowInvalid):
                return tidy(texts).cast(pa.float64()).to_numpy(False, writable=True), no_words()
        return self.column(pd.Series(texts, dtype=str))

    def column(self, cells: pd.Series) -> tuple[Array, pd.Series]:
        """The values, with NaN for text; and the text, by its row."""
        cells = cells.reset_index(drop=True).fillna("").str.strip()
        is_text = np.array(cells.str.contains(_DATE))
        rest, numbers = np.flatnonzero(~is_text), np.full(len(cells), np.nan)
        which, distinct = pd.factorize(cells.iloc[rest])
        # Plain numbers are cast together, since a channel that begins with NA comes here whole.
        plain = distinct.str.fullmatch(_PLAIN[self.decimal]) & ~distinct.isin(self.missing)
        values, words = np.empty(len(distinct)), np.zeros(len(distinct), dtype=bool)
        values[plain] = pa.array(distinct[plain], pa.string()).cast(pa.float64())
        others = [*map(self.number, distinct[~plain])]
        values[~plain] = np.array(others, dtype=float)
        words[~plain] = [value is None for value in others]
        numbers[rest] = values[which]
        # R writes NA in most columns of numbers, and a column with many words is slow to parse.
        kept = self.may_be_names - ({"na"} if np.isfinite(numbers).any() else set())
        is_text[rest] = (words | distinct.str.lower().isin(kept))[which]
        return numbers, cells if is_text.all() else cells[is_text]

    def is_text(self, cell: str) -> bool:
        return self.number(cell) is None

    def is_number(self, cell: str) -> bool:
        value = self.number(cell)
        return value is not None and not math.isnan(value)


def _without_blanks(texts: Any) -> Any:
    plain = compute.ascii_trim_whitespace(texts)
    return compute.if_else(compute.equal(plain, ""), None, plain)


def decimal_mark(columns: Iterable[Sequence[str]]) -> str:
    """The mark under which more of the cells are numbers."""
    point, comma = Spelling("."), Spelling(",")
    lead, either = 0, None
    for cells in columns:
        for cell in cells:
            with_point, with_comma = point.is_number(cell), comma.is_number(cell)
            lead += with_comma - with_point
            if with_point and with_comma and "," in cell:
                either = cell
        # Whole numbers up to 999 beside 2.313: written in full, those would have decimals too.
        dotted = [cell for cell in cells if "." in cell and point.is_number(cell)]
        if len(dotted) > 2 and sum(bool(re.fullmatch(r" *-?\d{3} *", cell)) for cell in cells) > 2:
            either = either or dotted[0]
    if lead == 0 and either is not None:
        raise InputError(
            f"In {either.strip()!r}, the mark may be a decimal one or may separate thousands. "
            "Set the read option decimal to '.' or ','."
        )
    return "," if lead > 0 else "."
