"""The default model: a sparse network and a Bayesian regression, weighed."""
