"""What a fit consists of. Each model has a folder, and a row in `catalog.MODELS`."""
