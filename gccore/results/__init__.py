"""What a fit found: its graphs and their measures, and how they are stored."""
