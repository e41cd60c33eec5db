"""The default model: the pipeline itself, with no network of its own."""
