"""The tables of families and conditions. Their shares are the prior's beliefs about labs' data."""

from collections.abc import Callable
from typing import NamedTuple

from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.classifier.prior.conditions import (
    artefacts,
    clock,
    filters,
    hum,
    mixing,
    sampling,
    sensors,
    trials,
    unmixing,
)
from gccore.classifier.prior.families import (
    clockwork,
    components,
    delays,
    diaries,
    economies,
    epidemics,
    evoked,
    flows,
    followers,
    genes,
    haemodynamics,
    instants,
    markets,
    oscillators,
    phases,
    plants,
    populations,
    queues,
    rivers,
    scalp,
    spikes,
    switches,
    turbulence,
    volatility,
    weather,
)
from gccore.classifier.prior.system import System

# For a step that is fast, middling or slow, as `Known` has them.
ByPace = tuple[float, float, float]
ANY: ByPace = 0.34, 0.33, 0.33
FAST: ByPace = 0.88, 0.1, 0.02
MIDDLING: ByPace = 0.05, 0.85, 0.1
NOT_FAST: ByPace = 0.1, 0.5, 0.4
SLOW: ByPace = 0.03, 0.09, 0.88


class Family(NamedTuple):
    draw: Callable[[Generator, Array], System]
    share: float  # of the prior, in parts of their sum
    troubled: float  # the chance that its recording is open to every condition
    paces: ByPace = ANY  # their chances
    noisy: float = 0.6  # the chance that any other is open to noise, and to rounding


class Condition(NamedTuple):
    apply: Callable[[Generator, System], System]
    chances: ByPace  # in a troubled recording
    alone: float = 1  # a factor on those, where it is a plain system's only condition


FAMILIES = {
    "delays": Family(delays.draw, 33, 0.66, (0.5, 0.2, 0.3)),
    "evoked": Family(evoked.draw, 3.5, 0.15, FAST, noisy=0.3),
    "flows": Family(flows.draw, 4, 0.4),
    "turbulence": Family(turbulence.draw, 2.5, 0.1),
    "oscillators": Family(oscillators.draw, 2.5, 0.1),
    "populations": Family(populations.draw, 3, 0.05, noisy=0.4),
    "clockwork": Family(clockwork.draw, 2, 0.05, noisy=0.2),
    "phases": Family(phases.draw, 2.5, 0, noisy=0),
    "plants": Family(plants.draw, 6, 0.08, NOT_FAST, noisy=0.2),
    "followers": Family(followers.draw, 3.5, 0.05, NOT_FAST, noisy=0.1),
    "switches": Family(switches.draw, 4, 0, NOT_FAST, noisy=0),
    "queues": Family(queues.draw, 5, 0.08, SLOW, noisy=0),
    "genes": Family(genes.draw, 7, 0.03, SLOW),
    "epidemics": Family(epidemics.draw, 4.5, 0, SLOW, noisy=0),
    "diaries": Family(diaries.draw, 3.5, 0, NOT_FAST, noisy=0),
    "weather": Family(weather.draw, 5.5, 0.1, SLOW, noisy=0.2),
    "rivers": Family(rivers.draw, 2.5, 0.1, SLOW),
    "economies": Family(economies.draw, 3.5, 0.15, SLOW, noisy=0.2),
    "markets": Family(markets.draw, 2, 0.1, SLOW),
    "volatility": Family(volatility.draw, 3.5, 0.12, noisy=0.3),
    "instants": Family(instants.draw, 2, 0.2, NOT_FAST),
    "haemodynamics": Family(haemodynamics.draw, 7, 0.1, MIDDLING, noisy=0.2),
    "spikes": Family(spikes.draw, 2.5, 0.03, FAST, noisy=0.1),
    "scalp": Family(scalp.draw, 7, 0.2, FAST),
    "components": Family(components.draw, 3.5, 0.15, FAST, noisy=0),
}
# In the order in which they are applied.
CONDITIONS = {
    "mixing": Condition(mixing.leaks, (0.32, 0.2, 0.03), alone=2),
    "reference": Condition(mixing.common_reference, (0.22, 0.13, 0.03), alone=2),
    "hum": Condition(hum.hum, (0.18, 0.1, 0.04)),
    "blinks": Condition(artefacts.blinks, (0.09, 0.06, 0.04)),
    "outliers": Condition(artefacts.outliers, (0.04, 0.04, 0.04)),
    "slow sampling": Condition(sampling.slow_sampling, (0.09, 0.11, 0.13)),
    "trend": Condition(clock.trend, (0.06, 0.1, 0.17)),
    "level shifts": Condition(clock.level_shifts, (0.04, 0.1, 0.16), alone=3),
    "season": Condition(clock.season, (0.03, 0.06, 0.15)),
    "trial effects": Condition(trials.trial_effects, (0.6, 0.5, 0.3), alone=0),
    "shared gain": Condition(artefacts.shared_gain, (0.12, 0.12, 0.08), alone=4),
    "average reference": Condition(mixing.average_reference, (0.05, 0.02, 0.003)),
    "shares": Condition(mixing.shares, (0.01, 0.04, 0.13), alone=5),
    "slow response": Condition(sensors.slow_response, (0.04, 0.07, 0.03)),
    "background": Condition(sensors.background, (0.07, 0.07, 0.07)),
    "noise": Condition(sensors.noise, (0.4, 0.4, 0.3), alone=0.2),
    "counts": Condition(sensors.counts, (0.07, 0.08, 0.1), alone=2),
    "skew": Condition(sensors.skew, (0.02, 0.04, 0.06)),
    "floor": Condition(sensors.floor, (0.01, 0.02, 0.05)),
    "filter": Condition(filters.band_pass, (0.22, 0.14, 0.05)),
    "unmixing": Condition(unmixing.imperfect, (0.07, 0.03, 0.003)),
    "running totals": Condition(sampling.running_totals, (0.01, 0.03, 0.06)),
    "interpolation": Condition(sampling.interpolation, (0.01, 0.04, 0.08), alone=3),
    "holes": Condition(sampling.holes, (0.04, 0.05, 0.06)),
    "long holes": Condition(sampling.long_holes, (0.02, 0.04, 0.07), alone=3),
    "few levels": Condition(sensors.few_levels, (0.02, 0.05, 0.08)),
    "rounding": Condition(sensors.rounding, (0.05, 0.05, 0.05)),
}
