"""The steps of a fit in order, as parts, and the same over windows, labels and subjects."""
