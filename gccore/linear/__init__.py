"""Lagged moments, and what is read from them: the order, the autoregression and its spectra."""
