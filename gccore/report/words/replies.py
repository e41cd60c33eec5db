"""A reply in words: its answer, its notes, and a short table for a screen."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gccore.base.text import counted, with_and
from gccore.report.selection import rate_in_words
from gccore.report.words.cells import Summary, number
from gccore.report.words.findings import MOST_NAMED, chance, q, some
from gccore.report.words.lags import spell_lag
from gccore.results.replies import OTHER_ROUTES, UNSURE_ROUTE, Reply
from gccore.settings.questions import Forecast, Paths, WhatIf

MOST_ROWS = 12
SURE_ROUTE = 0.975  # below this probability, an effect's interval reaches 0
CLEAR_GAIN = 0.95  # of the own past's squared error, below which the other channels help
NO_SKILL = 0.95  # of a channel's variance, from which its forecast is little more than its mean
REMARKS = {
    "only predicted": "What is changed helps to forecast {}, but is not known to act there.",
    "covariates": "A covariate is taken not to move, so nothing passes through {}.",
    "last trial": "It goes on from the last trial. To start from another, give that as data.",
}


def reply_words(reply: Reply) -> dict[str, Any]:
    """Its `answer` and its `notes`. A forecast has its held-out `errors` too."""
    question = reply.question
    if isinstance(question, Forecast):
        sentences = _on_a_forecast(reply, question)
    elif isinstance(question, WhatIf):
        sentences = _on_a_what_if(reply, question)
    elif isinstance(question, Paths):
        sentences = _on_paths(reply, question)
    else:
        sentences = _on_root_causes(reply)
    known = {name: [*it] for name, it in reply.errors.items() if np.isfinite(it).all()}
    errors = {"errors": known} if isinstance(question, Forecast) else {}
    return {"answer": " ".join(sentences), "notes": [*_notes(reply)], **errors}


def reply_summary(reply: Reply, most: int = MOST_ROWS) -> Summary:
    """A row for each channel or route. The reply's own table has every step."""
    table, question = reply.table, reply.question
    if isinstance(question, Forecast):
        title, (header, rows) = "Forecasts, with 95% intervals", _forecasts(reply)
    elif isinstance(question, WhatIf):
        title, header = (
            "Effects, with 95% intervals",
            ["Channel", "Largest", "At step", "At the last step"],
        )
        last = table[table.step == question.steps].set_index("channel")
        rows = [
            [name, _spelled(it, "effect"), f"{it.step:g}", _spelled(last.loc[name], "effect")]
            for name, it in _peaks(reply).iterrows()
        ]
    elif isinstance(question, Paths):
        title, header = "The routes of a push of 1", ["Path", "Effect", "Share"]
        rows = [
            [path, _rounded(effect), f"{share:.0%}" * bool(np.isfinite(share))]
            for path, effect, share in table.itertuples(index=False)
        ]
    else:
        title, header = (
            "Likeliest causes first",
            ["Channel", "Surprise (nats)", "Onset", "q", "Explained by"],
        )
        rows = [
            [
                it.channel,
                f"{it.surprise:,.1f}",
                spell_time(it.onset),
                number(it.q_value, 2),
                it.explained_by or "",
            ]
            for it in table.dropna(subset="surprise").itertuples()
        ]
    about = "The errors are squared, one step ahead, as a share of the channel's variance."
    about *= isinstance(question, Forecast)
    return Summary(title, header, rows[:most], len(rows), f"{question.name}.csv", about)


def spell_time(time: Any) -> str:
    if pd.isna(time):
        return ""
    if isinstance(time, pd.Timestamp):
        return str(time).removesuffix(" 00:00:00")
    return f"{time:.10g}"


def what_is_done(question: WhatIf) -> str:
    """As the subject of a sentence."""
    pushes = [f"pushing {name} by {value:g}" for name, value in question.push.items()]
    holds = [f"holding {name} at {value:g}" for name, value in question.hold.items()]
    return (said := some([*pushes, *holds], "change"))[0].upper() + said[1:]


def moved_channels(reply: Reply) -> list[str]:
    """Of a what-if: those that it may move, the clearest first, without those that are changed."""
    return [*_peaks(reply).index]


