"""Alembic runs this file, with a connection whose transaction has begun."""

from alembic import context

attributes = context.config.attributes
context.configure(
    connection=attributes["connection"], transactional_ddl=True, **attributes.get("options", {})
)
with context.begin_transaction():
    context.run_migrations()
