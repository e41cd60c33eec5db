"""The version of gclab, which packaging and every result read from here."""

__version__ = "0.1.0"
