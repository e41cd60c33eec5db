"""A file for each type of file, or of Python object. `catalog.py` lists the files' endings."""
