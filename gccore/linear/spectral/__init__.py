"""Granger causality as a size, in time and by frequency, from one fitted autoregression.

docs/method.md has the method. `effects.py` puts the other files together.
"""
