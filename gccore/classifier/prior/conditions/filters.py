"""Filters, which spread each sample over its neighbours, and often over its past."""

from numpy.random import Generator
from scipy import signal

from gccore.classifier.prior.draws import chance, log_uniform, standard
from gccore.classifier.prior.system import System


def band_pass(rng: Generator, system: System) -> System:
    """Forwards and backwards, forwards alone, or by a symmetric window."""
    values, high, kind = system.values, rng.uniform(0.12, 0.8), rng.random()
    if kind < 0.7:
        band = [high * log_uniform(rng, 0.01, 0.2), high]
        sections = signal.butter(rng.integers(1, 6), band, "bandpass", output="sos")
        run = signal.sosfiltfilt if kind < 0.55 else signal.sosfilt
        values = run(sections, values, axis=0)
    else:
        window = signal.firwin(2 * rng.integers(2, 30) + 1, high)[:, None]
        values = signal.fftconvolve(values, window, "same", axes=0)
    floor = log_uniform(rng, 1e-6, 0.05) * chance(rng, 0.7)
    return system.recorded_as(standard(values) + floor * rng.standard_normal(values.shape))
