"""The table of measures: every array that a graph can hold.

A row here is all that a measure needs to be stored, and to appear in the edges, the exports, the
command's tables and the page.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gccore.base.arrays import Array

PAIR = ("target", "source")
USUAL_RATE = 0.05  # of false discoveries

# The labels of `acts_on` and `variance_follows`. Stored results hold their places.
ACTS_ON = ("mean", "variance", "mean and variance", "changing mean", "changing mean and variance")
MEAN, VARIANCE, MEAN_AND_VARIANCE, CHANGING_MEAN, CHANGING_MEAN_AND_VARIANCE = range(len(ACTS_ON))
VARIANCE_FOLLOWS = ("value", "size")


@dataclass(frozen=True)
class Column:
    """How a measure of each pair appears in an edge, and in a table of edges."""

    key: str
    heading: str
    spell: Callable[[Any], str] = "{:.3g}".format
    # A reader's row of an edge has room for little, so most measures are a click or a file away.
    # The lag, the strength and the q-value are in every row, in cells that are spelt apart.
    brief: bool = True


@dataclass(frozen=True)
class Measure:
    description: str
    axes: tuple[str, ...] = PAIR
    kind: type = float  # of one value: float, int or bool. In an array each is a float, for NaN.
    column: Column | None = None  # only for a measure whose axes are PAIR
    averaged: bool = False  # its mean over windows or states has a meaning, and is given
    everywhere: bool = True  # a graph that lacks it still has its key, with a value of None
    # For a measure that follows from some above it: their names, and a function of their arrays.
    # A graph that lacks one of them lacks this measure too.
    needs: tuple[str, ...] = ()
    derive: Callable[..., Array] | None = None
    labels: tuple[str, ...] = ()  # if its values are places among these, which an edge then holds

    def in_an_edge(self, value: float) -> Any:
        if not np.isfinite(value):
            return None
        return self.labels[int(value)] if self.labels else self.kind(value)


def step_up(p_values: Array) -> Array:
    """Benjamini and Hochberg's q-values, over the p-values that are known.

    SciPy's take longer to load than a small fit.
    """
    tested, q_values = np.flatnonzero(np.isfinite(p_values)), np.full(p_values.size, np.nan)
    order = tested[np.argsort(p_values.flat[tested])[::-1]]
    scaled = p_values.flat[order] * (len(order) / np.arange(len(order), 0, -1))
    q_values[order] = np.minimum.accumulate(scaled).clip(max=1)
    return q_values.reshape(p_values.shape)


def benjamini_hochberg(p_values: Array) -> Array:
    """The q-values over the tested pairs of (target, source, ...). Self-edges get none."""
    between = np.array(p_values, float)
    between[np.diag_indices(len(between))] = np.nan
    return step_up(between)


def false_shares(probabilities: Array) -> Array:
    """The q-values: the mean chance of being false, over a pair and all that are likelier.

    A pair that is no likelier than not has 1, so that sure edges cannot pay for calling it.
    """
    ordered = np.sort(probabilities[probabilities > 0.5])[::-1]
    shares = np.r_[1.0, np.cumsum(1 - ordered) / np.arange(1, len(ordered) + 1)]
    as_likely = np.searchsorted(-ordered, -probabilities, "right") * (probabilities > 0.5)
    return np.where(np.isnan(probabilities), np.nan, shares[as_likely])


def spell_sign(sign: float) -> str:
    return "+" if sign > 0 else "−"


def _with_interval(name: str, description: str) -> dict[str, Measure]:
    axes = (*PAIR, "step")
    return {
        name: Measure(description, axes),
        f"{name}_low": Measure("The lower end of its 95% interval", axes, everywhere=False),
        f"{name}_high": Measure("Its upper end", axes, everywhere=False),
    }


MEASURES = {
    "scores": Measure(
        "How much of the target's forecast rests on the source. For auto, it is the strength",
        column=Column("score", "Score", "{:.3f}".format),
        averaged=True,
    ),
    "lags": Measure(
        "The lag at which the effect is strongest. One that is spread out is shown by its span",
        kind=int,
        column=Column("lag", "Lag", str, brief=False),
    ),
    "first_lags": Measure(
        "Where the effect is spread over several lags, the first",
        kind=int,
        column=Column("first_lag", "First lag", str, brief=False),
    ),
    "last_lags": Measure(
        "Where it is spread over several lags, the last",
        kind=int,
        column=Column("last_lag", "Last lag", str, brief=False),
    ),
    "signs": Measure(
        "Positive where the source raises the target, and negative where it lowers it. For an edge "
        "that acts only on the variance, it is the variance that rises or falls",
        kind=int,
        column=Column("sign", "Sign", spell_sign),
    ),
    "p_values": Measure(
        "The test that the source's past adds nothing to the forecast",
        column=Column("p_value", "p", "{:.2g}".format, brief=False),
    ),
    "q_values": Measure(
        "The least false discovery rate at which it is called an edge",
        column=Column("q_value", "q", "{:.2g}".format, brief=False),
        needs=("p_values",),
        derive=benjamini_hochberg,
    ),
    "predictor_p_values": Measure(
        "That the source is no predictor of the target: the larger of the forecast's p-value and, "
        "where sensors mix, that against reversed time"
    ),
    "reversal_p_values": Measure(
        "Where sensors mix, that the pair leads its reverse by no more than in reversed time",
        everywhere=False,
    ),
    "time_reversal": Measure(
        "Whether the edge is clearly weaker in reversed time",
        kind=bool,
        column=Column("passes_time_reversal", "Time reversal", brief=False),
    ),
    "probabilities": Measure(
        "The chance that the source acts directly on the target",
        column=Column("probability", "Probability", "{:.3f}".format),
        averaged=True,
    ),
    "link_probabilities": Measure("The chance that either acts directly on the other"),
    "strengths": Measure(
        "Granger causality in nats: the log of the forecast's error without the source over that "
        "with it",
        column=Column("strength", "Strength", brief=False),
        averaged=True,
    ),
    "strengths_low": Measure(
        "The lower end of the strength's 95% interval",
        column=Column("strength_low", "Low", brief=False),
    ),
    "strengths_high": Measure("Its upper end", column=Column("strength_high", "High", brief=False)),
    "strength_biases": Measure("What the strength would be on average, were there no effect"),
    "strength_errors": Measure("The strength's standard error"),
    "linear_strengths": Measure(
        "The strength in a linear model",
        column=Column("linear_strength", "Linear", brief=False),
        averaged=True,
    ),
    "subject_shares": Measure(
        "The share of a study's subjects whose own graph calls the edge",
        column=Column("share", "Subjects", "{:.0%}".format, brief=False),
    ),
    "acts_on": Measure(
        "Whether the source moves the target's mean or its variance, and whether that changes "
        "over time",
        kind=int,
        column=Column("acts_on", "Acts on", str, brief=False),
        labels=ACTS_ON,
    ),
    "variance_follows": Measure(
        "Whether the target's variance follows the source's value, or the size of its swings",
        kind=int,
        column=Column("variance_follows", "Variance follows", str, brief=False),
        labels=VARIANCE_FOLLOWS,
    ),
    "variance_signs": Measure(
        "Positive where the target's variance rises with that, and negative where it falls",
        kind=int,
        column=Column("variance_sign", "Sign in the variance", spell_sign, brief=False),
    ),
    "couplings": Measure(
        "In a study, the signed linear effect at the pair's usual lags", everywhere=False
    ),
    "statistics": Measure("The F statistic of the test"),
    "degrees_of_freedom": Measure("Of its numerator and denominator", axes=(*PAIR, "side")),
    "coefficients": Measure("Those of least squares, in the data's units", axes=(*PAIR, "lag")),
    "standard_errors": Measure("Of the coefficients", axes=(*PAIR, "lag")),
    "intercepts": Measure("Each equation's constant", axes=("target",), everywhere=False),
    "intercept_errors": Measure("Their standard errors", axes=("target",), everywhere=False),
    "trend_slopes": Measure("Each equation's trend, a sample", axes=("target",), everywhere=False),
    "trend_errors": Measure("Their standard errors", axes=("target",), everywhere=False),
    "integration_orders": Measure(
        "How many differences each channel takes to stop wandering", axes=("target",), kind=int
    ),
    **_with_interval("impulse_responses", "The target after a shock to the source, from step 0"),
    **_with_interval("variance_shares", "The source's shocks' share of the forecast's error"),
    "target_rows": Measure(
        "Where holes were filled, the rows that each target was tested on",
        axes=("target",),
        kind=int,
        everywhere=False,
    ),
    "lag_scores": Measure("How much each lag matters", axes=("target", "lag"), averaged=True),
    "weights": Measure("A condition's weight over time", axes=("sample",), everywhere=False),
    "contrast": Measure("A condition's scores, less the others' mean", everywhere=False),
}
# What else a graph can hold. Each is kept just as JSON has it; docs/results.md has their keys.
LISTINGS = (
    "responses",
    "changes",
    "removed",
    "lag_criteria",
    "whiteness",
    "stability",
    "cointegration",
    "history",
)


def edge_columns() -> list[tuple[str, Measure, Column]]:
    """The measures that each edge has, in order, each after its name."""
    return [(name, measure, measure.column) for name, measure in MEASURES.items() if measure.column]
