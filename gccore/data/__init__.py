"""A series, its labels and lagged rows, and how it is prepared for a fit."""
