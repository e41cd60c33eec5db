"""A result's figures. `catalog.py` lists them."""
