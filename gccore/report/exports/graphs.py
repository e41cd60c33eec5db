"""A result for networkx, Gephi and Cytoscape."""

import io
from typing import Any

from gccore.base.text import printable
from gccore.results.result import Result


def to_networkx(result: Result) -> Any:
    """With windows or states it is a MultiDiGraph, and each edge says where it belongs."""
    import networkx as nx

    graph = nx.MultiDiGraph() if result.graph.windows or result.graph.states else nx.DiGraph()
    graph.add_nodes_from(result.channels)
    for place, found in result.graphs():
        for edge in found.edges:
            known = {key: value for key, value in edge.items() if value is not None}
            ends = known.pop("source"), known.pop("target")
            graph.add_edge(*ends, **{"weight": edge["score"]} | known | place)
    return graph


def graphml(result: Result) -> bytes:
    import networkx as nx

    graph = nx.relabel_nodes(to_networkx(result), printable)
    for number, (*_, attributes) in enumerate(graph.edges(data=True)):
        attributes |= {key: printable(attributes[key]) for key in attributes.keys() & {"state"}}
        attributes["id"] = f"e{number}"
    saved = io.BytesIO()
    nx.write_graphml_xml(graph, saved, named_key_ids=True, edge_id_from_attribute="id")
    return saved.getvalue()
