"""A graph that says nothing of some of its nodes, as for the channels that a subject lacks."""

from dataclasses import replace

import numpy as np

from gccore.base.arrays import Array
from gccore.results.graph import Graph
from gccore.results.measures import MEASURES, PAIR
from gccore.results.spectra import Spectrum, as_one_family


def without_nodes(graph: Graph, absent: Array) -> Graph:
    """absent is (node,). They keep their places, with NaN for every measure."""
    if not absent.any():
        return graph
    names, kept = {*np.array(graph.channels)[absent].tolist()}, ~(absent | absent[:, None])

    def blanked(values: Array, axes: tuple[str, ...] = PAIR) -> Array:
        mask = kept if axes[:2] == PAIR else ~absent
        return np.asarray(np.where(mask.T, values.T, np.nan).T)

    def called(mask: Array | None) -> Array | None:
        return None if mask is None else mask & kept

    spectrum = graph.spectrum
    if spectrum:
        arrays = {key: blanked(it) for key, it in spectrum.arrays().items()}
        spectrum = Spectrum(spectrum.frequencies, spectrum.unit, **arrays)
    bands = graph.bands and [
        replace(
            band,
            measures=(measures := {name: blanked(it) for name, it in band.measures.items()}),
            called=called(band.called),
            flows=band.flows and band.flows.again(measures),
        )
        for band in graph.bands
    ]
    of_pairs = {
        key: [it for it in rows if names.isdisjoint((it["source"], it["target"]))]
        for key, rows in graph.listings.items()
        if key in ("responses", "changes")
    }
    measures = {name: blanked(it, MEASURES[name].axes) for name, it in graph.measures.items()}
    return replace(
        graph,
        measures=measures,
        called=called(graph.called),
        predicting=called(graph.predicting),
        flows=graph.flows and graph.flows.again(measures),
        links=graph.links and [it for it in graph.links if names.isdisjoint(it["channels"])],
        spectrum=spectrum,
        bands=bands and as_one_family(bands),
        metrics={},
        mechanisms=None,
        listings={
            key: it
            for key, it in (graph.listings | of_pairs).items()
            if key not in ("cointegration", "history")
        },
    )
