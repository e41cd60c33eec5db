"""The files that a result is given as. `catalog.py` lists them."""
