"""The statistics that the classifier reads: many for each ordered pair, and some for each channel.

The weights were trained on exactly these, in this order. Any change here needs a new training.
"""
