"""Run by Alembic, within the transaction that gclab_store.database opens."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
