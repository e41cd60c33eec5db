"""Kinds of data that mislead a test of edges. They share no code with the classifier's prior.

`make(rng)` gives a series and its truth, and `make(rng, coupled=False)` the same kind with no edge.
The truth is (target, source): 1 for an edge, 0 for none, and NaN for a pair that is not scored,
as the diagonal never is.
"""

from collections.abc import Callable

from benchmarks.kinds import brains, channels, dynamics
from gccore.base.arrays import Array
from gccore.data.series import Series

KINDS: dict[str, Callable[..., tuple[Series, Array]]] = {
    "fMRI": brains.fmri,
    "ICA components": brains.ica_components,
    "Orthogonalised sources": brains.orthogonalised,
    "Evoked spikes of varying size": brains.trial_gain_spikes,
    "Evoked responses of varying size": brains.trial_gain,
    "Evoked responses of varying timing": brains.trial_timing,
    "Wrapped phases": channels.wrapped_phases,
    "Levels that shift together": channels.level_shifts,
    "Mistyped values": channels.mistyped,
    "Volatility spillover": dynamics.volatility_spillover,
    "A slow rhythm sizes a fast one": brains.phase_amplitude,
    "Counts that are mostly zero": channels.sparse_counts,
    "Categories as the source": channels.categorical_source,
    "Categories as the target": channels.categorical_target,
    "On and off signals": channels.on_and_off,
    "A total beside its parts": channels.total_beside_parts,
    "Shares": channels.shares,
    "An effect that changes sign": dynamics.sign_flip,
    "Artefacts that scale every channel": channels.scaling_artefacts,
    "Noiseless logistic maps": dynamics.logistic_maps,
    "Short quarterly series": dynamics.quarterly,
    "A pair with seasons": dynamics.seasonal_pair,
    "A slow, smooth plant": dynamics.slow_plant,
    "Human drivers": dynamics.drivers,
    "Services within one sample": dynamics.services,
    "Gene networks": dynamics.genes,
}
