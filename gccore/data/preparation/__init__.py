"""What is done to a series before it is fitted: its settings, their checks, and the steps."""
