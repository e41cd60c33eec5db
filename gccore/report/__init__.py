"""A result as files, figures and words. matplotlib and networkx load only when they are used."""

from gccore.report.comparing import compare, side_by_side
from gccore.report.contents import Opening, findings
from gccore.report.exploring import Listing, as_json, edge_view, graph_view, overview
from gccore.report.exports.catalog import EXPORTS, RESULT_FILE, names_for, save, tidy
from gccore.report.exports.graphs import to_networkx
from gccore.report.exports.replies import MEDIA_TYPES, Form, reply_as
from gccore.report.exports.report import notebook_summary
from gccore.report.exports.tables import to_pandas, write_example_study, write_simulation
from gccore.report.figures.catalog import draw, draw_reply, load_drawing
from gccore.report.selection import Selection, rule_in_words
from gccore.report.shown import Kind, Shown
from gccore.report.thinning import preview
from gccore.report.words.advice import on_calling_nothing
from gccore.report.words.answer import answer
from gccore.report.words.cells import Summary
from gccore.report.words.notes import key_notes, notes, other_notes
from gccore.report.words.prose import comparison
from gccore.report.words.replies import reply_summary, reply_words
from gccore.report.words.summaries import differences, summaries
from gccore.results.measures import MEASURES
