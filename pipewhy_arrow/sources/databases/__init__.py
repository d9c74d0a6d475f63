"""Read the tables and views of a database, with their keys and definitions.

``sources.listing`` calls it, and imports only the module that a source needs.

- ``duckdb`` and ``sqlite``: a database file.
- ``postgres`` with ``postgres_types``: PostgreSQL, with every type read exactly.
- ``adbc``: any other database, through its driver. ``adbc_session``: a connection that cannot hang.
  ``adbc_systems``: each system's quotes and internal schemas.
"""
