"""A result with a graph for each state, and the edges that differ between them."""

from dataclasses import replace
from typing import Any

import numpy as np

from gccore.data.series import Series
from gccore.inference.edge_test import method_of
from gccore.results import calling as fdr
from gccore.results.result import Result
from gccore.runtime.parts import Output


def label_notes(series: Series, used: bool = True) -> list[str]:
    missing = 0 if series.labels is None or not used else int((series.labels == "").sum())
    return [f"{missing} of {len(series.values)} samples have no label."] if missing else []


def with_states(whole: Result, states: list[dict[str, Any]], test: Output, outliers: int) -> Result:
    """Each state gains its contrast: its scores less the others' mean, where that is positive."""
    fitted = [state for state in states if state["scores"] is not None]
    for state in fitted if len(fitted) > 1 else ():
        others = np.mean([other["scores"] for other in fitted if other is not state], axis=0)
        state["contrast"] = np.maximum(state["scores"] - others, 0)
    p_values = test["p_values"]
    q_values = fdr.q_values(p_values)
    differences = [
        {
            "source": whole.channels[source],
            "target": whole.channels[target],
            "scores": {state["name"]: float(state["scores"][target, source]) for state in fitted},
            "p_value": float(p_values[target, source]),
            "q_value": float(q_values[target, source]),
        }
        for target, source in np.argwhere(q_values <= whole.settings["fdr"])
    ]
    differences.sort(key=lambda difference: difference["p_value"])
    notes = [*whole.notes, *map(str, test["notes"])]
    compared = test["compared"] & np.isfinite(q_values).any()
    return replace(
        whole,
        states=states,
        differences=differences if compared.any() else None,
        not_compared=[
            state["name"] for state, was in zip(states, compared, strict=True) if not was
        ],
        method=method_of([test], outliers),
        notes=notes,
    )
