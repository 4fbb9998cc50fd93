"""Run by Alembic, inside the transaction that `Store` opened."""

from alembic import context

from annotation.store.schema import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata, render_as_batch=True)
context.run_migrations()
