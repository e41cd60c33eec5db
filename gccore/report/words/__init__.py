"""A result in words: its answer, its notes and its methods paragraph."""
