"""The value of each setting that the user leaves open, by model, preset and amount of data."""

from math import ceil
from typing import Any

from gccore.base.limits import Limits
from gccore.data.series import Outline
from gccore.procedures.catalog import MODELS
from gccore.settings.recipe import FEWEST_ROWS, HELD_OUT_SHARE
from gccore.settings.settings import Settings

DEFAULT_LAG = 5
# Tuned on VAR(3), Lorenz-96 and |x| edges, seed 0, and checked on DREAM3.
STEPS = 600
DEFAULTS: dict[str, Any] = {
    "hidden_units": 10,
    "activation": "relu",
    "penalties": (1.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 0.0001),
    "learning_rates": (0.03,),
    "batch_size": 256,
}
# Tuned on Lorenz-96 at T=250, seeds 0 to 3. The penalties are in units of a target's noise.
AUTO: dict[str, Any] = DEFAULTS | {
    "hidden_units": 16,
    "penalty": "hierarchical",
    "penalties": (0.35, 0.16, 0.075, 0.035, 0.012),
}
AUTO_STEPS, AUTO_ROWS = 300, 250  # more rows get more steps and smaller penalties
MOST_AUTO_INPUTS = 6_000  # channels × lags; the regression's Gram matrix grows with their square
LONGEST_TRIED = 10
PAPER: dict[str, Any] = {
    "hidden_units": 10,
    "activation": "sigmoid",
    "penalties": (1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7),
    "learning_rates": (1.0, 0.1, 0.01, 0.001, 0.0001),
    "batch_size": 1024,
    "epochs": 200,
    "max_lag": 5,
}
# A gate's penalty is concave, so edges close within a narrower range. Tuned on |x| edges.
GATED_PENALTIES = (0.3, 0.1, 0.05, 0.025, 0.01, 0.003, 0.001, 0.0001)
# For redcliff, the penalty is η. Tuned on the switching system, seed 0, and the REDCLIFF-S systems.
FACTORS: dict[str, Any] = DEFAULTS | {
    "hidden_units": 16,
    "penalties": (0.03,),
    "restarts": 3,
    "batch_size": 512,
}
FACTOR_STEPS, FACTOR_LAG = 1000, 4
FACTOR_ROWS = 10_000  # fewer get a larger penalty
PAPER_FACTORS: dict[str, Any] = FACTORS | {
    "hidden_units": 25,
    "epochs": 100,
    "max_lag": 4,
    "batch_size": 1024,
    "learning_rates": (0.001,),
    "penalties": (),
    "restarts": 1,
}
LSTM_UNITS = 5  # as in the paper's code; its text says 10
PROXIMAL_EPOCHS = 1000


def chooses_lag(settings: Settings) -> bool:
    """If so, `resolve` gives the longest lag to try."""
    open_lag = settings.max_lag is None and settings.lags is None and settings.preset is None
    return open_lag and MODELS[settings.model].network in ("auto", "linear")


def for_model(settings: Settings) -> dict[str, Any]:
    spec, preset = MODELS[settings.model], settings.preset
    values: dict[str, Any] = {"layers": spec.layers, "restarts": 1, "step": settings.window}
    if spec.network == "factors":
        values |= PAPER_FACTORS if preset else FACTORS
    else:
        values |= PAPER if preset else AUTO if spec.network == "auto" else DEFAULTS
    if spec.gated and not preset:
        values["penalties"] = GATED_PENALTIES
    if spec.network == "lstm":
        values["hidden_units"] = LSTM_UNITS
    if settings.lags:
        values["max_lag"] = max(settings.lags)
    return values


def for_rows(settings: Settings, values: dict[str, Any], rows: int) -> dict[str, Any]:
    """The epochs and the penalties, which follow the amount of data."""
    steps, factor = float(STEPS), 1.0
    if settings.model == "auto":
        plenty = min(max(rows / AUTO_ROWS, 1) ** 0.25, 3)
        steps, factor = AUTO_STEPS * plenty, 1 / plenty
    elif settings.model == "redcliff":
        steps, factor = FACTOR_STEPS, max(FACTOR_ROWS / rows, 1) ** 0.5
    epochs = ceil(steps / ceil(rows * (1 - HELD_OUT_SHARE) / values["batch_size"]))
    scaled = [float(f"{value * factor:.2g}") for value in values["penalties"]]
    return {
        "epochs": values.get(
            "epochs", PROXIMAL_EPOCHS if settings.optimiser == "proximal" else epochs
        ),
        "penalties": settings.penalties or scaled,
    }


def lag(settings: Settings, outline: Outline, limits: Limits) -> int:
    """The usual lag, or a shorter one where it would cost too many of the rows."""
    longest = FACTOR_LAG if settings.model == "redcliff" else DEFAULT_LAG
    if chooses_lag(settings):
        longest = min(LONGEST_TRIED, MOST_AUTO_INPUTS // len(outline.channels))

    def affordable(lag: int) -> bool:
        share = 0.5 if lag <= 3 else 0.75
        return outline.rows(lag + 1) >= max(FEWEST_ROWS, 8 * lag, share * outline.rows(1))

    return max(filter(affordable, range(1, min(longest, limits.lag) + 1)), default=1)
