"""Pilots: a few of many graphs, which choose what all must share to be comparable.

A strength's bias follows the lag and the order, and a network's scores follow its penalty. So
windows, labels and subjects are all fitted with the same ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gccore.base.arrays import Array
from gccore.pipeline.measuring import autoregressions
from gccore.pipeline.one_graph import OneGraphFit
from gccore.prepare.passband import Passband
from gccore.runtime.parts import Progress


@dataclass(frozen=True, eq=False)
class Pilot:
    """What one graph would choose for itself."""

    max_lag: int
    spectrum_order: int | None
    passband: Passband
    grid: dict[str, list[float]]  # its learning_rates and penalties, if it trains networks
    errors: Array | None  # (learning rate, penalty): held out, if it is to keep one point of those


def run_pilot(fit: OneGraphFit[Any], lag_is_open: bool, device: str, progress: Progress) -> Pilot:
    """If the lag is open, the fit's own max_lag is the longest to try."""
    if lag_is_open:
        fit = fit.given({"max_lag": fit.choose_lag(device)})
    recipe, frequencies = fit.recipe, fit.frequencies
    _, own = autoregressions(fit.prepared, recipe, frequencies)
    grid = {name: it for name in ("learning_rates", "penalties") if (it := getattr(recipe, name))}
    errors = fit.try_grid(device, progress)
    return Pilot(recipe.max_lag, own.order if own else None, frequencies.held, grid, errors)


def shared_choices(pilots: Sequence[Pilot]) -> dict[str, Any]:
    """The longest lag and order that any needs, and the grid point with the least error in all."""
    chosen: dict[str, Any] = {"max_lag": max(it.max_lag for it in pilots)} | pilots[0].grid
    if orders := [it.spectrum_order for it in pilots if it.spectrum_order]:
        chosen["spectrum_order"] = max(orders)
    if tried := [it.errors for it in pilots if it.errors is not None]:
        errors = np.log(np.nan_to_num(tried, nan=1e9).clip(1e-12)).sum(axis=0)
        best = np.unravel_index(errors.argmin(), errors.shape)
        for (name, values), at in zip(pilots[0].grid.items(), best, strict=True):
            chosen[name] = [values[at]]
    return chosen
