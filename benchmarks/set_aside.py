"""Systems that are kept out of view while a classifier is built, and measured once, at the end.

Whoever shapes the prior should not read this file. Each is called as those of `kinds` are. Without
coupling, a target answers to a source that is not recorded, so that it keeps its look.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.random import Generator
from scipy import linalg, signal

from benchmarks.kinds.pieces import (
    Pairs,
    autoregression,
    delayed,
    graph,
    sampled,
    switching,
    wandering,
)
from benchmarks.recordings import Made
from benchmarks.systems import as_series
from gccore.base.arrays import Array
from gccore.data.series import Series


def _system(
    simulate: Callable[[Generator], Array],
    edges: Pairs,
    rate: float | None = None,
    unscored: Pairs = (),
) -> Callable[..., Made]:
    """Without coupling, each channel is taken from a run of its own."""

    def make(rng: Generator, coupled: bool = True) -> Made:
        values = simulate(rng)
        for channel in range(1, 0 if coupled else values.shape[1]):
            values[:, channel] = simulate(rng)[:, channel]
        series = as_series(values) if rate is None else sampled(values, rate)
        return series, graph(values.shape[1], edges, coupled, unscored)

    return make


def _smoothed(values: Array, time_constant: float) -> Array:
    memory = np.exp(-1 / time_constant)
    return (1 - memory) * autoregression(values, memory)


def _both_ways(nodes: int) -> list[tuple[int, int]]:
    return [pair for low, high in pairwise(range(nodes)) for pair in [(low, high), (high, low)]]


def food_chain(rng: Generator) -> Array:
    """Algae, grazers, predators and a bystander, by Lotka and Volterra's law in Ricker's form."""
    effects = np.array(
        [[-0.6, -0.4, 0, 0], [0.45, -0.35, -0.35, 0], [0, 0.4, -0.4, 0], [0, 0, 0, -0.5]]
    ) * rng.uniform(0.85, 1.15, (4, 4))
    logs = rng.normal(0, 0.2, (350, 4))
    for now in range(1, 350):
        logs[now] += logs[now - 1] + effects @ np.expm1(logs[now - 1])
    return np.asarray(rng.poisson([5000, 1500, 600, 2000] * np.exp(logs[50:])) * 1.0)


def baroreflex(rng: Generator) -> Array:
    """Breathing, systolic pressure and the heart's period, beat by beat, after de Boer's model."""
    angle = 2 * np.pi * rng.uniform(0.2, 0.3)
    breath = signal.lfilter([1], [1, -1.8 * np.cos(angle), 0.81], rng.normal(0, 0.55, 450))
    pressure, period = rng.normal(0, 2.5, 450), rng.normal(0, 18, 450)
    for now in range(4, 450):
        pressure[now] += 0.6 * pressure[now - 1] - 0.04 * period[now - 1] + 1.5 * breath[now - 1]
        period[now] += 0.3 * period[now - 1] - 10 * breath[now - 1]
        period[now] += 60 * np.tanh(pressure[now - 1] / 12) + pressure[now - 4 : now - 1].mean()
    return np.column_stack([breath, 120 + pressure, 900 + period])[50:]


def glucose(rng: Generator) -> Array:
    """Carbohydrate, injected insulin, glucose and pulse, every 15 minutes: Bergman's model."""
    meals = (rng.random(1000) < 0.05) * rng.uniform(15, 70, 1000)
    doses = (rng.random(1000) < 0.05) * rng.integers(2, 8, 1000)
    appearing = 2.5 * _smoothed(_smoothed(delayed(meals), 1.5), 1.5)
    action = 0.07 * _smoothed(_smoothed(delayed(doses), 2), 3)
    level = rng.normal(0, 2, 1000)
    level[0] = 130
    for now in range(1, 1000):
        last = level[now - 1]
        level[now] += last + 0.08 * (110 - last) - action[now] * last + appearing[now]
    pulse = 70 + 8 * wandering(rng, 1000, 0.7)
    return np.column_stack([meals, doses, level + rng.normal(0, 2, 1000), pulse]).round()


def hormones(rng: Generator) -> Array:
    """ACTH, cortisol and growth hormone, every ten minutes for two days: pulses and clearance."""
    pulses = (rng.random((320, 2)) < 0.12) * rng.lognormal(0, 0.5, (320, 2))
    acth, growth = (0.2 + autoregression(pulses, 0.65)).T
    release = delayed(acth / (2 + acth)) * rng.lognormal(0, 0.2, 320)
    values = np.column_stack([20 * acth, 8 * autoregression(release, 0.88), 2 * growth])[32:]
    return np.asarray(values * rng.lognormal(0, 0.05, values.shape))


