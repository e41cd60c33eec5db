"""Preparation as a fit does it, from the fit's own settings."""

from gccore.prepare import steps


def prepared(series, settings):
    return steps.prepared(series, settings.preparation(), settings.covariates)
