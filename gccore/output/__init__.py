"""A result as files, figures and words. matplotlib and networkx load only when they are used."""

from gccore.output.comparing import compare, side_by_side
from gccore.output.exploring import Listing, edge_view, graph_view, overview
from gccore.output.exports.advice import on_calling_nothing
from gccore.output.exports.catalog import EXPORTS, RESULT_FILE, names_for, save, tidy
from gccore.output.exports.graphs import to_networkx
from gccore.output.exports.prose import answer, comparison, notes
from gccore.output.exports.report import notebook_summary
from gccore.output.exports.summaries import differences, summaries
from gccore.output.exports.tables import to_pandas, write_example_study, write_simulation
from gccore.output.figures.catalog import draw, load_drawing
from gccore.output.selection import Selection, span
from gccore.output.thinning import preview
from gccore.results.measures import MEASURES, edge_columns

__all__ = [
    "EXPORTS",
    "MEASURES",
    "RESULT_FILE",
    "Listing",
    "Selection",
    "answer",
    "compare",
    "comparison",
    "differences",
    "draw",
    "edge_columns",
    "edge_view",
    "graph_view",
    "load_drawing",
    "names_for",
    "notebook_summary",
    "notes",
    "on_calling_nothing",
    "overview",
    "preview",
    "save",
    "side_by_side",
    "span",
    "summaries",
    "tidy",
    "to_networkx",
    "to_pandas",
    "write_example_study",
    "write_simulation",
]
