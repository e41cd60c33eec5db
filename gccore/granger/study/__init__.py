"""Statistics in two levels: effects within each subject, and then tests over the subjects."""