def _on_a_forecast(reply: Reply, question: Forecast) -> Iterator[str]:
    span, end = spell_lag(reply.result, question.steps), _when(reply, reply.table.time.iloc[-1])
    yield f"Each channel is forecast {span} ahead, to {end}."
    known = {name: it for name, it in reply.errors.items() if np.isfinite(it).all()}
    ratios = {name: ours / own for name, (ours, own) in known.items()}
    if helped := sorted((it for it in ratios if ratios[it] < CLEAR_GAIN), key=ratios.__getitem__):
        yield (
            "One step ahead in held-out data, it did better than the own past alone for "
            f"{some(helped, 'channel')}, with {1 - ratios[helped[0]]:.0%} less squared error"
            + f" for {helped[0]}" * (len(helped) > 1)
            + "."
        )
    elif known:
        yield "One step ahead in held-out data, each channel's own past did about as well alone."
    if blind := [name for name, (ours, _) in known.items() if ours > NO_SKILL]:
        yield f"For {some(blind, 'channel')}, a forecast is little better than the mean."


def _forecasts(reply: Reply) -> tuple[list[str], list[list[str]]]:
    table = reply.table
    ends = [
        table[table.step == it].set_index("channel")
        for it in dict.fromkeys(table.step.iloc[[0, -1]])
    ]
    header = [
        "Channel",
        *(_when(reply, it.time.iloc[0]) for it in ends),
        "Held-out error",
        "Own past alone",
    ]
    rows = [
        [
            name,
            *(_spelled(it.loc[name], "mean") for it in ends),
            *(number(it, 2) * bool(np.isfinite(it)) for it in errors),
        ]
        for name, errors in reply.errors.items()
    ]
    return header, rows


def _peaks(reply: Reply) -> pd.DataFrame:
    """Each channel's row at its largest effect. Units differ, so the clearest comes first."""
    question, table = reply.question, reply.table
    assert isinstance(question, WhatIf)
    table = table[
        ~table.channel.isin([*question.push, *question.hold]) & ((table.low < 0) | (table.high > 0))
    ]
    sizes = table.effect.abs().fillna(0) + 1e-9 * (table.high - table.low)
    peaks = table.loc[sizes.groupby(table.channel, sort=False).idxmax()].set_index("channel")
    clarity = (peaks.effect.abs() / (peaks.high - peaks.low).clip(1e-300)).fillna(1e-9)
    return peaks.loc[clarity.sort_values(ascending=False, kind="stable").index]


def _on_a_what_if(reply: Reply, question: WhatIf) -> Iterator[str]:
    peaks, done = _peaks(reply), what_is_done(question)
    moved = peaks[peaks.effect.fillna(0) != 0]
    clear, likely = (moved[(moved.low * moved.high > 0) == it] for it in (True, False))
    if len(clear):
        yield f"{done} {_effects(clear, question.steps)}."
    if len(likely):
        holds = "that interval includes" if len(likely) == 1 else "those intervals include"
        effects = _effects(likely, question.steps)
        yield f"{'It' if len(clear) else done} probably {effects}, but {holds} 0."
    if moved.empty and not reply.outside:
        span = spell_lag(reply.result, question.steps)
        yield f"{done} is not known to move another channel within {span}."
    if unsure := [*peaks.index[peaks.effect.isna()]]:
        yield (
            f"The graph is too unsure to say whether it reaches {some(unsure, 'channel')}, so only "
            "an interval is given."
        )
    if reply.outside:
        step, name = reply.outside
        yield (
            f"At step {step}, {'it' if len(moved) else done[0].lower() + done[1:]} takes {name} "
            "outside what was seen, so no effect is "
            "given from there on. Try a smaller change."
        )


def _effects(peaks: pd.DataFrame, last: int) -> str:
    """An effect that is largest at the last step may still be growing."""
    effects = [
        f"{'raises' if it.effect > 0 else 'lowers'} {name} by {_rounded(abs(it.effect))} "
        + (f"by step {last}" if it.step == last else f"at its peak (step {it.step:g})")
        for name, it in peaks.head(MOST_NAMED).iterrows()
    ]
    more = len(peaks) - MOST_NAMED
    return with_and([*effects, *[f"moves {counted(more, 'more channel')}"] * (more > 0)])


