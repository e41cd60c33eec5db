"""A small linear system, a → b → c with a → c, beside an idle d."""

from functools import cache

import numpy as np
import pandas as pd

import gccore

A_B, B_C, A_C, MEMORY = 0.8, 0.6, -0.5, 0.5


def chain(samples=2000, seed=0, meddle=lambda now, row: None):
    values = np.random.default_rng(seed).normal(size=(samples, 4))
    for now in range(2, samples):
        last = values[now - 1]
        values[now] += MEMORY * last + [
            0,
            A_B * last[0],
            B_C * last[1] + A_C * values[now - 2, 0],
            0,
        ]
        meddle(now, values[now])
    return pd.DataFrame(values, columns=[*"abcd"])


def monthly(frame, first="1960-01"):
    return frame.set_axis(pd.date_range(first, periods=len(frame), freq="MS"))


@cache
def fitted():
    return gccore.fit(chain())


def wide(table, column):
    """(step, channel)"""
    return table.pivot(index="step", columns="channel", values=column)
