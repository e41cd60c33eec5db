"""What a question to a result gives: its table, and what else its words and its figure need."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from gccore.results.result import Result
from gccore.settings.questions import Question

OTHER_ROUTES = "other routes"
UNSURE_ROUTE = 1 / 3, 2 / 3  # a probability between these is no ground for a number


@dataclass(frozen=True, eq=False)
class Reply:
    result: Result
    question: Question  # with its channels spelled as the result has them
    table: pd.DataFrame
    # The data that it is of, with the columns time, channel and value. For root causes they are in
    # standard deviations, and there is `expected` too.
    past: pd.DataFrame | None = None
    # For each channel, the held-out squared error of its forecast one step ahead, as a share of its
    # variance, and that of its own past alone.
    errors: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    route_probability: float = 1.0  # that of the likeliest route from the source to the target
    scaled_push: float = 1.0  # the push that the routes were found with, and scaled from
    # The step at which a change takes a channel outside what was seen, and that channel.
    outside: tuple[int, str] | None = None
    remarks: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the channels of each note
    counts_rows: bool = False  # its times are rows, since the data have no clock
    causes: Sequence[str] = ()  # those that are called
    stuck: Sequence[str] = ()  # those of them that repeat one value
