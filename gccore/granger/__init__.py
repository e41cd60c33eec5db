"""The tests of edges, their check in reversed time, and contrasts of conditions and subjects."""
