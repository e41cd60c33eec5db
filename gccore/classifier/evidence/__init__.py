"""The statistics that the classifier reads: many for each ordered pair, and some for each channel.

Each is named where it is computed, and `gathering.gather` puts them in order. The weights were
trained on exactly these, and keep their names. Any change to one needs a new training.
"""
