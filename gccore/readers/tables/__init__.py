"""From cells to a series: `layout.py` finds the Table, and `assembly.py` makes it a Series."""
