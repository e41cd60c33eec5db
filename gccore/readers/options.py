"""Read options: what settles the things that a file does not say."""

import codecs
from typing import ClassVar, Literal

from pydantic import ConfigDict, Field, field_validator

from gccore.base.options import Listed, Options


class ReadOptions(Options):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    noun: ClassVar[str] = "read option"
    takes_advice: ClassVar[bool] = True

    sheet: str | None = Field(default=None, description="A workbook's sheet, by name or number")
    variable: Listed[str] = Field(
        default=[],
        description="The variable or stream to read; in a long table, the column of the names",
    )
    channels: Listed[str] | None = Field(
        default=None, description="Keep only these channels, in this order"
    )
    exclude: Listed[str] = Field(default=[], description="Columns to leave out")
    time: str | None = Field(default=None, description="The time column")
    trial: Listed[str] = Field(default=[], description="The columns that name each row's trial")
    label: str | None = Field(
        default=None, description="The column of labels; 'file' takes the files' names"
    )
    subject: str | None = Field(
        default=None, description="The column of subjects; or 'file', 'folder' or 'trial'"
    )
    kind: str | None = Field(
        default=None, description="In a list of events, the column of their kinds; or none"
    )
    transform: bool = Field(default=True, description="Apply FRED-MD's row of transformations")
    names: Listed[str] | None = Field(
        default=None, description="The names of channels that have none"
    )
    missing: Listed[str] = Field(default=[], description="More values that mean missing")
    sampling_rate: float | None = Field(default=None, gt=0, description="Samples in a second")
    axes: Listed[Literal["trials", "time", "channels"]] | None = Field(
        default=None, description="The order of the axes, such as channels,time"
    )
    header: bool | None = Field(default=None, description="Whether the first row holds names")
    blank_lines: Literal["trials", "ignore"] | None = Field(
        default=None, description="Whether blank lines separate trials"
    )
    decimal: Literal[".", ","] | None = Field(default=None, description="The decimal mark")
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(
        default=None, description="Of day, month and year, in dates such as 01/02/03"
    )
    encoding: str | None = Field(default=None, description="That of the text, such as shift_jis")

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"Unknown encoding {name!r}.") from None
