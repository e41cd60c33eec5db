"""fMRI: neural effects far quicker than a sample, seen through a slow blood response.

The response is the balloon model (Friston et al. 2000), with its constants drawn about the usual.
Trials are runs or subjects, so each may have its own strengths and its own response.
"""

from itertools import pairwise

import numpy as np
from numpy.random import Generator
from scipy import signal

from gccore.base.arrays import Array
from gccore.base.jit import kernel
from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, log_uniform, standard
from gccore.classifier.prior.families.instants import draw_coupling
from gccore.classifier.prior.system import SHARED_INPUT, System

BURN_IN, LONGEST_STEP = 20, 0.34  # in samples; in seconds
# The decay of the signal to the vessels, the flow's feedback, the transit time, and the efficacy.
USUAL_CONSTANTS = np.array([0.65, 0.41, 1.3, 0.8])
MOST_ACTIVITY = 0.3  # on average; a busier network is driven more gently


def draw(rng: Generator, graph: Array) -> System:
    regions, trials, length = len(graph), 1, int(log_uniform(rng, 100, 3000))
    if chance(rng, 0.65):
        length = int(log_uniform(rng, 100, 600))
        trials = int(log_uniform(rng, 2, (30_000 if regions <= 12 else 12_000) / length))
        trials = max(trials, 6000 // length * chance(rng, 0.5))
    interval = rng.uniform(0.7, 3.6) if chance(rng, 0.9) else log_uniform(rng, 0.2, 1)  # seconds
    every = int(np.ceil(interval / LONGEST_STEP))
    step, samples = interval / every, trials * length + BURN_IN
    inputs = _inputs(rng, samples * every, regions, step)
    if shared := chance(rng, 0.25):  # some of each input reaches other regions too
        inputs += inputs @ ((rng.random(graph.shape) < 1 / regions) * rng.uniform(0.05, 0.3))

    coupling, delay = draw_coupling(rng, graph, positive=0.93), log_uniform(rng, 0.02, 0.4) / step
    unlike = rng.uniform(0, 0.3, 2) * [chance(rng, 0.8), chance(rng, 0.85)]
    starts = np.r_[0, BURN_IN + length * np.arange(1, trials), samples] * every
    for start, stop in pairwise(starts):
        ours = coupling * (1 + unlike[0] * rng.uniform(-1.5, 0.8, graph.shape))
        spread = np.linalg.inv(np.eye(regions) - ours)
        activity = inputs[start:stop] @ spread.T
        passed_on = activity @ (spread @ ours).T  # which arrives a little late
        change = np.diff(passed_on, axis=0, prepend=passed_on[:1])
        inputs[start:stop] = activity - min(delay, 1) * change
    constants = USUAL_CONSTANTS * log_uniform(rng, 0.7, 1.4, 4)
    # A strong drive saturates the response. That takes the skew off it, and first off a target's.
    constants[3] *= rng.uniform(0.15, 1.6) * min(MOST_ACTIVITY / abs(inputs).mean(), 1)
    # A region's response is its own in every trial, or differs only by chance from one to the next.
    variety = rng.standard_normal((trials if chance(rng, 0.7) else 1, regions, 4)) * unlike[1]
    constants = constants * np.exp(variety.clip(-0.5, 0.5)) * np.ones((trials, 1, 1))
    values = standard(_balloon(inputs, starts, constants, step)[::every][BURN_IN:])
    values += log_uniform(rng, 0.03, 0.7) * rng.standard_normal(values.shape)
    if chance(rng, 0.25):  # a signal that the whole brain shares
        whole = draws.draw_smooth(rng, len(values), 1, log_uniform(rng, 0.5, 5) / interval)
        values, shared = values + log_uniform(rng, 0.1, 0.7) * whole, True
    if chance(rng, 0.6):  # drifts are usually filtered out
        sections = signal.butter(2, interval / rng.uniform(40, 125), "highpass", output="sos")
        values = signal.sosfiltfilt(sections, values, axis=0)
    by_trial = values.reshape(trials, length, regions)
    if chance(rng, 0.7):  # each run has lost its mean, and has a gain of its own in each region
        gains = np.exp(rng.uniform(0, 0.25) * rng.standard_normal((trials, 1, regions)))
        by_trial = (by_trial - by_trial.mean(axis=1, keepdims=True)) * gains
    return System(by_trial.reshape(-1, regions), graph, trials).under(SHARED_INPUT, shared)


def _inputs(rng: Generator, steps: int, regions: int, step: float) -> Array:
    """Each region's own, from 0 to about 1. It is low most of the time, as rates of firing are."""
    burst = log_uniform(rng, 1, 5) / step
    if chance(rng, 0.2):
        wandering = standard(draws.smoothed(rng.standard_normal((steps, regions)), burst / 2))
        return np.asarray(0.2 * np.exp(wandering.clip(-3, 3) * rng.uniform(0.05, 0.7)))
    rest = burst * log_uniform(rng, 2.5, 10)
    on = [draws.draw_spells(rng, steps, burst, rest) for _ in range(regions)]
    return np.asarray(np.column_stack(on) * log_uniform(rng, 0.85, 1.2, regions))


@kernel
def _balloon(activity: Array, starts: Array, constants: Array, step: float) -> Array:
    """The BOLD signal at each step. constants is (trial, region, constant)."""
    bold, regions = np.empty(activity.shape), activity.shape[1]
    push, flow = np.zeros(regions), np.ones(regions)
    volume, deoxygenated = np.ones(regions), np.ones(regions)
    for trial in range(len(constants)):
        for now in range(starts[trial], starts[trial + 1]):
            for at in range(regions):
                ours, rate = constants[trial, at], step / constants[trial, at, 2]
                drive = ours[3] * activity[now, at] - ours[1] * (flow[at] - 1)
                push[at] += step * (drive - ours[0] * push[at])
                flow[at] = max(flow[at] + step * push[at], 0.2)
                used = flow[at] * (1 - np.exp(-0.45 / flow[at])) / 0.3624
                # The outflow is the volume cubed. It is taken implicitly, which is stable.
                drained = rate * volume[at] ** 2
                volume[at] += (rate * flow[at] - drained * volume[at]) / (1 + 3 * drained)
                deoxygenated[at] = (deoxygenated[at] + rate * used) / (1 + drained)
                ratio = deoxygenated[at] / volume[at]
                bold[now, at] = -2.5 * deoxygenated[at] - 2 * ratio - 0.5 * volume[at]
    return bold
