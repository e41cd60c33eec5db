"""A result as files, figures and words. matplotlib and networkx load only when they are used."""

from gccore.output.comparing import compare
from gccore.output.exports.catalog import EXPORTS, RESULT_FILE, names_for, save, tidy, write
from gccore.output.exports.graphs import to_networkx
from gccore.output.exports.prose import comparison
from gccore.output.exports.report import notebook_summary
from gccore.output.exports.summaries import summaries
from gccore.output.exports.tables import to_pandas, write_example_study, write_simulation
from gccore.output.figures.catalog import draw, load_drawing
from gccore.output.selection import Selection
from gccore.output.thinning import preview
from gccore.results.measures import MEASURES, edge_columns

__all__ = [
    "EXPORTS",
    "MEASURES",
    "RESULT_FILE",
    "Selection",
    "compare",
    "comparison",
    "draw",
    "edge_columns",
    "load_drawing",
    "names_for",
    "notebook_summary",
    "preview",
    "save",
    "summaries",
    "tidy",
    "to_networkx",
    "to_pandas",
    "write",
    "write_example_study",
    "write_simulation",
]
