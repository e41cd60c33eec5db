"""The CPU's training step, with its backward pass written out and compiled by numba.

`families/` and `penalties.py` state the equations, and a GPU runs those. The tests hold the two
to the same steps.
"""
