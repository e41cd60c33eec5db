"""The wrapper that runs a model for each subject, and tests what holds over the subjects."""
