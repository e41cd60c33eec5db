"""A result as files, figures and words."""
