"""Alembic revisions of the schema in gclab_store.tables, applied at start."""
