"""A sparse network for each target: one layer of ReLU units beside a linear path."""