def _on_paths(reply: Reply, question: Paths) -> Iterator[str]:
    table, span = reply.table, spell_lag(reply.result, question.steps)
    ends = f"from {question.source} to {question.target}"
    if UNSURE_ROUTE[0] < reply.route_probability < UNSURE_ROUTE[1]:
        yield (
            f"The graph is too unsure to say whether a route leads {ends}: the likeliest has a "
            f"probability of {chance(reply.route_probability)}."
        )
    elif table.empty:
        yield f"No likely route of direct edges leads {ends} within {span}."
    else:
        yield (
            f"The effects of a push of 1 in {question.source} on {question.target} add up to "
            f"{_rounded(table.effect.sum())} over {span}."
        )
        first = table.iloc[0]
        if first.path != OTHER_ROUTES:
            part = (
                "all of it"
                if len(table) == 1
                else f"{_rounded(first.effect)}, the most of {counted(len(table), 'route')}"
            )
            yield f"{first.path} carries {part}."
        if reply.route_probability < SURE_ROUTE:
            yield f"But the likeliest route has a probability of {chance(reply.route_probability)}."


def _on_root_causes(reply: Reply) -> Iterator[str]:
    table = reply.table.set_index("channel")
    if not (causes := reply.causes):
        yield f"No channel's mechanism clearly broke, at {rate_in_words(reply.result)}."
        return
    first = table.loc[causes[0]]
    what = "it is stuck at one value" if causes[0] in reply.stuck else "its own mechanism broke"
    onset = _when(reply, first.onset)
    yield f"{causes[0]} is the likeliest cause: {what} from {onset} ({q(first.q_value)})."
    if others := causes[1:]:
        yield f"{some(others, 'channel')} {'is a cause' if len(others) == 1 else 'are causes'} too."
    if followers := [*table.index[table.explained_by.notna()]]:
        follow = "follows" if len(followers) == 1 else "follow"
        yield f"{some(followers, 'channel')} moved too, but only {follow}."


def _notes(reply: Reply) -> Iterator[str]:
    for kind, names in reply.remarks.items():
        yield from [REMARKS[kind].format(some([*names], "channel"))] if names else []
    if reply.scaled_push != 1:
        yield f"A push of 1 leaves what was seen, so one of {reply.scaled_push:g} was scaled up."
    if "surprise" in reply.table:
        if len(unseen := reply.table.channel[reply.table.surprise.isna()]):
            yield f"The data have too few values to judge {some([*unseen], 'channel')}."
    elif steps := [*_not_undone(reply)]:
        yield f"The values are those after {with_and(steps)}."


def _not_undone(reply: Reply) -> Iterator[str]:
    result = reply.result
    yield from ["the file's row of transformations"] * bool(result.provenance.get("transformed"))
    yield from ["the new reference"] * bool(result.settings.get("reference"))
    yield from ["the filters"] * any(map(result.settings.get, ("notch", "band_pass", "downsample")))
    if rebinned := result.provenance.get("rebinned"):
        yield f"gathering them over steps of {rebinned['step']}"


def _when(reply: Reply, time: Any) -> str:
    if isinstance(time, pd.Timestamp):
        return spell_time(time)
    if reply.counts_rows:
        return f"row {spell_time(time)}"
    return (
        f"{spell_time(time)} s"
        if reply.result.provenance.get("sampling_rate")
        else f"time {spell_time(time)}"
    )


def _spelled(row: Any, key: str) -> str:
    """With the digits that its interval leaves any meaning."""
    values: Sequence[float] = row[key], row["low"], row["high"]
    if np.isnan(values[1]):
        return "not known"
    width, largest = values[2] - values[1], max(abs(values[1]), abs(values[2]))
    digits = int(np.clip(np.log10(largest / width) + 3, 3, 12)) if width > 0 else 4
    value, low, high = (_rounded(it, digits) for it in values)
    return f"{value if np.isfinite(values[0]) else 'unsure'} ({low} to {high})"


def _rounded(value: float, digits: int = 3) -> str:
    """With no exponent, unless it is tiny or huge."""
    return f"{float(f'{value:.{digits}g}') + 0:,.12g}"
