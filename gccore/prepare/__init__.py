"""Everything between a series as it was read and the rows that are fitted."""
