"""A result of every kind, from small series with known effects."""

from functools import cache, partial

import numpy as np
import pandas as pd
from scipy import signal

import gccore
from benchmarks import findings, systems
from benchmarks.mechanisms import SYSTEMS, fit_given


def chain(rows=900, size=0.5, seed=0):
    """a drives b at lag 2, and b weakly drives c. d is apart."""
    a, b, c, d = np.random.default_rng(seed).normal(size=(4, rows))
    b += size * np.roll(a, 2)
    c += size / 4 * np.roll(b, 1)
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": d})


def switching(size=0.7, seed=0):
    """a drives b in the task alone."""
    a, b, c = np.random.default_rng(seed).normal(size=(3, 1600))
    task = np.arange(1600) // 100 % 2 == 1
    b += size * task * np.roll(a, 1)
    return pd.DataFrame({"a": a, "b": b, "c": c, "label": np.where(task, "task", "rest")})


def filtered():
    band = signal.butter(4, 0.4, output="sos")
    return chain(3000).apply(lambda it: signal.sosfiltfilt(band, it))


def uneven():
    return chain().assign(time=np.random.default_rng(0).gamma(3, size=900).cumsum())


def study(frames, **settings):
    frames = [*frames]
    return gccore.fit(frames, subjects=[f"s{at}" for at in range(len(frames))], **settings)


def made(make, **settings):
    return lambda: gccore.fit(make(), **settings)


def acting(name, samples=1000, **settings):
    """Its mechanisms are given the true edge."""
    return lambda: fit_given(*SYSTEMS[name](np.random.default_rng(0), samples), **settings)


HERTZ = {"sampling_rate": 100}
QUICK_BAND = {"model": "var", "max_lag": 1, "bands": "low:0-0.2"}
KINDS = {
    "default": made(chain),
    "weak": made(partial(chain, 300, 0.2)),
    "noise": made(partial(chain, size=0)),
    "monthly": made(lambda: chain(400).assign(date=pd.date_range("1990", periods=400, freq="MS"))),
    "chosen lags": made(partial(chain, size=0), lags=[1, 3]),
    "test": made(chain, call_by="test"),
    "var": made(chain, model="var"),
    "var on noise": made(partial(chain, size=0), model="var"),
    "threshold": made(chain, model="cmlp", epochs=2, max_lag=2, threshold=0.9),
    "sparse": made(chain, model="sparse", epochs=2),
    "uneven": made(uneven),
    "found conditions": made(switching, model="redcliff", epochs=1, max_lag=1),
    "variance": acting("On the variance, by the size"),
    "mean and variance": acting("On the mean and the variance"),
    "sign flip": acting("A sign that flips"),
    "swings in windows": acting("A sign that swings", 4000, window=2000),
    "sets in": acting("An effect that sets in"),
    "category": acting("Into a category"),
    "blocks": made(chain, model="var", blocks={"front": ["a", "d"], "back": ["b", "c"]}),
    "mixed": made(lambda: systems.mixed(np.random.default_rng(0))),
    "hub": made(lambda: findings.hub(np.random.default_rng(0), [*findings.LAYOUTS][1])[0]),
    "filtered": made(filtered),
    "untested": made(lambda: chain(300, 0).cumsum().cumsum(), model="var", max_lag=2),
    "bands": made(chain, read=HERTZ, bands="low:1-20,high:20-45"),
    "empty bands": made(partial(chain, size=0), read=HERTZ, bands="low:1-20"),
    "windows": made(chain, read=HERTZ, window=300),
    "windows of noise": made(partial(chain, size=0), window=300),
    "many windows": made(partial(chain, 4000, 0), window=100, model="var", max_lag=1),
    "conditions": made(switching, by_label=True),
    "alike conditions": made(partial(switching, 0), by_label=True),
    "conditions in bands": made(switching, by_label=True, read=HERTZ, bands="low:1-20"),
    "conditions in windows": made(switching, by_label=True, window=800, model="var"),
    "population": lambda: study(chain(400, seed=it) for it in range(7)),
    "few subjects": lambda: study(chain(400, seed=it) for it in range(2)),
    "population in windows": lambda: study(
        (switching(seed=it) for it in range(6)), by_label=True, window=800, **QUICK_BAND
    ),
    "contrast": lambda: study((switching(seed=it) for it in range(7)), by_label=True, model="var"),
}


@cache
def of_kind(name):
    return KINDS[name]()
