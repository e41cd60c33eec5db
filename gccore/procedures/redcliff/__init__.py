"""Graphs that change: over windows of time, between labels, and between hidden states."""
