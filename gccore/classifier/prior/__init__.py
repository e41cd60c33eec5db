"""The classifier's prior: random systems with a known graph, and the ways they are recorded.

Its probabilities are posteriors under this distribution, so the prior is the method. It aims to be
broad, and to copy no benchmark. `catalog.py` lists its families and its conditions, and
`drawing.py` draws from them.
"""
