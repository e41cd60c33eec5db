"""REDCLIFF-S (Brown and Carlson 2025): a graph for each state, where states may blend."""
