"""The pretrained edge classifier: from a series to each pair's probability of being an edge.

A network reads statistics of the series (`evidence/`). It was trained (`training/`) on simulated
systems as instruments record them (`prior/`). docs/classifier.md has the method.
"""
