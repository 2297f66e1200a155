"""Alembic runs this on the connection that `store.database.migrate` hands it."""

from alembic import context

from etazh.store.schema import metadata, version

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table=version.name,
    render_as_batch=True,
)
context.run_migrations()
