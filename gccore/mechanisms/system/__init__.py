"""The mechanisms of all channels as one system, which a result keeps and which can be run.

Only the modules named `fit_…` and `fitting` see the series. The others need just the stored arrays.
"""
