"""Statistics that need no trained model: the tests of edges, and the choice of lag."""
