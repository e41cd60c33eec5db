"""Systems with a known graph, and how well a result matches one."""

from gccore.evaluation.edge_set import EdgeSet, Pair
from gccore.evaluation.simulate import find_system
from gccore.evaluation.studies import EXAMPLE, example_study
from gccore.evaluation.truth import NOT_A_MATRIX, Truth, as_matrix