def building(rng: Generator) -> Array:
    """The sway of five storeys, as masses on springs, under gusts. The sampling is 50 Hz."""
    springs = np.r_[rng.uniform(500, 800, 5), 0]
    stiffness = np.diag(springs[:-1] + springs[1:])
    stiffness -= np.diag(springs[1:-1], 1) + np.diag(springs[1:-1], -1)
    damping = np.eye(5) + 0.002 * stiffness
    step = linalg.expm(np.block([[np.zeros((5, 5)), np.eye(5)], [-stiffness, -damping]]) / 50)
    state = np.hstack([np.zeros((1700, 5)), rng.normal(size=(1700, 5))])
    for now in range(1, 1700):
        state[now] += step @ state[now - 1]
    return np.asarray(state[200:, :5] + rng.normal(0, 0.001, (1500, 5)))


def wind_turbines(rng: Generator) -> Array:
    """The power of four turbines in a row. Gusts travel with the wind, and wakes slow it."""
    gusts, powers = wandering(rng, 1200, 0.85), []
    for place in range(4):
        wind = 9.5 * 0.93**place + 1.3 * gusts
        powers.append(2000 * (wind / 11.5).clip(0, 1) ** 3 + rng.normal(0, 10, 1200))
        gusts = 0.75 * delayed(gusts, rng.integers(3, 6)) + 0.66 * wandering(rng, 1200, 0.85)
    return np.column_stack(powers)


def ring_current(rng: Generator) -> Array:
    """Hourly solar wind (field, speed, density), and the Dst index by Burton's equation."""
    field = 4 * wandering(rng, 1500, 0.75)
    speed = 430 * np.exp(0.2 * wandering(rng, 1500, 0.98))
    density = 6 * np.exp(0.5 * wandering(rng, 1500, 0.9))
    injection = -4.4 * (-speed * field / 1000 - 0.5).clip(0)
    squeeze = 7.3 * np.sqrt(1.67e-6 * density * speed**2)
    index = autoregression(delayed(injection) + rng.normal(0, 2, 1500), 0.88) + delayed(squeeze)
    return np.column_stack([field, speed, density, index.round()])


def supply_chain(rng: Generator) -> Array:
    """Weekly sales, and the orders of three tiers that each fill up to a smoothed forecast."""
    tiers = [10 * wandering(rng, 220, 0.5)]
    for _ in range(3):
        seen = delayed(tiers[-1])
        forecast = _smoothed(seen, rng.uniform(4, 8))
        tiers.append(seen + 2 * (forecast - delayed(forecast)) + rng.normal(0, 8, 220))
    return np.asarray((100 + np.column_stack(tiers)[20:]).clip(0).round())


def muscles(rng: Generator) -> Array:
    """Rectified EMG of a flexor, an extensor and a distant muscle, and the torque of the joint."""
    effort = np.column_stack([_smoothed(switching(rng, 2000, 60, 90), 5) for _ in range(3)])
    activity = (0.1 + effort) * rng.gamma(4, 0.25, (2000, 3))
    pull = delayed(activity @ [30, -20, 0], 3) + rng.normal(0, 3, 2000)
    torque = _smoothed(_smoothed(pull, 4), 4) + rng.normal(0, 0.1, 2000)
    return np.column_stack([activity, torque])


def catchment(rng: Generator) -> Array:
    """Daily rain, soil moisture and streamflow of a bucket model, and wind, which takes no part."""
    rain = switching(rng, 830, 2, 4) * rng.gamma(0.8, 9, 830)
    soil, runoff, errors = np.full(830, 80.0), np.zeros(830), rng.normal(0, 1, 830)
    for now in range(1, 830):
        spilled = rain[now - 1] * min(soil[now - 1] / 150, 1) ** 2
        drained = 2 * (soil[now - 1] / 100) ** 3
        soil[now] = max(0.98 * soil[now - 1] + rain[now - 1] - spilled - drained + errors[now], 1)
        runoff[now] = spilled + drained
    flow = _smoothed(runoff, 2) * rng.lognormal(0, 0.07, 830)
    return np.column_stack([rain, soil, flow, 4 * np.exp(0.4 * wandering(rng, 830, 0.5))])[100:]


# A pair is unscored where a channel between its two is seen too poorly to stand for the source.
SET_ASIDE: dict[str, Callable[..., tuple[Series, Array]]] = {
    "A food chain": _system(food_chain, _both_ways(3)),
    "The baroreflex": _system(baroreflex, [(0, 1), (0, 2), (1, 2), (2, 1)]),
    "Glucose and insulin": _system(glucose, [(0, 2), (1, 2)], 1 / 900),
    "Pulses of hormones": _system(hormones, [(0, 1)], 1 / 600),
    "A swaying building": _system(building, _both_ways(5), 50),
    "Wind turbines in a row": _system(
        wind_turbines, [(0, 1), (1, 2), (2, 3)], 1 / 15, unscored=[(0, 2), (0, 3), (1, 3)]
    ),
    "The ring current": _system(ring_current, [(0, 3), (2, 3)], 1 / 3600, unscored=[(1, 3)]),
    "A supply chain": _system(supply_chain, [(0, 1), (1, 2), (2, 3)], 1 / 604800),
    "Muscles and torque": _system(muscles, [(0, 3), (1, 3)], 100),
    "A catchment": _system(catchment, [(0, 1), (0, 2), (1, 2)], 1 / 86400),
}
