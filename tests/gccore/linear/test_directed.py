"""Partial directed coherence and the directed transfer function, against their definitions."""

import numpy as np

import gccore
from gccore.linear.spectral.autoregression import Autoregression
from gccore.linear.spectral.directed import directed
from gccore.linear.spectral.nodes import Nodes

# (lag, target, source): 0 drives 1, which drives 2.
WEIGHTS = np.array(
    [[[0.9, 0, 0], [0.4, 0.3, 0], [0, 0, 0.5]], [[-0.6, 0, 0], [0, 0, 0], [0, -0.5, 0]]]
)


def by_definition(cycles):
    pdc, dtf = np.zeros((2, 3, 3, len(cycles)))
    for at, frequency in enumerate(cycles):
        terms = (it * np.exp(-2j * np.pi * frequency * lag) for lag, it in enumerate(WEIGHTS, 1))
        polynomial = np.eye(3) - sum(terms)
        transfer = np.linalg.inv(polynomial)
        for target, source in np.ndindex(3, 3):
            column, row = polynomial[:, source], transfer[target]
            pdc[target, source, at] = abs(column[target]) / np.linalg.norm(column)
            dtf[target, source, at] = abs(row[source]) / np.linalg.norm(row)
    return pdc, dtf


def test_they_are_exact_for_known_coefficients_in_any_standard_units():
    cycles, units = np.linspace(0, 0.5, 21), np.array([2, 0.1, 30])
    standard = (WEIGHTS * units / units[:, None]).swapaxes(0, 1)
    nodes = Nodes([*np.arange(3)[:, None]], np.eye(3))
    ours = directed(Autoregression(standard, np.eye(3)), nodes, units, cycles)
    np.testing.assert_allclose(ours, by_definition(cycles), atol=1e-12)


def test_a_fit_gives_them_beside_gewekes_spectrum():
    values = np.random.default_rng(0).normal(size=(20_000, 3)) * [1, 2, 0.5]
    for now in range(2, len(values)):
        values[now] += WEIGHTS[0] @ values[now - 1] + WEIGHTS[1] @ values[now - 2]
    result = gccore.fit(values, model="var", read={"sampling_rate": 100})
    spectrum, others = result.spectrum, ~np.eye(3, dtype=bool)
    for name, right in zip(
        ("pdc", "dtf"), by_definition(spectrum["frequencies"] / 100), strict=True
    ):
        np.testing.assert_allclose(spectrum[name][others], right[others], atol=0.08)
    assert spectrum["dtf"][2, 0].max() > 0.5 > 0.05 > spectrum["pdc"][2, 0].max()
    assert [*result.to_pandas("spectrum")][-2:] == ["pdc", "dtf"]
